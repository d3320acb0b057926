// What the LZ kernels share. Their work is the output words of all jobs, end to end.
//
// Each byte of a window of that work has a link: RESOLVED with its value, or else the place in the
// window of an earlier byte that it equals.
{% from "lib/bisect.wgsl" import bisect %}
struct Job { input_byte: u32, descriptor_word: u32, output_byte: u32, output_bytes: u32, descriptors: u32 }
{{ table("jobs", "Job") }}
{{ table("job_starts", "u32") }}
{{ param("first_word", "u32") }}
{{ bisect("job_after", "load_job_starts(at) <= key") }}

const RESOLVED = 0x80000000u;

// A word of the window: its job, and its number within the job's output.
struct Place { job: Job, word: u32 }

fn place_of(row: u32) -> Place {
    let job = job_after(1u, len_jobs(), first_word() + row) - 1u;
    return Place(load_jobs(job), first_word() + row - load_job_starts(job));
}
