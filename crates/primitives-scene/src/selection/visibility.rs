//! From several masks to a list of visible ids.

use gpu_primitives::{Builder, Compaction, Contributor, List, Mask, Result, Rows};

use crate::{
    Ids,
    steps::{Room, delivered, given, room_methods},
};

/// What a mask tests. Roles name it in errors and in the plan's labels, and change no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskRole {
    /// Whether a row is in a time window.
    TimeRange,
    /// Whether it is in view.
    Bounds,
    /// Whether it is at the wanted level of detail.
    Lod,
    /// Whether the user chose it.
    Selection,
}

/// Lists the ids of the rows for which every mask is true, in row order. Lazy masks run inside its one pass.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<[[f32; 4]; 4]>::new(&gpu, "cull");
/// let spheres = graph.upload("spheres", &[[0.0f32, 0.0, 0.5, 0.1], [5.0, 0.0, 0.5, 0.1], [1.0, 0.0, 0.5, 0.1]])?;
/// let frustum = graph.uniform("frustum", |matrix| Frustum::from_view_projection(*matrix));
/// let in_view = graph.add(FrustumTest::spheres(spheres, frustum))?;
/// let visible = graph.add(VisibilityWorkflow::new(in_view, &[MaskRole::Bounds]).ids(100))?;
/// let ids = graph.export(visible.ids.rows)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&[[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]])?;
/// assert_eq!(plan.read(ids)?, [100, 102]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct VisibilityWorkflow {
    masks: Vec<Rows<u32>>,
    /// For each mask.
    names: Vec<String>,
    ids: Ids,
    room: Room,
    mask: Option<Rows<u32>>,
}

/// The outputs of a [`VisibilityWorkflow`].
#[derive(Clone, Copy, Debug)]
pub struct Visible {
    /// The visible rows' ids.
    pub ids: List<u32>,
    /// The combined mask, complete even if the list overflows.
    ///
    /// Without a given output it is lazy, and a borderline float test may round otherwise than it did for the list.
    pub mask: Rows<u32>,
}

impl VisibilityWorkflow {
    /// Starts with one mask. Ids are row numbers, and all fit.
    pub fn new(mask: Rows<u32>, roles: &[MaskRole]) -> Self {
        let room = Room::Transient(mask.capacity());
        Self { masks: Vec::new(), names: Vec::new(), ids: Ids::From(0), room, mask: None }.and(mask, roles)
    }

    /// Adds a mask of the same length.
    pub fn and(mut self, mask: Rows<u32>, roles: &[MaskRole]) -> Self {
        self.names.push(format!("mask {} {roles:?}", self.masks.len()));
        self.masks.push(mask);
        self
    }

    /// Lists these ids instead.
    pub fn ids(self, ids: impl Into<Ids>) -> Self {
        Self { ids: ids.into(), ..self }
    }

    room_methods!();

    /// Writes the combined mask to the first rows of `output`.
    pub fn output_mask(self, output: Rows<u32>) -> Self {
        Self { mask: Some(output), ..self }
    }
}

impl Contributor for VisibilityWorkflow {
    type Output = Visible;

    fn name(&self) -> &str {
        "visibility"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Visible> {
        graph
            .common_len(self.names.iter().zip(&self.masks).map(|(name, mask)| (name.as_str(), mask.len())))?;
        let ids = self.ids.rows(graph, self.masks[0].len())?;
        let inputs: Vec<_> = self.masks.iter().chain([&ids]).map(|rows| rows.erase()).collect();
        graph.check_disjoint(&inputs, &given([self.room.given(), self.mask]))?;
        graph.scope(&self.names.join(", "), |graph| {
            let mask = graph.add(Mask::and(self.masks))?;
            let (mask, list) = (delivered(graph, mask, self.mask)?, self.room.rows(graph)?);
            Ok(Visible { ids: graph.add(Compaction::new(ids, mask).output(list))?, mask })
        })
    }
}
