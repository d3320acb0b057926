//! From jobs and their spans to bytes.

use gpu_primitives::{Builder, Kernel, Map, Result, Row, Rows, Scan, Shader};

use super::{Decompressed, LzJob, check_fits};
use crate::Bytes;

/// The usual threads of `table/lz_expand.wgsl`, and the bytes that each has in a tile.
const THREADS: u32 = 256;
const THREAD_BYTES: u32 = 8;

/// The most output of large jobs that is resolved at a time. Half of it is 25% slower on an H100.
/// Tests shrink it with `lz.window_bytes`.
const WINDOW_BYTES: u32 = 64 << 20;

/// The segments of a window: as many as an H100 runs at once. Twice as many are 4% slower.
const SEGMENTS: u32 = 660;

/// `Segment` of `table/lz_job.wgsl`.
type Segment = [u32; 8];

/// Jobs that are known to fit, and to sum to no more than the output.
pub(super) struct Expansion {
    pub input: Bytes,
    pub descriptors: Rows<u32>,
    /// Whether those are the two-word spans of `table/lz_cut.wgsl`, and not [`LzDescriptor`](super::LzDescriptor)s.
    pub has_short_spans: bool,
    pub jobs: Rows<LzJob>,
    pub largest_job_bytes: u32,
    pub error: Rows<u32>,
}

impl Expansion {
    pub fn run(&self, graph: &mut Builder, bytes: Bytes) -> Result<Decompressed> {
        check_fits(graph, "output", bytes.len_bytes.into())?;
        let input = self.input.exact_words(graph, "input")?;
        graph.check_disjoint(&[input.erase()], &[bytes.words.erase()])?;
        let (jobs, total, capabilities) = (self.jobs.capacity(), bytes.len_bytes, graph.capabilities());
        let is_roomy = capabilities.max_threads() >= 1024
            && capabilities.limits.max_compute_workgroup_storage_size >= 36 << 10;
        // On an H100, cutting takes 30 µs and 10 ps for each byte. One workgroup takes 0.9 ns for each, or 2.3 with 256 threads.
        let whole_bytes = if is_roomy { (32 << 10) + total / 96 } else { (12 << 10) + total / 240 };
        let whole_bytes = graph.context().tuning("lz.whole_bytes", whole_bytes);

        if jobs > 1 || self.largest_job_bytes <= whole_bytes {
            // Large workgroups are slower in all, but end a large job sooner.
            let threads = match self.largest_job_bytes.min(whole_bytes) {
                largest if is_roomy && largest > (total / 384).max(4096) => 1024,
                _ if total / jobs.max(1) <= 128 * THREAD_BYTES => 128,
                _ => THREADS,
            };
            let segments = self.map::<Segment>(graph, "whole", whole_bytes).bind("own", self.jobs).lazy()?;
            self.kernel(graph, "expand", threads, input, segments).bind("output", bytes.words).dispatch()?;
        }
        if jobs > 0 && self.largest_job_bytes.min(total) > whole_bytes {
            self.run_cut(graph, input, whole_bytes, bytes)?;
        }
        Ok(Decompressed { bytes, error: self.error.first() })
    }

    /// Expands the jobs of over `whole_bytes` a window at a time, which bounds the scratch: a word for each byte.
    fn run_cut(&self, graph: &mut Builder, input: Rows<u32>, whole_bytes: u32, bytes: Bytes) -> Result<()> {
        let context = graph.context();
        let room = (graph.capabilities().max_binding_bytes() / 4) as u32;
        let window_bytes = context.tuning("lz.window_bytes", WINDOW_BYTES).min(room).min(bytes.len_bytes);
        let segment_bytes = window_bytes
            .div_ceil(context.tuning("lz.segments", SEGMENTS))
            .next_multiple_of(THREADS * THREAD_BYTES);
        // Each job that is cut may end in a segment that is nearly empty.
        let cut_jobs = self.jobs.capacity().min(bytes.len_bytes / whole_bytes.max(1));
        let count = bytes.len_bytes / segment_bytes + cut_jobs;
        let most = (window_bytes.div_ceil(segment_bytes) + cut_jobs).min(room / segment_bytes).max(1);
        let window = count.div_ceil(count.div_ceil(most));

        let mut first_segments = None;
        if self.jobs.capacity() > 1 {
            let counts = self.map::<u32>(graph, "segments_of", whole_bytes).bind("own", self.jobs);
            let counts = counts.bind("segment_bytes", segment_bytes).lazy()?;
            first_segments = Some(graph.add(Scan::sum(counts))?.rows.without_count());
        }
        let segments = (self.map::<Segment>(graph, "part", whole_bytes))
            .bind("segment_bytes", segment_bytes)
            .bind("descriptors", self.descriptors)
            .bind("jobs", self.jobs)
            .bind("first_segments", first_segments)
            .over(count)
            .store()?;

        for first in (0..count).step_by(window as usize) {
            let segments = graph.slice(segments, first..count.min(first + window))?;
            let links = graph.transient::<u32>("links", segments.capacity() * segment_bytes)?;
            (self.kernel(graph, "link", THREADS, input, segments).define("LINKED", true))
                .bind("segment_bytes", segment_bytes)
                .bind("earlier", (first > 0).then_some(bytes.words))
                .bind("links", links)
                .dispatch()?;
            (graph.kernel("resolve", Shader::bundled("table/lz_resolve.wgsl")).over(links))
                .bind("segments", segments)
                .bind("segment_bytes", segment_bytes)
                .bind("links", links)
                .bind("output", bytes.words)
                .dispatch()?;
        }
        Ok(())
    }

    /// Starts the function `entry` of `table/lz_segments.wgsl`.
    fn map<'a, T: Row>(&self, graph: &'a mut Builder, entry: &'a str, whole_bytes: u32) -> Map<'a, T> {
        let map = graph.map(Shader::bundled("table/lz_segments.wgsl")).label(entry).entry(entry);
        map.define("SHORT_SPANS", self.has_short_spans).bind("whole_bytes", whole_bytes)
    }

    fn kernel<'a>(
        &self,
        graph: &'a mut Builder,
        label: &'a str,
        threads: u32,
        input: Rows<u32>,
        segments: Rows<Segment>,
    ) -> Kernel<'a> {
        (graph.kernel(label, Shader::bundled("table/lz_expand.wgsl")))
            .define("SHORT_SPANS", self.has_short_spans)
            .define("THREADS", threads)
            .bind("segments", segments)
            .bind("input", input)
            .bind("input_bytes", self.input.len_bytes)
            .bind("descriptors", self.descriptors)
            .bind("error", self.error)
    }
}
