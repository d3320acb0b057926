//! Scenes from a CPU hierarchy, and from batches that are on the GPU already.

use std::{hash::Hash, mem::offset_of};

use gpu_primitives::{Context, wgpu::Buffer};
use rustc_hash::FxHashSet;

use super::{Scene, SceneError, SceneRecord, SceneState, table::RECORD_BYTES};

/// Where a walk of a [`SceneHierarchy`] is.
#[derive(Clone, Copy, Debug)]
pub struct Visit<'a, N> {
    /// The node that led here, or `None` for a root.
    pub parent: Option<&'a N>,
    /// The links from the root.
    pub depth: u32,
    /// The nodes visited before this one.
    pub number: u32,
    /// The slot that this node's record would get.
    pub next_record: u32,
}

/// A CPU scene graph, for [`Scene::from_hierarchy`].
///
/// A node is a cheap handle, such as an index or an entity, and equal handles are one node.
#[derive(Clone, Debug)]
pub struct SceneHierarchy<N, C, R> {
    /// Where the walk starts, in order.
    pub roots: Vec<N>,
    /// Gives a node's children, in order.
    pub children: C,
    /// Gives a node's record, from the node and its [`Visit`]. The children of a node with none are still walked.
    pub record: R,
}

/// The byte offsets of the fields in a batch's records, and their stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordLayout {
    /// The bytes from one record to the next.
    pub stride: usize,
    /// Where the id is.
    pub id: usize,
    /// Where the flags are.
    pub flags: usize,
    /// Where the resource group is.
    pub group: usize,
    /// Where the geometry is.
    pub geometry: usize,
    /// Where the command slot is.
    pub command_slot: usize,
    /// Where the box's minimum corner is.
    pub box_min: usize,
    /// Where the box's maximum corner is.
    pub box_max: usize,
    /// Where the transform is.
    pub transform: usize,
}

impl RecordLayout {
    /// That of [`SceneRecord`], the only one that a scene can borrow.
    pub const SCENE: Self = Self {
        stride: size_of::<SceneRecord>(),
        id: offset_of!(SceneRecord, id),
        flags: offset_of!(SceneRecord, flags),
        group: offset_of!(SceneRecord, group),
        geometry: offset_of!(SceneRecord, geometry),
        command_slot: offset_of!(SceneRecord, command_slot),
        box_min: offset_of!(SceneRecord, box_min),
        box_max: offset_of!(SceneRecord, box_max),
        transform: offset_of!(SceneRecord, transform),
    };
}

/// Records in a storage buffer, for [`Scene::from_batches`].
#[derive(Clone, Copy, Debug)]
pub struct SceneBatch<'a> {
    /// The buffer.
    pub buffer: &'a Buffer,
    /// Where the first record starts.
    pub offset_bytes: u64,
    /// How the records are laid out.
    pub layout: RecordLayout,
    /// The number of records.
    pub count: u32,
    /// How many of them are active. It is taken on trust.
    pub active_count: u32,
}

/// What [`Scene::from_batches`] makes of one batch.
#[derive(Debug)]
pub struct ScenePartition {
    /// The batch's position.
    pub batch: usize,
    /// The records of all earlier batches.
    pub first_record: u64,
    /// The batch's own records.
    pub count: u32,
    /// `None` for an empty batch.
    pub scene: Option<Scene>,
}

impl Scene {
    /// A mutable scene of a hierarchy's records in preorder, with room for `spare` more.
    ///
    /// Each node is visited once, so cycles and shared nodes are safe, and the depth is unlimited. The walk
    /// stops with an error once the records pass what a buffer holds.
    ///
    /// ```
    /// # use gpu_primitives_scene::*;
    /// # let gpu = Context::request_blocking()?;
    /// let links = [vec![2, 1], vec![2], vec![0]];
    /// let hierarchy = SceneHierarchy {
    ///     roots: vec![0u32],
    ///     children: |&node: &u32| links[node as usize].clone(),
    ///     record: |&node: &u32, _: Visit<u32>| Some(SceneRecord::new(node, [0.0; 3], [1.0; 3])),
    /// };
    /// let scene = Scene::from_hierarchy(&gpu, hierarchy, 0)?;
    /// assert_eq!([0, 1, 2].map(|id| scene.slot_of(id)), [Some(0), Some(2), Some(1)]);
    /// # Ok::<(), SceneError>(())
    /// ```
    pub fn from_hierarchy<N, C, I, R>(
        context: &Context,
        SceneHierarchy { roots, mut children, mut record }: SceneHierarchy<N, C, R>,
        spare: u32,
    ) -> Result<Self, SceneError>
    where
        N: Clone + Eq + Hash,
        C: FnMut(&N) -> I,
        I: IntoIterator<Item = N>,
        R: FnMut(&N, Visit<N>) -> Option<SceneRecord>,
    {
        let mut pending: Vec<_> = roots.into_iter().rev().map(|root| (root, None, 0)).collect();
        let (mut seen, mut records) = (FxHashSet::default(), Vec::new());
        // One record more than a buffer holds is enough to be refused.
        let most = context.device().limits().max_buffer_size / RECORD_BYTES;
        while records.len() as u64 <= most
            && let Some((node, parent, depth)) = pending.pop()
        {
            let visit = Visit {
                parent: parent.as_ref(),
                depth,
                number: seen.len() as u32,
                next_record: records.len() as u32,
            };
            if seen.insert(node.clone()) {
                records.extend(record(&node, visit));
                let first = pending.len();
                pending
                    .extend(children(&node).into_iter().map(|child| (child, Some(node.clone()), depth + 1)));
                pending[first..].reverse();
            }
        }
        Self::holding(context, records, spare)
    }

    /// An immutable scene for each batch, which borrows its records and owns only its state. Nothing is copied.
    pub fn from_batches(
        context: &Context,
        batches: &[SceneBatch],
    ) -> Result<Vec<ScenePartition>, SceneError> {
        let mut end = 0;
        let partition = |(batch, given): (usize, &SceneBatch)| {
            let scene =
                given.scene(context).map_err(|source| SceneError::Batch { batch, source: source.into() })?;
            let (first_record, count) = (end, given.count);
            end += u64::from(count);
            Ok(ScenePartition { batch, first_record, count, scene: (count > 0).then_some(scene) })
        };
        batches.iter().enumerate().map(partition).collect()
    }
}

impl SceneBatch<'_> {
    fn scene(&self, context: &Context) -> Result<Scene, SceneError> {
        if self.layout != RecordLayout::SCENE {
            let reason = format!("are laid out as {:?}, not as `RecordLayout::SCENE`", self.layout);
            return Err(SceneError::BadBuffer { buffer: "records", reason });
        }
        let state = SceneState { count: self.count, active_count: self.active_count, ..Default::default() };
        Scene::prefilled(context, self.buffer, self.offset_bytes, self.count, state, None)
    }
}
