//! Row positions in a collapsible list.

use gpu_primitives::{Builder, Contributor, Param, Result, Rows, Scan, Shader, Window};

use crate::steps::{delivered, function, given, row_count, word_map};

/// Up to this many children, `hierarchy/families.wgsl` takes small tiles, so that they fill a large GPU.
const FEW_CHILDREN: u32 = 1 << 23;

/// The heights of a [`HierarchyLayout`], in any unit. All are 1 by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowHeights {
    /// An expanded child of an expanded parent.
    pub expanded_child: u32,
    /// A collapsed child of an expanded parent.
    pub collapsed_child: u32,
    /// The first child of a collapsed parent, which stands for all. The others have no height.
    pub collapsed_parent: u32,
}

impl Default for RowHeights {
    fn default() -> Self {
        Self { expanded_child: 1, collapsed_child: 1, collapsed_parent: 1 }
    }
}

/// The height and position of each child in a two-level list. A true state means expanded.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "tracks");
/// let processes = graph.upload("processes", &[0u32, 1])?;
/// let threads = graph.upload("threads", &[1u32, 1, 1, 0])?;
/// let heights = RowHeights { expanded_child: 4, ..Default::default() };
/// let layout = graph.add(HierarchyLayout::new(processes, threads, 2).heights(heights))?;
/// let tops = graph.export(layout.offsets)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(tops)?, [0, 1, 1, 5]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct HierarchyLayout {
    parents: Rows<u32>,
    children: Rows<u32>,
    families: Families,
    heights: RowHeights,
    output: [Option<Rows<u32>>; 2],
}

#[derive(Clone, Copy, Debug)]
enum Families {
    Equal(u32),
    Offsets(Rows<u32>),
}

/// The outputs of a [`HierarchyLayout`].
#[derive(Clone, Copy, Debug)]
pub struct LaidOut {
    /// Each child's height.
    pub heights: Rows<u32>,
    /// The heights before each child.
    pub offsets: Rows<u32>,
    /// The sum of the heights.
    pub total: Param<u32>,
}

impl HierarchyLayout {
    /// Every parent has `children_each` children, at least 1, so child `c` belongs to parent `c / children_each`.
    pub fn new(parent_states: Rows<u32>, child_states: Rows<u32>, children_each: u32) -> Self {
        let (families, heights) = (Families::Equal(children_each), RowHeights::default());
        Self { parents: parent_states, children: child_states, families, heights, output: [None; 2] }
    }

    /// Parent `p` has the children `offsets[p]..offsets[p + 1]`, which ascend. A child of no parent has no height.
    pub fn with_offsets(parent_states: Rows<u32>, child_states: Rows<u32>, offsets: Rows<u32>) -> Self {
        Self { families: Families::Offsets(offsets), ..Self::new(parent_states, child_states, 1) }
    }

    /// Sets the three heights.
    pub fn heights(self, heights: RowHeights) -> Self {
        Self { heights, ..self }
    }

    /// Writes to the first rows of these columns.
    pub fn output(self, heights: Rows<u32>, offsets: Rows<u32>) -> Self {
        Self { output: [Some(heights), Some(offsets)], ..self }
    }

    /// What each 32 children need to know of their parents.
    fn family_bits(&self, graph: &mut Builder, offsets: Rows<u32>) -> Result<Rows<[u32; 2]>> {
        let children = self.children.capacity();
        let is_few = children <= graph.context().tuning("layout.few_children", FEW_CHILDREN);
        let bits = graph.transient("family bits", children.div_ceil(32))?;
        let kernel = graph.kernel("families", Shader::bundled("hierarchy/families.wgsl")).over(bits);
        (kernel.define("WORDS", if is_few { 1u32 } else { 4 }).bind("parents", self.parents))
            .bind("offsets", offsets)
            .bind("bits", bits)
            .dispatch()?;
        Ok(bits)
    }
}

impl Contributor for HierarchyLayout {
    type Output = LaidOut;

    fn name(&self) -> &str {
        "hierarchy layout"
    }

    fn contribute(self, graph: &mut Builder) -> Result<LaidOut> {
        let parents = self.parents.capacity();
        let (name, operand, expected) = match self.families {
            Families::Equal(0) => return Err(graph.invalid("children_each", "must be at least 1")),
            Families::Equal(each) => {
                let expected = row_count(graph, "children_each", u64::from(parents) * u64::from(each))?;
                ("child_states", self.children, expected)
            }
            Families::Offsets(offsets) => ("offsets", offsets, parents + 1),
        };
        graph.common_len([(name, expected.into()), (name, operand.len())])?;
        graph
            .check_disjoint(&[self.parents, self.children, operand].map(Rows::erase), &given(self.output))?;
        let offsets = graph.output("offsets", self.output[1], self.children)?;

        let RowHeights { expanded_child, collapsed_child, collapsed_parent } = self.heights;
        let choices = graph.literal([expanded_child, collapsed_child, collapsed_parent]);
        let mut families = self.families;
        // With offsets, the children of the parents past a count get no height.
        if let (Families::Equal(each), Some(_)) = (families, self.parents.len().count()) {
            let numbers = graph.row_numbers(parents + 1)?;
            families =
                Families::Offsets(word_map(graph, "product").bind("a", numbers).bind("b", each).lazy()?);
        }
        let map = match families {
            Families::Equal(each) => (function(graph, "hierarchy/heights", "uniform_height"))
                .define("CHILDREN_EACH", each)
                .bind("parents", self.parents),
            Families::Offsets(offsets) => {
                let bits = Window::new(self.family_bits(graph, offsets)?, 0, 0).ratio(1, 32);
                function(graph, "hierarchy/heights", "ragged_height").bind("families", bits)
            }
        };
        let heights = map.bind("heights", choices).bind("is_expanded", self.children).lazy()?;
        let heights = delivered(graph, heights, self.output[0])?;
        Ok(LaidOut { heights, offsets, total: graph.add(Scan::sum(heights).output(offsets))?.total })
    }
}
