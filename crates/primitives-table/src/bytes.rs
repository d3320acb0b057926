//! Byte streams, and ranges of them.

use gpu_primitives::{Builder, Contributor, Map, Param, Reduction, Result, Rows, Shader, Window};

/// The output words between two marks: see `table/byte_ranges.wgsl`.
const SPACING: u32 = 32;

/// Bytes packed little-endian into words.
#[derive(Clone, Copy, Debug)]
pub struct Bytes {
    /// At least enough words. Their count, if they have one, is ignored.
    pub words: Rows<u32>,
    /// The number of bytes.
    pub len_bytes: u32,
}

impl Bytes {
    /// The first `len_bytes` bytes of `words`.
    pub fn new(words: Rows<u32>, len_bytes: u32) -> Self {
        Self { words, len_bytes }
    }

    /// A copy of up to 4 GiB − 1 `bytes` on the device.
    pub fn upload(graph: &mut Builder, label: &str, bytes: &[u8]) -> Result<Self> {
        graph.check_limit(label, bytes.len() as u64, u32::MAX.into(), "bytes", "split the stream")?;
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(bytes);
        Ok(Self::new(graph.upload(label, &words)?, bytes.len() as u32))
    }

    /// The bytes within `words`, as read back from [`Self::words`].
    pub fn trim<'a>(&self, words: &'a [u32]) -> &'a [u8] {
        let bytes: &[u8] = bytemuck::cast_slice(words);
        &bytes[..bytes.len().min(self.len_bytes as usize)]
    }

    /// Exactly the words that hold the bytes.
    pub(crate) fn exact_words(self, graph: &mut Builder, name: &str) -> Result<Rows<u32>> {
        let (needed, room) = (self.len_bytes.into(), 4 * u64::from(self.words.capacity()));
        graph.check_limit(name, needed, room, "bytes", "give more words or fewer bytes")?;
        graph.slice(self.words.without_count(), ..self.len_bytes.div_ceil(4))
    }

    /// The start of `given`, or else a new transient.
    pub(crate) fn output(graph: &mut Builder, given: Option<Rows<u32>>, len_bytes: u32) -> Result<Self> {
        let words = graph.output("output", given, len_bytes.div_ceil(4))?;
        Ok(Self::new(Self::new(words, len_bytes).exact_words(graph, "output")?, len_bytes))
    }
}

/// Moves ranges of bytes, as when picking strings: byte `k` of range `r` goes from
/// `source_offsets[r] + k` to `output_offsets[r] + k`. Nothing need be aligned.
///
/// The output ranges must ascend without overlap, as a scan of the lengths does. Source ranges may
/// be in any order, overlap, and be empty. Every byte of the capacity is written: zero in gaps,
/// after the last range, for sources past the end, and in the last word's padding.
/// The source and each column must fit one storage binding.
///
/// ```
/// # use gpu_primitives_table::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "words");
/// let text = Bytes::upload(&mut graph, "text", b"one two three")?;
/// let (starts, lengths) = (graph.upload("starts", &[8, 0])?, graph.upload("lengths", &[5, 3])?);
/// let offsets = graph.add(Scan::sum(lengths))?.rows;
/// let picked = graph.add(ByteRangeGather::new(text, starts, lengths, offsets, 8))?.bytes;
/// let words = graph.export(picked.words)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(picked.trim(&plan.read(words)?), b"threeone");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct ByteRangeGather {
    source: Bytes,
    columns: [(&'static str, Rows<u32>); 3],
    capacity_bytes: u32,
    output: Option<Rows<u32>>,
}

/// The outputs of a [`ByteRangeGather`].
#[derive(Clone, Copy, Debug)]
pub struct GatheredBytes {
    /// The whole capacity.
    pub bytes: Bytes,
    /// Where the last range that is not empty ends, saturating.
    pub required: Param<u32>,
    /// 1 if that is past the capacity, so that bytes were dropped; otherwise 0.
    pub overflow: Param<u32>,
}

impl ByteRangeGather {
    /// Gathers into `capacity_bytes` bytes.
    pub fn new(
        source: Bytes,
        source_offsets: Rows<u32>,
        lengths: Rows<u32>,
        output_offsets: Rows<u32>,
        capacity_bytes: u32,
    ) -> Self {
        let columns =
            [("source_offsets", source_offsets), ("lengths", lengths), ("output_offsets", output_offsets)];
        Self { source, columns, capacity_bytes, output: None }
    }

    /// Writes to the first words of `output`.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl Contributor for ByteRangeGather {
    type Output = GatheredBytes;

    fn name(&self) -> &str {
        "byte range gather"
    }

    fn contribute(self, graph: &mut Builder) -> Result<GatheredBytes> {
        let len = graph.common_len(self.columns.map(|(name, column)| (name, column.len())))?;
        let source = self.source.exact_words(graph, "source")?;
        let bytes = Bytes::output(graph, self.output, self.capacity_bytes)?;
        let [starts, lengths, offsets] = self.columns.map(|(_, column)| column);
        graph.check_disjoint(&[source, starts, lengths, offsets].map(Rows::erase), &[bytes.words.erase()])?;
        // The search loads an offset many times.
        let offsets = graph.store(offsets)?.counted_like(len.unwrap_or(offsets.len()));

        let marks = function(graph, "mark").bind("output_offsets", offsets);
        let marks = marks.over(bytes.words.capacity().div_ceil(SPACING) + 1).store()?;
        function(graph, "output_word")
            .bind("marks", Window::new(marks, 0, 1).ratio(1, SPACING))
            .bind("source", source)
            .bind("source_bytes", self.source.len_bytes)
            .bind("source_offsets", starts)
            .bind("lengths", lengths)
            .bind("output_offsets", offsets)
            .bind("capacity_bytes", self.capacity_bytes)
            .store_in(bytes.words)?;
        let ends = function(graph, "range_end").bind("offset", offsets).bind("length", lengths).lazy()?;
        let required = graph.add(Reduction::max(ends))?.value;
        let overflow = function(graph, "overflow").bind("required", required);
        let overflow = overflow.bind("capacity_bytes", self.capacity_bytes).over(1).lazy()?.first();
        Ok(GatheredBytes { bytes, required, overflow })
    }
}

fn function<'a>(graph: &'a mut Builder, entry: &'a str) -> Map<'a, u32> {
    graph.map(Shader::bundled("table/byte_ranges.wgsl")).define("SPACING", SPACING).label(entry).entry(entry)
}
