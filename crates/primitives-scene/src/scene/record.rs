//! What a scene's buffers hold.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use gpu_primitives::{Builder, INVALID, Param, Result, Rows};

use super::SceneError;

/// One object of a [`Scene`](crate::Scene): 128 bytes, laid out as WGSL would. A free slot is all zeros.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct SceneRecord {
    /// Unique, and not [`INVALID`].
    pub id: u32,
    /// Bit 0 is [`Self::ACTIVE`], which the scene sets. The others are yours.
    pub flags: u32,
    /// The id of its [`ResourceGroup`](crate::ResourceGroup).
    pub group: u32,
    /// Which geometry it has.
    pub geometry: u32,
    /// The indirect command that it asks for when it is visible.
    pub command_slot: u32,
    /// Not used by the library.
    pub spare: [u32; 3],
    /// The low corner of its box, in x, y and z.
    pub box_min: [f32; 4],
    /// The high corner.
    pub box_max: [f32; 4],
    /// Column-major. The scene never applies it.
    pub transform: [[f32; 4]; 4],
}

impl SceneRecord {
    /// The flag of a slot in use.
    pub const ACTIVE: u32 = 1;

    /// An active record with [`INVALID`] references and the identity transform.
    pub fn new(id: u32, [x0, y0, z0]: [f32; 3], [x1, y1, z1]: [f32; 3]) -> Self {
        Self {
            id,
            flags: Self::ACTIVE,
            group: INVALID,
            geometry: INVALID,
            command_slot: INVALID,
            spare: [0; 3],
            box_min: [x0, y0, z0, 0.0],
            box_max: [x1, y1, z1, 0.0],
            transform: [0, 1, 2, 3].map(|column| [0, 1, 2, 3].map(|row| f32::from(row == column))),
        }
    }

    pub(super) fn is_active(&self) -> bool {
        self.flags & Self::ACTIVE != 0
    }

    pub(super) fn check(&self) -> Result<(), SceneError> {
        let mut sides = self.box_min.iter().zip(self.box_max).take(3);
        let reason = if self.id == INVALID {
            "has the id that means none"
        } else if !sides.all(|(&low, high)| low.is_finite() && high.is_finite() && low <= high) {
            "has a box that is reversed or not finite"
        } else if !self.transform.as_flattened().iter().all(|value| value.is_finite()) {
            "has a transform that is not finite"
        } else {
            return Ok(());
        };
        Err(SceneError::BadRecord { id: self.id, reason })
    }
}

/// The four state words of a [`Scene`](crate::Scene).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct SceneState {
    /// One past the highest slot in use. It may cover holes.
    pub count: u32,
    /// The slots in use.
    pub active_count: u32,
    /// 1 if the latest mutation had insertions that did not fit.
    pub overflow: u32,
    /// Always 0.
    pub reserved: u32,
}

/// A scene in a graph: a view of each field, over the whole capacity.
#[derive(Clone, Copy, Debug)]
pub struct SceneRows {
    /// The whole records.
    pub records: Rows<SceneRecord>,
    /// Each record's [`id`](SceneRecord::id).
    pub ids: Rows<u32>,
    /// Its [`flags`](SceneRecord::flags).
    pub flags: Rows<u32>,
    /// Its [`group`](SceneRecord::group).
    pub groups: Rows<u32>,
    /// Its [`geometry`](SceneRecord::geometry).
    pub geometries: Rows<u32>,
    /// Its [`command_slot`](SceneRecord::command_slot).
    pub command_slots: Rows<u32>,
    /// Its box's minimum corner, and an unused word.
    pub box_min: Rows<[f32; 4]>,
    /// Its box's maximum corner, and an unused word.
    pub box_max: Rows<[f32; 4]>,
    /// Its column-major transform.
    pub transforms: Rows<[[f32; 4]; 4]>,
    /// One past the highest slot in use.
    pub count: Param<u32>,
    /// The number of active records.
    pub active_count: Param<u32>,
    /// 1 if the latest mutation had insertions that did not fit.
    pub overflow: Param<u32>,
}

impl SceneRows {
    /// The views of any records, such as ones that the graph computes. [`Scene::import`](crate::Scene::import) calls this.
    pub fn new(graph: &mut Builder, records: Rows<SceneRecord>, state: Param<SceneState>) -> Result<Self> {
        Ok(Self {
            records,
            ids: graph.field(records, offset_of!(SceneRecord, id))?,
            flags: graph.field(records, offset_of!(SceneRecord, flags))?,
            groups: graph.field(records, offset_of!(SceneRecord, group))?,
            geometries: graph.field(records, offset_of!(SceneRecord, geometry))?,
            command_slots: graph.field(records, offset_of!(SceneRecord, command_slot))?,
            box_min: graph.field(records, offset_of!(SceneRecord, box_min))?,
            box_max: graph.field(records, offset_of!(SceneRecord, box_max))?,
            transforms: graph.field(records, offset_of!(SceneRecord, transform))?,
            count: graph.field(state.row(), offset_of!(SceneState, count))?.first(),
            active_count: graph.field(state.row(), offset_of!(SceneState, active_count))?.first(),
            overflow: graph.field(state.row(), offset_of!(SceneState, overflow))?.first(),
        })
    }
}
