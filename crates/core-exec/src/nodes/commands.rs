//! Arrays of indirect commands.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use crate::{Builder, Context, Error, Layout, Param, Result, Rows};

/// The arguments of an indirect draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Draw {
    /// The vertices of each instance.
    pub vertex_count: u32,
    /// The instances to draw.
    pub instance_count: u32,
    /// The first vertex's index.
    pub first_vertex: u32,
    /// The first instance's index. Any but 0 needs `INDIRECT_FIRST_INSTANCE`.
    pub first_instance: u32,
}

/// The arguments of an indexed indirect draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DrawIndexed {
    /// The indices of each instance.
    pub index_count: u32,
    /// The instances to draw.
    pub instance_count: u32,
    /// Where to start in the index buffer.
    pub first_index: u32,
    /// What is added to each index.
    pub base_vertex: i32,
    /// The first instance's index. Any but 0 needs `INDIRECT_FIRST_INSTANCE`.
    pub first_instance: u32,
}

/// The workgroups of an indirect dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Dispatch {
    /// The workgroups along x.
    pub x: u32,
    /// The workgroups along y.
    pub y: u32,
    /// The workgroups along z.
    pub z: u32,
}

impl Draw {
    /// One instance, from vertex 0.
    pub fn new(vertex_count: u32) -> Self {
        Self { vertex_count, instance_count: 1, ..Self::zeroed() }
    }
}

impl DrawIndexed {
    /// One instance, from index 0.
    pub fn new(index_count: u32) -> Self {
        Self { index_count, instance_count: 1, ..Self::zeroed() }
    }
}

impl Dispatch {
    /// One row of `x` workgroups.
    pub fn new(x: u32) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

/// [`Draw`], [`DrawIndexed`] or [`Dispatch`].
pub trait Command: Pod {
    /// The kind of pass that takes it.
    type Pass<'a>;

    /// Records the indirect call for the command at `offset_bytes`.
    fn record(pass: &mut Self::Pass<'_>, buffer: &wgpu::Buffer, offset_bytes: u64);
}

macro_rules! commands {
    ($($command:ident: $pass:ident::$call:ident,)*) => {$(
        impl Command for $command {
            type Pass<'a> = wgpu::$pass<'a>;

            fn record(pass: &mut Self::Pass<'_>, buffer: &wgpu::Buffer, offset_bytes: u64) {
                pass.$call(buffer, offset_bytes);
            }
        }
    )*};
}

commands! {
    Draw: RenderPass::draw_indirect,
    DrawIndexed: RenderPass::draw_indexed_indirect,
    Dispatch: ComputePass::dispatch_workgroups_indirect,
}

/// At least one indirect command, in a buffer that a graph can write and your own passes can use.
#[derive(Clone, Debug)]
pub struct CommandBuffer<C> {
    buffer: wgpu::Buffer,
    len: u32,
    command: PhantomData<C>,
}

/// Indirect draws: of [`Draw`], or of [`DrawIndexed`].
pub type DrawCommandBuffer<C = Draw> = CommandBuffer<C>;

/// Indirect dispatches.
pub type DispatchCommandBuffer = CommandBuffer<Dispatch>;

const NAME: &str = "command buffer";

impl<C: Command> CommandBuffer<C> {
    /// `len` commands: `initial`, and then zeros.
    pub fn new(context: &Context, label: &str, len: u32, initial: &[C]) -> Result<Self> {
        if initial.len() > len as usize {
            return Err(Error::invalid(
                NAME,
                label,
                format!("has room for {len} commands, but was given {}", initial.len()),
            ));
        }
        let size_bytes = u64::from(len) * size_of::<C>() as u64;
        Self::from_buffer(&context.create_buffer(label, size_bytes, bytemuck::cast_slice(initial))?, len)
    }

    /// The first `len` commands of the caller's `buffer`.
    pub fn from_buffer(buffer: &wgpu::Buffer, len: u32) -> Result<Self> {
        use wgpu::BufferUsages as U;
        let missing = (U::STORAGE | U::INDIRECT | U::COPY_SRC | U::COPY_DST) - buffer.usage();
        let reason = if len == 0 {
            "must hold at least one command".into()
        } else if !missing.is_empty() {
            format!("lacks the usage {}", crate::error::flag_names(missing.iter_names()))
        } else if buffer.size() / (size_of::<C>() as u64) < len.into() {
            format!("has {} bytes, too few for {len} commands of {}", buffer.size(), size_of::<C>())
        } else {
            return Ok(Self { buffer: buffer.clone(), len, command: PhantomData });
        };
        Err(Error::invalid(NAME, "buffer", reason))
    }

    /// The buffer.
    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    /// The number of commands.
    pub fn capacity(&self) -> u32 {
        self.len
    }

    /// Where command `slot` starts.
    pub fn offset_bytes(&self, slot: u32) -> Result<u64> {
        if slot >= self.len {
            return Err(Error::invalid(
                NAME,
                "slot",
                format!("is {slot}, but there are {} commands", self.len),
            ));
        }
        Ok(u64::from(slot) * size_of::<C>() as u64)
    }

    /// Records the indirect call for command `slot`.
    pub fn record(&self, pass: &mut C::Pass<'_>, slot: u32) -> Result<()> {
        self.offset_bytes(slot).map(|offset_bytes| C::record(pass, &self.buffer, offset_bytes))
    }

    /// Imports the commands into `graph`.
    pub fn import(&self, graph: &mut Builder, label: &str) -> Result<Commands<C>> {
        graph.transaction(|graph| {
            let buffer = graph.import::<u32>(label, &self.buffer)?;
            let records = graph.view(buffer, Layout::new(self.len))?;
            Ok(Commands {
                words: graph.slice(buffer, ..self.len.saturating_mul(size_of::<C>() as u32 / 4))?,
                records,
            })
        })
    }
}

/// A [`CommandBuffer`] in a graph. [`Builder::field`] gives any other column of `records`.
#[derive(Clone, Copy, Debug)]
pub struct Commands<C> {
    /// Every word.
    pub words: Rows<u32>,
    /// Every command.
    pub records: Rows<C>,
}

impl<C> Commands<C> {
    /// Command `slot`, for [`Render::draw_indirect`](crate::Render::draw_indirect) or [`Kernel::indirect`](crate::Kernel::indirect).
    pub fn record(&self, graph: &mut Builder, slot: u32) -> Result<Param<C>> {
        Ok(graph.slice(self.records, slot..=slot)?.first())
    }
}

macro_rules! draw_columns {
    ($($command:ident),*) => {$(
        impl Commands<$command> {
            /// The instance count of every command.
            pub fn instance_counts(&self, graph: &mut Builder) -> Result<Rows<u32>> {
                graph.field(self.records, std::mem::offset_of!($command, instance_count))
            }

            /// The instance count of command `slot`, which any `count` output can target.
            pub fn instance_count(&self, graph: &mut Builder, slot: u32) -> Result<Rows<u32>> {
                let all = self.instance_counts(graph)?;
                graph.slice(all, slot..=slot)
            }

            /// The first instance of every command.
            pub fn first_instances(&self, graph: &mut Builder) -> Result<Rows<u32>> {
                graph.field(self.records, std::mem::offset_of!($command, first_instance))
            }
        }
    )*};
}

draw_columns!(Draw, DrawIndexed);
