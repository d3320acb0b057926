// The spans of an LZ job, which are `LzDescriptor`s unless SHORT_SPANS is set.
//
// A short span is two words: its start, then a literal's offset or MATCH with a distance.
{% from "lib/bisect.wgsl" import bisect %}
{% include "table/lz_job.wgsl" %}
{% set SHORT_SPANS = option("SHORT_SPANS", [false, true]) %}
{{ table("descriptors", "u32") }}

// `end` is where the next one starts.
struct Span { start: u32, end: u32, length: u32, literal: u32, period: u32, distance: u32 }

const MATCH = 0x80000000u;

var<private> job: Job;

fn span_word(span: u32, k: u32) -> u32 {
    return load_descriptors(job.descriptor_word + {{ 2 if SHORT_SPANS else 5 }}u * span + k);
}

fn span_at(span: u32) -> Span {
    let start = span_word(span, 0u);
    let end = select(job.output_bytes, span_word(span + 1u, 0u), span + 1u < job.descriptors);
    {% if SHORT_SPANS %}
    let source = span_word(span, 1u);
    return Span(start, end, end - start, source, 0u, max(source, MATCH) - MATCH);
    {% else %}
    return Span(start, end, {% for k in range(1, 5) %}span_word(span, {{ k }}u), {% endfor %});
    {% endif %}
}

{{ bisect("span_after", "span_word(at, 0u) <= key") }}

// The last span that starts at or before `byte`, or else the first.
fn span_of(byte: u32) -> u32 {
    return span_after(1u, job.descriptors, byte) - 1u;
}
