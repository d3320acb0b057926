// Which LZ jobs fit.
{% include "table/lz_job.wgsl" %}
{{ param("input_words", "u32") }}
{{ param("output_words", "u32") }}
{{ param("largest_bytes", "u32") }}

fn words_for(bytes: u32) -> u32 { return bytes / 4u + u32(bytes % 4u != 0u); }
fn left_of(total: u32, used: u32) -> u32 { return total - min(used, total); }

// An empty job reads and writes nothing, so it always fits.
fn is_skipped(job: Job) -> bool {
    return job.output_bytes != 0u && (job.output_bytes > largest_bytes() || job.output_byte % 4u != 0u
        || words_for(job.output_bytes) > left_of(output_words(), job.output_byte / 4u)
        || job.descriptors > left_of(input_words(), job.descriptor_word) / 5u
        || words_for(job.input_byte) > input_words());
}

fn job_words(job: Job) -> u32 { return select(words_for(job.output_bytes), 0u, is_skipped(job)); }
