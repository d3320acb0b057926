// Empties the LZ jobs that do not fit, and flags them.
//
// More words than the output has mean that jobs overlap. Emptying those too bounds the work.
{% include "table/lz_sizes.wgsl" %}
{{ rows("jobs", "Job") }}
{{ rows("words_before", "u32") }}
{{ rows("admitted", "Job") }}
{{ atomics("error") }}

fn each_row(row: u32) {
    var job = load_jobs(row);
    if is_skipped(job) || job_words(job) > left_of(output_words(), load_words_before(row)) {
        job.output_bytes = 0u;
        store_error(0u, 1u);
    }
    store_admitted(row, job);
}

{% include "lib/each_row.wgsl" %}
