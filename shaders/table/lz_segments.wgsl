// Shares LZ jobs out among workgroups. A job of up to `whole_bytes` is one segment, and others are cut.
{% from "lib/bisect.wgsl" import bisect %}
{% include "table/lz_spans.wgsl" %}
{{ table("jobs", "Job") }}
{{ table("first_segments", "u32") }}
{{ param("whole_bytes", "u32") }}
{{ param("segment_bytes", "u32") }}
{{ bisect("job_after", "load_first_segments(at) <= key") }}

fn whole(own: Job) -> Segment {
    return Segment(own, 0u, select(0u, own.output_bytes, own.output_bytes <= whole_bytes()), 0u);
}

fn segments_of(own: Job) -> u32 {
    return select(0u, (own.output_bytes - 1u) / segment_bytes() + 1u, own.output_bytes > whole_bytes());
}

fn part(row: u32) -> Segment {
    if len_jobs() == 0u { return Segment(); }
    let own = job_after(1u, len_jobs(), row) - 1u;
    job = load_jobs(own);
    let k = row - load_first_segments(own);
    if k >= segments_of(job) { return Segment(); }
    let first = k * segment_bytes();
    return Segment(job, first, min(first + segment_bytes(), job.output_bytes), span_of(first));
}
