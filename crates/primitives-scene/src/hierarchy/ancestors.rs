//! Hidden nodes' nearest visible ancestors.

use gpu_primitives::{Binding, Builder, Contributor, INVALID, Param, Result, Rows};

use crate::steps::{function, given};

/// Up to this depth, one dispatch walks all the way.
const WALKED_DEPTH: u32 = 32;

/// The links that a round follows, and so the factor by which they lengthen.
const ROUND_STEPS: u32 = 8;

/// For each node, itself if it is visible, or else its nearest visible ancestor.
///
/// A parent out of range, or more links than the depth allows, as in a hidden cycle, gives the
/// sentinel. The time for a node is logarithmic in the depth. Eight bytes a node must fit a storage binding.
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
        let visibility = graph.settle(self.visibility)?;
        let mut links = (function::<[u32; 2]>(graph, "hierarchy/ancestors", "first_link"))
            .bind("parent", self.parents)
            .bind("visibility", visibility)
            .bind("tag", Binding::from(self.tag))
            .bind("is_tagged", u32::from(self.tag.is_some()))
            .lazy()?;
        let output = graph.output("ancestors", self.output, links)?;
        let max_depth = self.max_depth.min(links.capacity());
        let mut steps = max_depth.max(1);
        while steps > WALKED_DEPTH {
            let jump = function(graph, "hierarchy/ancestors", "jump").over(links).bind("links", links);
            links = jump.bind("max_depth", max_depth).bind("steps", ROUND_STEPS).store()?;
            steps = steps.div_ceil(ROUND_STEPS);
        }
        let project = function(graph, "hierarchy/ancestors", "project").over(links).bind("links", links);
        project
            .bind("max_depth", max_depth)
            .bind("steps", steps)
            .bind("sentinel", self.sentinel)
            .store_in(output)
    }
}
