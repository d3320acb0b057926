//! Decoding raw blocks with no work on the CPU.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use gpu_primitives::{Builder, Contributor, Error, Layout, Result, Rows, Shader, wgpu};

use super::{
    Decompressed, Expansion, LzError, LzJob, LzPlan, check_fits, cleared_error, formats::snappy_header,
    plan::within,
};
use crate::Bytes;

/// The bytes of a block that a thread parses, that a workgroup does, and that two tiles share: see `table/lz_blocks.wgsl`.
const CHUNK_BYTES: u32 = 32;
const TILE_BYTES: u32 = 4096;
const ROW_BYTES: u32 = 512;

/// `Block` of `table/lz_blocks.wgsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct Block {
    input_offset_bytes: u32,
    input_bytes: u32,
    output_offset_bytes: u32,
    output_bytes: u32,
    is_snappy: u32,
    first_span: u32,
    first_chunk: u32,
    first_tile: u32,
    tiles: u32,
}

impl Block {
    /// The most spans that it can have. In either format, each takes two bytes and gives one, at least.
    fn room(&self) -> u32 {
        (self.input_bytes / 2).min(self.output_bytes)
    }
}

/// Uploads raw LZ4 and Snappy blocks, and parses and expands them on the GPU.
///
/// The CPU only copies the blocks, once. So a corrupt one shows later: it sets [`Decompressed::error`],
/// its own bytes are unspecified, and the other blocks' are right. [`LzPlan`] says what is wrong with a block.
///
/// The output must fit one storage binding, and so must the scratch, which is up to 4 times the size of the blocks.
///
/// ```
/// # use gpu_primitives_table::*;
/// # let gpu = Context::request_blocking()?;
/// let mut blocks = LzBlocks::new();
/// blocks.push_lz4(b"\x30abc", 3)?;
/// let second = blocks.push_snappy(b"\x06\x00z\x05\x01")?;
///
/// let mut graph = Graph::<()>::new(&gpu, "pages");
/// let bytes = graph.add(blocks)?.bytes;
/// let words = graph.export(bytes.words)?;
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(&bytes.trim(&plan.read(words)?)[second], b"zzzzzz");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "give it to `Builder::add`"]
pub struct LzBlocks<'a> {
    blocks: Vec<Block>,
    contents: Vec<&'a [u8]>,
    input_bytes: u32,
    output_bytes: u32,
    spans: u32,
    output: Option<Rows<u32>>,
}

impl<'a> LzBlocks<'a> {
    /// The most bytes of one block, and of its output: 16 MiB. [`LzBatch`](crate::LzBatch) takes larger ones.
    pub const MAX_BLOCK_BYTES: u32 = 1 << 24;

    /// No blocks yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a raw LZ4 block, with no frame and no size prefix, that decodes to exactly `output_bytes`.
    ///
    /// It returns where those will be in the output. Each block's output starts at a new word. All the
    /// blocks together, and their outputs, may have [`LzPlan::MAX_BYTES`].
    pub fn push_lz4(&mut self, block: &'a [u8], output_bytes: usize) -> Result<Range<usize>, LzError> {
        self.push(block, output_bytes as u64, false)
    }

    /// Adds a raw Snappy block, which states its own size. It returns the same as [`Self::push_lz4`].
    pub fn push_snappy(&mut self, block: &'a [u8]) -> Result<Range<usize>, LzError> {
        let (output_bytes, header_bytes) = snappy_header(block)?;
        self.push(&block[header_bytes..], output_bytes, true)
    }

    /// Writes to the first words of `output`.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }

    /// Where the last block's output ends.
    pub fn output_bytes(&self) -> u32 {
        self.output_bytes
    }

    fn push(
        &mut self,
        content: &'a [u8],
        output_bytes: u64,
        is_snappy: bool,
    ) -> Result<Range<usize>, LzError> {
        let block = Block {
            input_offset_bytes: self.input_bytes,
            input_bytes: within("the block", content.len() as u64, Self::MAX_BLOCK_BYTES)?,
            first_span: self.spans,
            output_offset_bytes: self.output_bytes.next_multiple_of(4),
            output_bytes: within("the output", output_bytes, Self::MAX_BLOCK_BYTES)?,
            is_snappy: is_snappy.into(),
            ..Block::default()
        };
        let end = |what, start: u32, len: u32| within(what, (start + len).into(), LzPlan::MAX_BYTES);
        (self.input_bytes, self.output_bytes) = (
            end("the batch's upload", block.input_offset_bytes, block.input_bytes)?,
            end("the batch's output", block.output_offset_bytes, block.output_bytes)?,
        );
        self.spans = self.spans.saturating_add(block.room());
        self.blocks.push(block);
        self.contents.push(content);
        Ok(block.output_offset_bytes as usize..self.output_bytes as usize)
    }

