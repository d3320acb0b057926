//! A linked shader, and its pipeline once some plan needs it.

use std::sync::OnceLock;

use super::{Linkage, emit::entry_name};
use crate::{Context, Error, Result, wgsl::Entry};

pub(crate) struct Program {
    pub linkage: Linkage,
    compiled: OnceLock<Compiled>,
}

pub(crate) struct Compiled {
    pub layouts: Vec<wgpu::BindGroupLayout>,
    pub pipeline: Pipeline,
}

#[derive(Clone)]
pub(crate) enum Pipeline {
    Compute(wgpu::ComputePipeline),
    Render(wgpu::RenderPipeline),
}

/// Compiles `programs` side by side, since a driver takes up to a second for one.
///
/// Each comes with the label of its first node. One that fails is left for [`Program::compile`] to report.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn compile_all<'a>(context: &Context, programs: impl Iterator<Item = (&'a Program, &'a str)>) {
    use std::{sync::Mutex, thread};

    let mut seen = rustc_hash::FxHashSet::default();
    let mut pending: Vec<_> = programs
        .filter(|&(program, _)| program.compiled.get().is_none() && seen.insert(std::ptr::from_ref(program)))
        .collect();
    if pending.len() < 2 {
        return;
    }
    // The longest go first.
    pending.sort_by_key(|(program, _)| program.linkage.main.interface.text.len());
    let threads = thread::available_parallelism().map_or(1, usize::from).min(pending.len());
    let pending = Mutex::new(pending);
    let next = || crate::context::lock(&pending).pop();
    let work = || std::iter::from_fn(next).for_each(|(program, label)| drop(program.compile(context, label)));
    thread::scope(|scope| {
        for _ in 1..threads {
            // Shader compilers recurse deeply. If no thread can be had, this one does the work.
            let helper = thread::Builder::new().name("shader compiler".into()).stack_size(8 << 20);
            drop(helper.spawn_scoped(scope, work));
        }
        work();
    });
}

/// A browser compiles in the background by itself.
#[cfg(target_arch = "wasm32")]
pub(crate) fn compile_all<'a>(_: &Context, _: impl Iterator<Item = (&'a Program, &'a str)>) {}

impl Program {
    pub fn new(linkage: Linkage) -> Self {
        Self { linkage, compiled: OnceLock::new() }
    }

    pub fn source(&self) -> String {
        self.linkage.emit()
    }

    /// `label` is that of the first node to need it.
    pub fn compile(&self, context: &Context, label: &str) -> Result<&Compiled> {
        if let Some(compiled) = self.compiled.get() {
            return Ok(compiled);
        }
        let compiled = context.catching(label, || self.create(context, label))?;
        let compiled = compiled.ok_or_else(|| Error::invalid(label, "its shader", "has no entry point"))?;
        Ok(self.compiled.get_or_init(|| compiled))
    }

    fn create(&self, context: &Context, label: &str) -> Option<Compiled> {
        let (device, linkage, label) = (context.device(), &self.linkage, Some(label));
        let mut source = self.source();
        if device.adapter_info().backend == wgpu::Backend::BrowserWebGpu {
            source = crate::wgsl::for_browser(&source, context.capabilities());
        }
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label,
            source: wgpu::ShaderSource::Wgsl(source.as_str().into()),
        });

        let groups = linkage.layout.iter().map(|(group, _)| group + 1).max().unwrap_or(0);
        let layouts: Vec<_> = (0..groups)
            .map(|group| {
                let entries: Vec<_> =
                    linkage.layout.iter().filter(|(own, _)| *own == group).map(|(_, entry)| *entry).collect();
                device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries })
            })
            .collect();
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &layouts.iter().map(Some).collect::<Vec<_>>(),
            immediate_size: if linkage.constants_binding.is_some() { 0 } else { 4 * linkage.constant_words },
        });

        let interface = &linkage.main.interface;
        let compilation_options = wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: interface.zeroes_workgroup_memory,
            ..Default::default()
        };
        let pipeline = match (&interface.entry, &linkage.render) {
            (Entry::Compute(entry), _) => {
                Pipeline::Compute(device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label,
                    layout: Some(&layout),
                    module,
                    entry_point: Some(&entry_name(&source, entry)),
                    compilation_options,
                    cache: None,
                }))
            }
            (Entry::Render { vertex, fragment }, Some(state)) => {
                let (vertex, fragment) =
                    (&entry_name(&source, vertex), fragment.as_ref().map(|entry| entry_name(&source, entry)));
                Pipeline::Render(device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                    label,
                    layout: Some(&layout),
                    vertex: wgpu::VertexState {
                        module,
                        entry_point: Some(vertex),
                        compilation_options,
                        buffers: &[],
                    },
                    fragment: fragment.as_ref().map(|entry| wgpu::FragmentState {
                        module,
                        entry_point: Some(entry),
                        compilation_options: Default::default(),
                        targets: &state.colors,
                    }),
                    primitive: state.primitive,
                    depth_stencil: state.depth.clone(),
                    multisample: wgpu::MultisampleState { count: state.samples, ..Default::default() },
                    multiview_mask: None,
                    cache: None,
                }))
            }
            _ => return None,
        };
        Some(Compiled { layouts, pipeline })
    }
}
