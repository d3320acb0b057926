//! Expanding LZ streams, once the CPU or the GPU has cut them into spans.

mod batch;
mod blocks;
mod formats;
mod plan;

pub use batch::{LzBatch, LzJob};
pub use blocks::LzBlocks;
use gpu_primitives::{
    Builder, Contributor, Kernel, Layout, Len, Map, Operator, Param, Reduction, Result, Rows, Scan, Shader,
};
pub use plan::{LzDescriptor, LzError, LzPlan, LzSpan};

use crate::Bytes;

/// The output that is resolved at a time, with 32 MiB of scratch. On an H200, half of it is 9%
/// slower on text, and four times as much is 13% faster. Tests shrink it with `lz.window_words`.
const WINDOW_WORDS: u32 = 1 << 21;

/// The links that a byte follows in one dispatch. 63 is 7% faster than 15 on an H200.
const HOPS: u32 = 63;

/// The outputs of [`LzBlocks`], [`LzDecompress`] and [`LzBatchDecompress`].
#[derive(Clone, Copy, Debug)]
pub struct Decompressed {
    /// The output. The last word of a stream is padded with zeros.
    pub bytes: Bytes,
    /// 1 if a block or a byte was malformed, or a job was skipped; otherwise 0.
    pub error: Param<u32>,
}

/// Expands one LZ stream from its compressed bytes and its [`LzDescriptor`]s, which an [`LzPlan`] makes.
///
/// A byte that no descriptor covers, a literal outside the input and a match from before the
/// output's start give zero and set the error flag. Chains of matches cost logarithmic time.
/// The input, the descriptors and the output must each fit one storage binding.
///
/// ```
/// # use gpu_primitives_table::*;
/// # let gpu = Context::request_blocking()?;
/// let block = b"\x0a\x04ab\x11\x02";
/// let spans = LzPlan::snappy(block, 1 << 20)?;
/// let mut graph = Graph::<()>::new(&gpu, "unpack");
/// let input = Bytes::upload(&mut graph, "block", block)?;
/// let descriptors = graph.upload("descriptors", spans.descriptors())?;
/// let bytes = graph.add(LzDecompress::new(input, descriptors, spans.output_bytes()))?.bytes;
/// let words = graph.export(bytes.words)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(bytes.trim(&plan.read(words)?), b"ababababab");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct LzDecompress {
    input: Bytes,
    descriptors: Rows<LzDescriptor>,
    output_bytes: u32,
    output: Option<Rows<u32>>,
}

impl LzDecompress {
    /// The descriptors ascend and tile `output_bytes` bytes. Empty ones are allowed.
    pub fn new(input: Bytes, descriptors: Rows<LzDescriptor>, output_bytes: u32) -> Self {
        Self { input, descriptors, output_bytes, output: None }
    }

    /// Writes to the first words of `output`.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl Contributor for LzDecompress {
    type Output = Decompressed;

    fn name(&self) -> &str {
        "lz decompress"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Decompressed> {
        let spans = self.descriptors.capacity();
        if spans == 0 && self.output_bytes > 0 {
            return Err(graph.invalid("descriptors", "is empty, but the output is not"));
        }
        check_fits(graph, "descriptors", u64::from(spans) * size_of::<LzDescriptor>() as u64)?;
        let bytes = Bytes::output(graph, self.output, self.output_bytes)?;
        graph.check_disjoint(&[self.descriptors.erase()], &[bytes.words.erase()])?;
        // The kernels read descriptors as plain words, since a batch keeps them among its bytes.
        let packed = graph.transient("descriptors", spans)?;
        graph.copy(self.descriptors, packed)?;
        let descriptors = graph.view(packed, Layout::new(5 * spans))?;

        let (sizes, count) = (graph.literal([0, 0, 0, self.output_bytes]), graph.count_of(self.descriptors)?);
        let job = graph.zip(&[sizes.row().erase(), count.row().erase()])?;
        let (job, total_words) = (graph.cast(job)?, graph.literal(bytes.words.capacity()));
        let error = graph.transient("error", 1)?;
        graph.fill(error, 0)?;
        let work = Work {
            input: self.input,
            descriptors,
            has_short_spans: false,
            jobs: job,
            job_starts: None,
            total_words,
            error,
        };
        work.run(graph, self.output_bytes, bytes)
    }
}

/// Expands many independent LZ streams, in a number of dispatches that does not depend on how many there are.
///
/// [`LzBatch`] packs streams and makes one of these. Each [`LzJob`] decodes as [`LzDecompress`] does,
/// and words between the jobs' outputs are untouched. A job that is larger than stated, or reaches
/// outside the upload or the output, is skipped and sets the error flag. The work follows the sum
/// of the jobs' sizes, however uneven they are. The upload and the output must each fit one storage binding.
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct LzBatchDecompress {
    upload: Rows<u32>,
    jobs: Rows<LzJob>,
    largest_job_bytes: u32,
    output_bytes: u32,
    output: Option<Rows<u32>>,
}

impl LzBatchDecompress {
    /// `upload` holds the compressed bytes and the descriptors. `jobs` may be a [view](Builder::view) of it too.
    pub fn new(upload: Rows<u32>, jobs: Rows<LzJob>, largest_job_bytes: u32, output_bytes: u32) -> Self {
        Self { upload, jobs, largest_job_bytes, output_bytes, output: None }
    }

