//! Expanding LZ streams, once the CPU or the GPU has cut them into spans.

mod batch;
mod blocks;
mod expand;
mod formats;
mod plan;

pub use batch::{LzBatch, LzJob};
pub use blocks::LzBlocks;
use expand::Expansion;
use gpu_primitives::{Builder, Contributor, Layout, Operator, Param, Result, Rows, Scan, Shader};
pub use plan::{LzDescriptor, LzError, LzPlan, LzSpan};

use crate::Bytes;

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
/// output's start give zero and set the error flag. Chains of matches are shortened by pointer jumping.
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
        let (jobs, error) = (graph.cast(job)?, cleared_error(graph)?);
        let (input, largest_job_bytes) = (self.input, self.output_bytes);
        Expansion { input, descriptors, has_short_spans: false, jobs, largest_job_bytes, error }
            .run(graph, bytes)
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
        let (given, largest_job_bytes) = (graph.settle(self.jobs)?, self.largest_job_bytes);
        let (input_words, output_words) = (self.upload.capacity(), bytes.words.capacity());
        let words = (graph.map::<u32>(Shader::bundled("table/lz_sizes.wgsl")).entry("job_words"))
            .bind("input_words", input_words)
            .bind("output_words", output_words)
            .bind("largest_bytes", largest_job_bytes)
            .bind("job", given)
            .lazy()?;
        let words_before = graph.add(Scan::new(words, Operator::saturating_sum()))?.rows;
        let (jobs, error) = (graph.transient("admitted", given.len())?, cleared_error(graph)?);
        (graph.kernel("admit", Shader::bundled("table/lz_admit.wgsl")))
            .bind("input_words", input_words)
            .bind("output_words", output_words)
            .bind("largest_bytes", largest_job_bytes)
            .bind("jobs", given)
            .bind("words_before", words_before)
            .bind("admitted", jobs)
            .bind("error", error)
            .dispatch()?;

        let input = Bytes::new(self.upload, 4 * input_words);
        let descriptors = input.exact_words(graph, "upload")?;
        Expansion { input, descriptors, has_short_spans: false, jobs, largest_job_bytes, error }
            .run(graph, bytes)
    }
}

fn cleared_error(graph: &mut Builder) -> Result<Rows<u32>> {
    let error = graph.transient("error", 1)?;
    graph.fill(error, 0)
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
