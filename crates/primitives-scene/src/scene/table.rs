//! A scene's buffers.

use bytemuck::{bytes_of, cast_slice};
use gpu_primitives::{
    Builder, Context, Layout,
    wgpu::{Buffer, BufferUsages},
};

use super::{
    SceneError, SceneMutation, SceneMutationReport, SceneRecord, SceneRows, SceneState, mutation::Slots,
};

pub(super) const RECORD_BYTES: u64 = size_of::<SceneRecord>() as u64;

/// Buffers of yours for a [`Scene`] to borrow. It creates those that are missing.
#[derive(Clone, Debug, Default)]
pub struct SceneBuffers {
    /// Room for the records, with the storage and copy-destination usages.
    pub records: Option<Buffer>,
    /// Room for the [`SceneState`], with the same usages.
    pub state: Option<Buffer>,
}

/// A table of up to a fixed number of [`SceneRecord`]s on the GPU, found by their ids.
///
/// A mutation uploads only the slots that it changes, through [`wgpu::Queue::write_buffer`](gpu_primitives::wgpu::Queue::write_buffer),
/// so every encoding in the next submission sees it. Graphs need no recompiling.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut scene = Scene::new(&gpu, 1000)?;
/// let insert = [7, 8, 9].map(|id| SceneRecord::new(id, [0.0; 3], [1.0; 3])).to_vec();
/// scene.mutate(&SceneMutation { insert, ..Default::default() })?;
/// let report = scene.mutate(&SceneMutation { remove: vec![8], compact: true, ..Default::default() })?;
/// assert_eq!(report.moves, [SceneMove { id: 9, from: 2, to: 1 }]);
///
/// let mut graph = Graph::<()>::new(&gpu, "frame");
/// let rows = scene.import(&mut graph, "objects")?;
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(rows.ids.with_count(rows.count))?, [7, 9]);
/// # Ok::<(), SceneError>(())
/// ```
pub struct Scene {
    context: Context,
    records: Buffer,
    offset_bytes: u64,
    capacity: u32,
    state_buffer: Buffer,
    state: SceneState,
    /// `None` if the records were filled elsewhere.
    slots: Option<Slots>,
}

impl std::fmt::Debug for Scene {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scene")
            .field("capacity", &self.capacity)
            .field("state", &self.state)
            .finish_non_exhaustive()
    }
}

impl Scene {
    /// An empty scene with buffers of its own.
    pub fn new(context: &Context, capacity: u32) -> Result<Self, SceneError> {
        Self::with_buffers(context, capacity, SceneBuffers::default())
    }

    /// An empty scene at the start of `buffers`, whose slots it clears.
    pub fn with_buffers(context: &Context, capacity: u32, buffers: SceneBuffers) -> Result<Self, SceneError> {
        let size_bytes = u64::from(capacity) * RECORD_BYTES;
        let records = match &buffers.records {
            Some(records) => check_buffer("records", records, size_bytes, BufferUsages::COPY_DST)?,
            None => context.zeroed::<SceneRecord>("scene records", capacity)?,
        };
        let scene = Self::over(context, records, 0, capacity, SceneState::default(), buffers.state.as_ref())?;
        if buffers.records.is_some() {
            context.queue().write_buffer(&scene.records, 0, &vec![0; size_bytes as usize]);
        }
        Ok(Self { slots: Some(Slots::default()), ..scene })
    }

    /// A scene over `capacity` records that are in a storage buffer already, from `offset_bytes` on.
    ///
    /// Their contents are not checked, and it cannot be mutated. `state` is written to `state_buffer`, or to one of its own.
    pub fn prefilled(
        context: &Context,
        records: &Buffer,
        offset_bytes: u64,
        capacity: u32,
        state: SceneState,
        state_buffer: Option<&Buffer>,
    ) -> Result<Self, SceneError> {
        if !offset_bytes.is_multiple_of(4) {
            let reason = format!("start at byte {offset_bytes}, which is not a multiple of 4");
            return Err(SceneError::BadBuffer { buffer: "records", reason });
        }
        if state.active_count > state.count || state.count > capacity {
            let reason = format!("must have active_count ≤ count ≤ {capacity}, but is {state:?}");
            return Err(SceneError::BadBuffer { buffer: "state", reason });
        }
        let end_bytes = offset_bytes.saturating_add(u64::from(capacity) * RECORD_BYTES);
        let records = check_buffer("records", records, end_bytes, BufferUsages::empty())?;
        Self::over(context, records, offset_bytes, capacity, state, state_buffer)
    }

