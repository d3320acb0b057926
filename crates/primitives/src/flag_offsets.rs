//! Where each flagged row would go.

use gpu_core_exec::{Builder, Contributor, Param, Result, Rows};

use crate::{Mask, Scan};

/// For every row, the number of true flags before it.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "places");
/// let flags = graph.upload("flags", &[1u32, 0, 7, 1])?;
/// let places = graph.add(FlagOffsets::new(flags))?;
/// let (offsets, count) = (graph.export(places.offsets)?, graph.export(places.count.row())?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(offsets)?, [0, 1, 1, 2]);
/// assert_eq!(plan.read(count)?, [3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct FlagOffsets {
    flags: Rows<u32>,
    output: Option<Rows<u32>>,
}

/// The outputs of [`FlagOffsets`].
#[derive(Clone, Copy, Debug)]
pub struct Offsets {
    /// The number of true flags before each row, flagged or not.
    pub offsets: Rows<u32>,
    /// The number of true flags.
    pub count: Param<u32>,
}

impl FlagOffsets {
    /// Counts `flags`.
    pub fn new(flags: Rows<u32>) -> Self {
        Self { flags, output: None }
    }

    /// Writes the offsets to the first rows of `output`, which may be the flags.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl Contributor for FlagOffsets {
    type Output = Offsets;

    fn name(&self) -> &str {
        "flag offsets"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Offsets> {
        let ones = graph.add(Mask::and([self.flags]))?;
        let output = graph.output("offsets", self.output, ones)?;
        let scanned = graph.add(Scan::sum(ones).output(output))?;
        Ok(Offsets { offsets: scanned.rows, count: scanned.total })
    }
}
