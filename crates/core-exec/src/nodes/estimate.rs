//! Work estimates, derived from what a node covers and touches.

use gpu_core_graph::{Cost, Node, NodeId, Region};

use super::Size;
use crate::{Builder, Result, link::Piece, wgsl::Interface};

impl Builder {
    /// One command that touches all that `node` uses.
    pub(super) fn command_cost(&self, node: &Node, invocations: u64) -> Cost {
        Cost { invocations, ..self.traffic(node, u64::from) }
    }

    pub(super) fn dispatch_cost(
        &self,
        node: &Node,
        interface: &Interface,
        piece: &Piece,
        size: Size<3>,
    ) -> Cost {
        let workgroups = match size {
            Size::Direct(groups) => groups.into_iter().map(u64::from).fold(1, u64::saturating_mul),
            // Only the GPU knows the size, so the longest operand stands in for it.
            Size::Indirect(_) => {
                let rows = node
                    .uses
                    .iter()
                    .map(|used| if let Region::Buffer(view) = used.region { view.len } else { 0 });
                return self.command_cost(node, rows.max().unwrap_or(0).into());
            }
        };
        if interface.tile_rows().is_none() {
            let threads = interface.threads;
            return Cost { workgroups, ..self.command_cost(node, workgroups.saturating_mul(threads.into())) };
        }
        // Every piece binds all of a table, but together they touch it about once.
        let (rows, total) = (piece.rows.len() as u64, u64::from(piece.total.capacity));
        let touched = |len: u32| match total {
            0 => len.into(),
            _ => (u64::from(len) * rows).div_ceil(total).max(rows).min(len.into()),
        };
        Cost { workgroups, invocations: rows, ..self.traffic(node, touched) }
    }

    fn traffic(&self, node: &Node, touched_rows: impl Fn(u32) -> u64) -> Cost {
        let of_uses = node.uses.iter().map(|used| {
            let bytes = match &used.region {
                Region::Buffer(view) => touched_rows(view.len) * u64::from(view.format.size_bytes),
                Region::Texture(view) => self.backings[view.texture.index()]
                    .texture
                    .map_or(0, |info| info.subresource_bytes(view.mips.clone(), view.layers.len() as u32)),
            };
            let bytes_if = |applies: bool| if applies { bytes } else { 0 };
            Cost {
                bytes_read: bytes_if(used.usage.reads()),
                bytes_written: bytes_if(used.usage.writes()),
                ..Cost::default()
            }
        });
        Cost { commands: 1, ..of_uses.sum() }
    }

    /// Lets `change` correct the total of a kernel's pieces, and shares each new figure out by their rows.
    pub(super) fn revise_costs(&mut self, pieces: &[NodeId], change: impl FnOnce(&mut Cost)) -> Result<()> {
        let derived: Vec<_> =
            pieces.iter().map(|id| self.core.nodes()[id.index()].cost.unwrap_or_default()).collect();
        let total: Cost = derived.iter().copied().sum();
        let mut revised = total;
        change(&mut revised);
        let kept = total.zip_with(revised, |old, new| (old == new).into());
        for (&id, own) in pieces.iter().zip(derived) {
            let (share, whole) = match total.invocations {
                0 => (1, pieces.len() as u128),
                all => (own.invocations.into(), all.into()),
            };
            let shared = revised.zip_with(kept, |new, kept| {
                if kept == 1 { 0 } else { (u128::from(new) * share).div_ceil(whole) as u64 }
            });
            self.core.set_cost(id, shared + own.zip_with(kept, u64::saturating_mul))?;
        }
        Ok(())
    }
}