    /// Returns the spans of all blocks, and a job for each block.
    fn parse(
        &mut self,
        graph: &mut Builder,
        input: Rows<u32>,
        error: Rows<u32>,
    ) -> Result<(Rows<u32>, Rows<LzJob>)> {
        let (mut owners, mut chunks) = (Vec::new(), 0);
        for (number, block) in (0u32..).zip(&mut self.blocks) {
            // Chunks and tiles start at a whole word.
            let bytes = block.input_offset_bytes % 4 + block.input_bytes;
            (block.first_chunk, block.first_tile) = (chunks, owners.len() as u32);
            block.tiles = bytes.saturating_sub(ROW_BYTES).div_ceil(TILE_BYTES - ROW_BYTES).max(1);
            chunks += bytes.div_ceil(CHUNK_BYTES);
            owners.extend(std::iter::repeat_n(number, block.tiles as usize));
        }
        let (blocks, owners) = (graph.upload("blocks", &self.blocks)?, graph.upload("owners", &owners)?);
        let chunks = graph.transient::<u32>("chunks", chunks)?;
        let guesses = graph.transient::<[u32; 4]>("guesses", owners)?;
        let before_tiles = graph.transient::<[u32; 2]>("before tiles", owners)?;
        let (spans, jobs) =
            (graph.transient::<[u32; 2]>("spans", self.spans)?, graph.transient("jobs", blocks)?);

        let mut step = |label, file, own: &[(&'static str, Rows)]| {
            let kernel = graph.kernel(label, Shader::bundled(file));
            let kernel = kernel.bind("blocks", blocks).bind("input", input).bind("chunks", chunks);
            own.iter().fold(kernel, |kernel, &(name, rows)| kernel.bind(name, rows)).dispatch()
        };
        let (owners, guesses) = (("owners", owners.erase()), ("guesses", guesses.erase()));
        let before_tiles = ("before_tiles", before_tiles.erase());
        step("guess", "table/lz_guess.wgsl", &[owners, guesses])?;
        step(
            "mend",
            "table/lz_mend.wgsl",
            &[guesses, before_tiles, ("jobs", jobs.erase()), ("error", error.erase())],
        )?;
        step("cut", "table/lz_cut.wgsl", &[owners, before_tiles, ("spans", spans.erase())])?;
        Ok((graph.view(spans, Layout::new(2 * self.spans))?, jobs))
    }

    /// The blocks end to end, written straight into mapped memory.
    fn upload(&self, graph: &mut Builder) -> Result<Bytes> {
        let (label, context) = ("lz blocks", graph.context());
        let descriptor = wgpu::BufferDescriptor {
            label: Some(label),
            size: self.input_bytes.next_multiple_of(4).max(4).into(),
            usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC,
            mapped_at_creation: true,
        };
        let buffer = context.catching(label, || context.device().create_buffer(&descriptor))?;
        let mut view = (buffer.get_mapped_range_mut(..))
            .map_err(|error| Error::Device { what: label.into(), message: error.to_string() })?;
        for (block, content) in self.blocks.iter().zip(&self.contents) {
            let start = block.input_offset_bytes as usize;
            view.slice(start..start + content.len()).copy_from_slice(content);
        }
        drop(view);
        buffer.unmap();
        Ok(Bytes::new(graph.import("input", &buffer)?, self.input_bytes))
    }
}

impl Contributor for LzBlocks<'_> {
    type Output = Decompressed;

    fn name(&self) -> &str {
        "lz blocks"
    }

    fn contribute(mut self, graph: &mut Builder) -> Result<Decompressed> {
        check_fits(graph, "input", self.input_bytes.into())?;
        check_fits(graph, "output", self.output_bytes.into())?;
        check_fits(graph, "spans", 8 * u64::from(self.spans))?;
        let bytes = Bytes::output(graph, self.output, self.output_bytes)?;
        let (input, error) = (self.upload(graph)?, cleared_error(graph)?);
        let (descriptors, jobs) = self.parse(graph, input.words, error)?;
        let largest_job_bytes = self.blocks.iter().map(|block| block.output_bytes).max().unwrap_or(0);
        Expansion { input, descriptors, has_short_spans: true, jobs, largest_job_bytes, error }
            .run(graph, bytes)
    }
}
