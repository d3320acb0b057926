//! Combining masks, and reading them from bits.

use gpu_core_exec::{Builder, Contributor, Len, Result, Rows, Shader, Window};

/// Combines any number of masks of one length into a mask of 0s and 1s.
///
/// The result is [lazy](gpu_core_exec::Map::lazy) unless it is given an output.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "shown");
/// let in_view = graph.upload("in view", &[1, 1, 0, 5])?;
/// let hidden = graph.upload("hidden", &[0, 1, 0, 0])?;
/// let shown = graph.add(Mask::difference([in_view, hidden]))?;
/// let shown = graph.export(shown)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(shown)?, [1, 0, 0, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Mask {
    inputs: Vec<Rows<u32>>,
    /// The functions of `select/mask.wgsl` for a lone input, and for folding in each further one.
    steps: (&'static str, &'static str),
    output: Option<Rows<u32>>,
}

impl Mask {
    /// True where all are.
    pub fn and(inputs: impl IntoIterator<Item = Rows<u32>>) -> Self {
        Self::folding(inputs, "both")
    }

    /// True where any is.
    pub fn or(inputs: impl IntoIterator<Item = Rows<u32>>) -> Self {
        Self::folding(inputs, "either")
    }

    /// True where an odd number are.
    pub fn xor(inputs: impl IntoIterator<Item = Rows<u32>>) -> Self {
        Self::folding(inputs, "only_one")
    }

    /// True where the first is and no other.
    pub fn difference(inputs: impl IntoIterator<Item = Rows<u32>>) -> Self {
        Self::folding(inputs, "only_first")
    }

    /// True where `input` is false.
    pub fn not(input: Rows<u32>) -> Self {
        Self { steps: ("is_clear", "both"), ..Self::and([input]) }
    }

    /// Writes to the first rows of `output`, which may be one of the inputs.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }

    fn folding(inputs: impl IntoIterator<Item = Rows<u32>>, step: &'static str) -> Self {
        Self { inputs: inputs.into_iter().collect(), steps: ("is_set", step), output: None }
    }
}

impl Contributor for Mask {
    type Output = Rows<u32>;

    fn name(&self) -> &str {
        "mask"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<u32>> {
        graph.common_len(self.inputs.iter().map(|input| ("inputs", input.len())))?;
        let Some((&first, rest)) = self.inputs.split_first() else {
            return Err(graph.invalid("inputs", "is empty; give at least one mask"));
        };
        let mut step = |a: Rows<u32>, b: Option<Rows<u32>>, output: Option<Rows<u32>>| {
            let map = graph.map::<u32>(Shader::bundled("select/mask.wgsl")).bind("a", a);
            let map = match b {
                Some(b) => map.entry(self.steps.1).bind("b", b),
                None => map.entry(self.steps.0),
            };
            match output {
                Some(output) => map.store_in(output),
                None => map.lazy(),
            }
        };
        let (last, middle) = rest.split_last().map_or((None, rest), |(last, middle)| (Some(*last), middle));
        let folded = middle.iter().try_fold(first, |folded, &next| step(folded, Some(next), None))?;
        step(folded, last, self.output)
    }
}

/// A lazy mask that reads bit-packed flags: row `i` is bit `i mod 32` of word `i / 32`.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "valid rows");
/// let bitmap = graph.upload("bitmap", &[0b1001, 0b110])?;
/// let is_valid = graph.add(BitMask::new(bitmap, 34))?;
/// let valid = graph.add(Compaction::indices(is_valid))?;
/// let valid = graph.export(valid.rows)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(valid)?, [0, 3, 33]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct BitMask {
    words: Rows<u32>,
    len: Len,
    first_bit: u32,
}

impl BitMask {
    /// The first `len` bits of `words`.
    pub fn new(words: Rows<u32>, len: impl Into<Len>) -> Self {
        Self { words, len: len.into(), first_bit: 0 }
    }

    /// Skips this many bits first.
    pub fn skip(self, first_bit: u32) -> Self {
        Self { first_bit, ..self }
    }
}

impl Contributor for BitMask {
    type Output = Rows<u32>;

    fn name(&self) -> &str {
        "bit mask"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<u32>> {
        let (needed, available) = (
            u64::from(self.first_bit) + u64::from(self.len.capacity()),
            32 * u64::from(self.words.capacity()),
        );
        graph.check_limit("words", needed, available, "bits", "give more words or fewer rows")?;
        let (words, first_bit) =
            (graph.slice(self.words.without_count(), self.first_bit / 32..)?, self.first_bit % 32);
        let bits = Window::new(words, 0, u32::from(first_bit > 0)).ratio(1, 32);
        graph
            .map(Shader::bundled("select/bits.wgsl"))
            .bind("bits", bits)
            .bind("first_bit", first_bit)
            .over(self.len)
            .lazy()
    }
}