    /// A mutable scene of `records`, with room for `spare` more.
    pub(super) fn holding(
        context: &Context,
        records: Vec<SceneRecord>,
        spare: u32,
    ) -> Result<Self, SceneError> {
        let count = u32::try_from(records.len()).unwrap_or(u32::MAX);
        let capacity = count.saturating_add(spare);
        let buffer = context.zeroed::<SceneRecord>("scene records", capacity)?;
        let (slots, state) =
            (Slots::new(records)?, SceneState { count, active_count: count, ..Default::default() });
        context.queue().write_buffer(&buffer, 0, cast_slice(&slots.records));
        Ok(Self { slots: Some(slots), ..Self::over(context, buffer, 0, capacity, state, None)? })
    }

    fn over(
        context: &Context,
        records: Buffer,
        offset_bytes: u64,
        capacity: u32,
        state: SceneState,
        state_buffer: Option<&Buffer>,
    ) -> Result<Self, SceneError> {
        let state_buffer = match state_buffer {
            Some(buffer) if *buffer == records => {
                return Err(SceneError::BadBuffer {
                    buffer: "state",
                    reason: "is the buffer of its records".into(),
                });
            }
            Some(buffer) => {
                check_buffer("state", buffer, size_of_val(&state) as u64, BufferUsages::COPY_DST)?
            }
            None => context.zeroed::<SceneState>("scene state", 1)?,
        };
        context.queue().write_buffer(&state_buffer, 0, bytes_of(&state));
        Ok(Self {
            context: context.clone(),
            records,
            offset_bytes,
            capacity,
            state_buffer,
            state,
            slots: None,
        })
    }

    /// Checks all of `mutation`, and then applies it. Insertions that do not fit are counted, and set `overflow`.
    ///
    /// The changed slots are queued as buffer writes. If they are scattered, a kernel is submitted to place them.
    pub fn mutate(&mut self, mutation: &SceneMutation) -> Result<SceneMutationReport, SceneError> {
        let slots = self.slots.as_mut().ok_or(SceneError::Immutable)?;
        slots.check(mutation)?;
        let mut report = SceneMutationReport::default();
        let changed = slots.apply(mutation, self.capacity, &mut report);
        let (count, active_count) = (slots.records.len() as u32, slots.by_id.len() as u32);
        let state =
            SceneState { count, active_count, overflow: u32::from(report.overflowed > 0), reserved: 0 };
        report.upload(&self.context, &self.records, &slots.records, &changed)?;
        if std::mem::replace(&mut self.state, state) != state {
            report.write(&self.context, &self.state_buffer, 0, bytes_of(&state));
        }
        Ok(report)
    }

    /// Imports both buffers into `graph`. It adds no nodes.
    pub fn import(&self, graph: &mut Builder, label: &str) -> gpu_primitives::Result<SceneRows> {
        graph.scope(label, |graph| {
            let records = graph.import::<u32>("records", &self.records)?;
            let records = graph.view(records, Layout::new(self.capacity).offset(self.offset_bytes))?;
            let state = graph.import::<u32>("state", &self.state_buffer)?;
            let state = graph.view(state, Layout::new(1))?;
            SceneRows::new(graph, records, state.first())
        })
    }

    /// The number of slots.
    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// The state words.
    pub fn state(&self) -> SceneState {
        self.state
    }

    /// The slot of the record with this id, if the scene is mutable and has one.
    pub fn slot_of(&self, id: u32) -> Option<u32> {
        self.slots.as_ref()?.by_id.get(&id).copied()
    }

    /// The CPU's copy of the slots up to the count, holes included. It is empty unless the scene is mutable.
    pub fn records(&self) -> &[SceneRecord] {
        self.slots.as_ref().map_or(&[], |slots| &slots.records)
    }

    /// The buffer of the records, and the byte at which they start.
    pub fn record_buffer(&self) -> (&Buffer, u64) {
        (&self.records, self.offset_bytes)
    }

    /// The buffer of the state words.
    pub fn state_buffer(&self) -> &Buffer {
        &self.state_buffer
    }
}

fn check_buffer(
    name: &'static str,
    buffer: &Buffer,
    size_bytes: u64,
    usages: BufferUsages,
) -> Result<Buffer, SceneError> {
    let missing = (usages | BufferUsages::STORAGE) - buffer.usage();
    let reason = if !missing.is_empty() {
        format!("buffer lacks {}", missing.iter_names().map(|(name, _)| name).collect::<Vec<_>>().join(" | "))
    } else if buffer.size() < size_bytes {
        format!("buffer has {} bytes, but needs {size_bytes}", buffer.size())
    } else {
        return Ok(buffer.clone());
    };
    Err(SceneError::BadBuffer { buffer: name, reason })
}
