// Gives each byte of a window its link: see `table/lz_jobs.wgsl`.
//
// Needs:    `earlier` is the output, complete up to this window. With SHORT_SPANS, a descriptor is its
//           start, then a literal's offset or MATCH with a distance; and one more follows a job's last.
// CPU twin: reference::decompress
{% from "lib/bisect.wgsl" import bisect %}
{% from "table/bytes.wgsl" import byte_reader %}
{% include "table/lz_jobs.wgsl" %}
{{ table("input", "u32") }}
{{ table("descriptors", "u32") }}
{{ table("earlier", "u32") }}
{{ param("input_bytes", "u32") }}
{{ rows("links", "vec4u") }}
{{ atomics("error") }}
{{ byte_reader("input") }}
{{ byte_reader("earlier") }}

struct Span { start: u32, length: u32, literal: u32, period: u32, distance: u32 }

{% set SHORT_SPANS = option("SHORT_SPANS", [false, true]) %}
const SPAN_WORDS = {{ 2 if SHORT_SPANS else 5 }}u;
const MATCH = 0x80000000u;

var<private> job: Job;
{{ bisect("span_after", "load_descriptors(job.descriptor_word + SPAN_WORDS * at) <= key") }}

fn span_of(at: u32) -> Span {
    if job.descriptors == 0u { return Span(); }
    let word = job.descriptor_word + SPAN_WORDS * (span_after(1u, job.descriptors, at) - 1u);
    {% if SHORT_SPANS %}
    let start = load_descriptors(word);
    let source = load_descriptors(word + 1u);
    return Span(start, load_descriptors(word + 2u) - start, source, 0u, max(source, MATCH) - MATCH);
    {% else %}
    return Span({% for k in range(5) %}load_descriptors(word + {{ k }}u), {% endfor %});
    {% endif %}
}

fn covers(span: Span, at: u32) -> bool { return at >= span.start && at - span.start < span.length; }

fn malformed() -> u32 {
    store_error(0u, 1u);
    return RESOLVED;
}

// `at` counts from the job's first byte, and `place` is the same byte in the window.
fn link(span: Span, at: u32, place: u32) -> u32 {
    if !covers(span, at) || span.distance > span.start { return malformed(); }
    let period = select(span.distance, span.period, span.distance == 0u);
    var k = at - span.start;
    if period != 0u && k >= period { k %= period; }
    if span.distance == 0u {
        let available = input_bytes() - job.input_byte;
        if span.literal >= available || k >= available - span.literal { return malformed(); }
        return RESOLVED | input_byte(job.input_byte + span.literal + k);
    }
    let source = span.start - span.distance + k;
    if at - source <= place { return place - (at - source); }
    return RESOLVED | earlier_byte(job.output_byte + source);
}

fn each_row(row: u32) {
    let place = place_of(row);
    job = place.job;
    var links = vec4u(RESOLVED);
    var span = Span();
    for (var k = 0u; k < min(4u, job.output_bytes - 4u * place.word); k++) {
        let at = 4u * place.word + k;
        if !covers(span, at) { span = span_of(at); }
        links[k] = link(span, at, 4u * row + k);
    }
    store_links(row, links);
}

{% include "lib/each_row.wgsl" %}
