//! Hidden nodes' nearest visible ancestors.

use gpu_primitives::{Binding, Builder, Contributor, INVALID, Param, Result, Rows, Shader};

use crate::steps::given;

/// Up to this depth, one dispatch walks all the way.
const WALKED_DEPTH: u32 = 32;

/// The jumps that a round takes, and so the base of the depth's digits. On an H200, 4 was level and 16 slower.
const ROUND_STEPS: u32 = 8;

/// For each node, itself if it is visible, or else its nearest visible ancestor.
///
/// A parent out of range, or more links than the depth allows, as in a hidden cycle, gives the
/// sentinel. The time for a node is logarithmic in the depth. A word for each node must fit a storage binding.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "outline");
/// let parents = graph.upload("parents", &[INVALID, 0, 1, INVALID])?;
/// let is_visible = graph.upload("is visible", &[1u32, 0, 0, 0])?;
/// let stand_ins = graph.add(AncestorProjection::new(parents, is_visible))?;
/// let stand_ins = graph.export(stand_ins)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(stand_ins)?, [0, 0, 0, INVALID]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct AncestorProjection {
    parents: Rows<u32>,
    visibility: Rows<u32>,
    tag: Option<Param<u32>>,
    max_depth: u32,
    sentinel: u32,
    output: Option<Rows<u32>>,
}

impl AncestorProjection {
    /// A node is visible where its word is nonzero.
    pub fn new(parents: Rows<u32>, visibility: Rows<u32>) -> Self {
        Self { parents, visibility, tag: None, max_depth: 32, sentinel: INVALID, output: None }
    }

    /// A node is visible where its word equals `tag` instead.
    pub fn tag(self, tag: Param<u32>) -> Self {
        Self { tag: Some(tag), ..self }
    }

    /// Looks at most this many links up: 32 by default.
    pub fn max_depth(self, max_depth: u32) -> Self {
        Self { max_depth, ..self }
    }

    /// What a node with no such ancestor gets: [`INVALID`] by default.
    pub fn sentinel(self, sentinel: u32) -> Self {
        Self { sentinel, ..self }
    }

    /// Writes to the first rows of `output`.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl Contributor for AncestorProjection {
    /// A node number for each node.
    type Output = Rows<u32>;

    fn name(&self) -> &str {
        "ancestor projection"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<u32>> {
        graph.common_len([("parents", self.parents.len()), ("visibility", self.visibility.len())])?;
        let inputs = given([Some(self.parents), Some(self.visibility), self.tag.map(Param::row)]);
        graph.check_disjoint(&inputs, &given([self.output]))?;
        let (parents, visibility) = (graph.settle(self.parents)?, graph.settle(self.visibility)?);
        let links = (graph.map::<u32>(Shader::bundled("hierarchy/link.wgsl")).label("link"))
            .bind("parent", parents)
            .bind("visibility", visibility)
            .bind("tag", Binding::from(self.tag))
            .bind("is_tagged", u32::from(self.tag.is_some()))
            .lazy()?;
        let output = graph.output("ancestors", self.output, links)?;
        let (digits, mut jumps) = (digits(self.max_depth, links.capacity()), None);
        for (place, &digit) in digits.iter().enumerate().rev() {
            let target = if place == 0 { output } else { graph.transient("jumps", links)? };
            let mut steps = [jumps.map_or(0, |_| ROUND_STEPS), digit + u32::from(place == 0)];
            steps[usize::from(jumps.is_none())] -= 1;
            let steps = graph.literal(steps);
            (graph.kernel("walk", Shader::bundled("hierarchy/ancestors.wgsl")).over(links))
                .bind("firsts", jumps.unwrap_or(links))
                .bind("jumps", jumps)
                .bind("links", links)
                .bind("steps", steps)
                .bind("is_last", u32::from(place == 0))
                .bind("sentinel", self.sentinel)
                .bind("output", target)
                .dispatch()?;
            jumps = Some(target);
        }
        Ok(output)
    }
}

/// The digits, lowest first, of a depth that gives the same answers as `max_depth`. The highest may pass the base.
fn digits(max_depth: u32, nodes: u32) -> Vec<u32> {
    let (mut rest, mut digits) = (max_depth.min(nodes), Vec::new());
    let highest = if rest > WALKED_DEPTH { ROUND_STEPS } else { WALKED_DEPTH };
    // No way is longer than the nodes, so such a depth may be rounded up, and zeros cost nothing.
    let is_unbounded = max_depth >= nodes;
    while rest > highest {
        digits.push(if is_unbounded { 0 } else { rest % ROUND_STEPS });
        rest = if is_unbounded { rest.div_ceil(ROUND_STEPS) } else { rest / ROUND_STEPS };
    }
    digits.push(rest);
    digits
}
