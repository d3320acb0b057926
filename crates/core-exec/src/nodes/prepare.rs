//! What must hold before a shader is linked: lazy operands are safe, nothing aliases, and the buffers are few.

use gpu_core_graph::Usage;

use crate::{
    Builder, Grid, Len, Result, Rows,
    link::Staging,
    operand::{Argument, Footprint},
    wgsl::{Interface, PortKind},
};

impl Builder {
    /// Stores the lazy operands that cannot stay lazy for a shader with these arguments.
    pub(super) fn prepare(
        &mut self,
        interface: &Interface,
        arguments: &[Argument],
        len: Len,
        in_place: bool,
        grid: Option<&Grid>,
    ) -> Result<Staging> {
        self.store_unwieldy(arguments)?;
        let mut footprints = self.shader_footprints(interface, arguments, len);
        let mut staging = Staging::default();
        staging.written.extend(footprints.iter().filter(|found| found.writes).map(|found| found.view.buffer));
        if self.protect_readers(&footprints)? {
            footprints = self.shader_footprints(interface, arguments, len);
        }
        // A lone piece binds no carry.
        let has_pieces = || match grid {
            Some(grid) => grid.pieces() > 1,
            None => {
                self.arguments_reach(arguments, 0).min(self.slice_rows.unwrap_or(u32::MAX)) < len.capacity
            }
        };
        let carries =
            interface.ports.iter().filter(|port| port.kind == PortKind::Carry && has_pieces()).count();
        let room = (self.capabilities().limits.max_storage_buffers_per_shader_stage as usize)
            .saturating_sub(2 * carries);
        while footprints.len() > room
            && self.bindings_for(&footprints) > room
            && self.store_widest(arguments)?
        {
            footprints = self.shader_footprints(interface, arguments, len);
        }
        // A count or a parameter is copied first if the shader writes its buffer, so it aliases nothing.
        footprints.retain(|footprint| !footprint.is_param);
        self.check_aliasing(&mut footprints, in_place)?;
        Ok(staging)
    }

    fn shader_footprints(&self, interface: &Interface, arguments: &[Argument], len: Len) -> Vec<Footprint> {
        let mut found = Vec::with_capacity(arguments.len());
        for (port, argument) in interface.ports.iter().zip(arguments) {
            // Atomics are bound writable even to load, and wgpu orders that like a write.
            let writes = port.writes() || port.kind == PortKind::Atomics;
            self.argument_footprints(argument, &(0..len.capacity), Some(0), writes, &mut found);
        }
        if let Some(count) = len.count {
            self.param_footprints(count, &mut found);
        }
        found
    }

    /// `rows` as one packed view that a command can read as `usage`; a copy, if they do not lie so.
    pub(super) fn command_operand<T>(
        &mut self,
        name: &str,
        rows: Rows<T>,
        usage: Usage,
        written: &Staging,
    ) -> Result<gpu_core_graph::View> {
        self.known_rows(rows)?;
        let direct = self.single_view(rows.id, 0..rows.capacity()).filter(|view| {
            (view.len == 1 || view.is_packed())
                && !written.written.contains(&view.buffer)
                && self.allows(view.buffer, usage)
        });
        if let Some(view) = direct {
            return Ok(view);
        }
        let (needed, limit) = (
            u64::from(rows.capacity()) * u64::from(rows.format.size_bytes),
            self.capabilities().limits.max_buffer_size,
        );
        self.check_limit(name, needed, limit, "bytes in one buffer", "split the work")?;
        let view =
            self.add_buffer(name, gpu_core_graph::Storage::Transient, rows.format, rows.capacity(), None)?;
        let copy = self.push_view(name.into(), view);
        self.copy_kernel(rows.erase(), copy).label(name).dispatch()?;
        Ok(view)
    }
}