    /// Writes to the first words of `output`.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl Contributor for LzBatchDecompress {
    type Output = Decompressed;

    fn name(&self) -> &str {
        "lz batch decompress"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Decompressed> {
        check_fits(graph, "upload", 4 * u64::from(self.upload.capacity()))?;
        let bytes = Bytes::output(graph, self.output, self.output_bytes)?;
        graph.check_disjoint(&[self.jobs.erase()], &[bytes.words.erase()])?;
        let (jobs, output_words) = (graph.store(self.jobs)?, bytes.words.capacity());
        let [words, is_skipped] = ["job_words", "is_skipped"].map(|entry| {
            let map = sizes(graph, entry, output_words).bind("input_words", self.upload.capacity());
            map.bind("largest_bytes", self.largest_job_bytes).bind("job", jobs).lazy()
        });
        let starts = graph.add(Scan::new(words?, Operator::saturating_sum()))?;
        let any_skipped = graph.add(Reduction::max(is_skipped?))?.value;
        let error = sizes(graph, "first_error", output_words).bind("any_skipped", any_skipped);
        let error = error.bind("total", starts.total).over(1).store()?;

        let input = Bytes::new(self.upload, 4 * self.upload.capacity());
        let (descriptors, job_starts) =
            (input.exact_words(graph, "upload")?, Some(starts.rows.without_count()));
        let work = Work {
            input,
            descriptors,
            has_short_spans: false,
            jobs,
            job_starts,
            total_words: starts.total,
            error,
        };
        work.run(graph, self.largest_job_bytes, bytes)
    }
}

/// Jobs that are known to fit.
struct Work {
    input: Bytes,
    descriptors: Rows<u32>,
    /// Whether those are the two-word spans of `table/lz_parse.wgsl`, and not [`LzDescriptor`]s.
    has_short_spans: bool,
    jobs: Rows<LzJob>,
    /// The output words of the jobs before each; `None` for a single job.
    job_starts: Option<Rows<u32>>,
    total_words: Param<u32>,
    error: Rows<u32>,
}

impl Work {
    /// Resolves a window of the output at a time, so that the scratch, a word for each byte, stays small.
    fn run(&self, graph: &mut Builder, largest_job_bytes: u32, bytes: Bytes) -> Result<Decompressed> {
        check_fits(graph, "output", bytes.len_bytes.into())?;
        let (input, output) = (self.input.exact_words(graph, "input")?, bytes.words);
        graph.check_disjoint(&[input.erase()], &[output.erase()])?;
        let window_words = graph.context().tuning("lz.window_words", WINDOW_WORDS);
        let window_words = (graph.capabilities().max_binding_bytes() / 16).min(window_words.into()) as u32;

        for first_word in (0..output.capacity()).step_by(window_words as usize) {
            let capacity = window_words.min(output.capacity() - first_word);
            let count = sizes(graph, "window_words", output.capacity()).bind("total", self.total_words);
            let len = Len::counted(count.bind("first_word", first_word).over(1).lazy()?.first(), capacity);
            let links = graph.transient::<[u32; 4]>("links", capacity)?;
            self.kernel(graph, "link", "table/lz_link.wgsl", first_word)
                .define("SHORT_SPANS", self.has_short_spans)
                .bind("input", input)
                .bind("input_bytes", self.input.len_bytes)
                .bind("descriptors", self.descriptors)
                .bind("earlier", (first_word > 0).then_some(output))
                .bind("links", links)
                .bind("error", self.error)
                .over(len)
                .dispatch()?;

            let each_link = graph.view::<u32, _>(links, Layout::new(4 * capacity))?;
            let mut longest_chain = largest_job_bytes.min(4 * capacity);
            while longest_chain > 1 {
                let jump = graph.kernel("jump", Shader::bundled("table/lz_jump.wgsl")).over(len);
                jump.bind("links", each_link).bind("hops", HOPS).dispatch()?;
                longest_chain = longest_chain.div_ceil(HOPS + 1);
            }
            let pack = self.kernel(graph, "pack", "table/lz_pack.wgsl", first_word).over(len);
            pack.bind("links", links).bind("output", output).dispatch()?;
        }
        Ok(Decompressed { bytes, error: self.error.first() })
    }

    /// Starts a kernel that includes `table/lz_jobs.wgsl`.
    fn kernel<'a>(&self, graph: &'a mut Builder, label: &'a str, file: &str, first_word: u32) -> Kernel<'a> {
        let kernel = graph.kernel(label, Shader::bundled(file)).bind("first_word", first_word);
        kernel.bind("jobs", self.jobs).bind("job_starts", self.job_starts)
    }
}

/// Starts the function `entry` of `table/lz_sizes.wgsl`.
fn sizes<'a>(graph: &'a mut Builder, entry: &'a str, output_words: u32) -> Map<'a, u32> {
    graph
        .map(Shader::bundled("table/lz_sizes.wgsl"))
        .label(entry)
        .entry(entry)
        .bind("output_words", output_words)
}

fn check_fits(graph: &Builder, operand: &str, size_bytes: u64) -> Result<()> {
    let advice = "decode less at a time, or request a larger `max_storage_buffer_binding_size`";
    graph.check_limit(
        operand,
        size_bytes,
        graph.capabilities().max_binding_bytes(),
        "bytes in one binding",
        advice,
    )
}
