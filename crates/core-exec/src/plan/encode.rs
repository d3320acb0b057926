//! Recording a plan into the caller's encoder.

use gpu_core_graph::{NodeKind, View};

use super::{Overrides, Plan, Values, bound::Bound, steps::Step};
use crate::{
    Result,
    capabilities::MAX_IMMEDIATE_WORDS,
    link::{Linked, Pipeline},
    nodes::{Attachments, DrawWork, Recorder, Size, Work},
};

impl<P> Plan<P> {
    /// Records the graph into `encoder`, for the caller to submit.
    ///
    /// Every check runs before the first command is recorded. Several encodings may share a
    /// submission, and each sees its own `parameters`. With bindings that it has seen lately, it
    /// creates no GPU objects.
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, parameters: &P) -> Result<()> {
        self.encode_with(encoder, parameters, &Overrides::new())
    }

    /// [`Self::encode`], with other bindings for some imports in this encoding alone.
    pub fn encode_with(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        parameters: &P,
        overrides: &Overrides,
    ) -> Result<()> {
        let uniforms = self.uniforms.evaluate(parameters);
        self.frozen.count_limits.iter().try_for_each(|limit| limit.check(uniforms[limit.word as usize]))?;
        self.bind(overrides, self.memory.has_twins && self.latest.is_some() && !self.is_odd())?;

        self.constants.stage(encoder, &uniforms);
        Recording {
            plan: self,
            bound: &self.bound[0],
            values: Values { frozen: &self.frozen, uniforms: &uniforms },
        }
        .record(encoder, &self.steps.steps);
        self.latest = Some(uniforms);
        Ok(())
    }

    /// Encodes into a new encoder and submits that, for programs with nothing else to record.
    pub fn submit(&mut self, parameters: &P) -> Result<()> {
        self.submit_with(parameters, &Overrides::new())
    }

    /// [`Self::submit`], with other bindings for some imports.
    pub fn submit_with(&mut self, parameters: &P, overrides: &Overrides) -> Result<()> {
        let (context, label) = (self.context().clone(), self.frozen.label.clone());
        let mut encoder =
            context.device().create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some(&label) });
        self.encode_with(&mut encoder, parameters, overrides)?;
        context.catching(&label, || drop(context.queue().submit([encoder.finish()])))
    }

    /// Whether the ping-pong buffers had traded places in the latest encoding.
    pub(super) fn is_odd(&self) -> bool {
        self.bound.first().is_some_and(|bound| bound.selection.is_odd)
    }
}

/// One encoding whose checks have passed.
struct Recording<'a, P> {
    plan: &'a Plan<P>,
    bound: &'a Bound,
    values: Values<'a>,
}

impl<P> Recording<'_, P> {
    fn record(&self, encoder: &mut wgpu::CommandEncoder, steps: &[Step]) {
        let nodes = self.plan.schedule().graph().nodes();
        let is_compute = |step: &Step| nodes[step.node.index()].kind == NodeKind::Compute;
        for run in steps.chunk_by(|a, b| is_compute(a) && is_compute(b)) {
            let (step, label) = (&run[0], &*nodes[run[0].node.index()].label);
            match (self.work(step), self.recorder(step)) {
                (Work::Draw(draw), _) => {
                    self.draw(&mut self.render_pass(encoder, label, &draw.attachments), step, draw)
                }
                (Work::Raw(_, attachments), Some(Recorder::Render(record))) => {
                    record(&mut self.render_pass(encoder, label, attachments), &self.values)
                }
                (_, Some(Recorder::Copy(record))) => record(encoder, &self.values),
                _ => self.compute_pass(encoder, run),
            }
        }
    }

    fn work(&self, step: &Step) -> &Work {
        &self.plan.frozen.work[step.node.index()]
    }

    fn recorder(&self, step: &Step) -> Option<&Recorder> {
        self.bound.recorders.get(&step.node.index())
    }

    fn buffer(&self, view: View) -> Option<&wgpu::Buffer> {
        let (memory, selection) = (&self.plan.memory, &self.bound.selection);
        memory.at(memory.place(view.buffer)?, &selection.imports, selection.is_odd)?.buffer()
    }

    fn with_immediates(&self, linked: &Linked, set: impl FnOnce(&[u8])) {
        match &linked.immediates {
            Some(block) if block.patches.is_empty() => set(bytemuck::cast_slice(&block.words)),
            Some(block) => {
                let mut words = [0; MAX_IMMEDIATE_WORDS];
                block.fill(self.values.uniforms, &mut words);
                set(bytemuck::cast_slice(&words[..block.words.len()]));
            }
            None => {}
        }
    }

    fn compute_pass(&self, encoder: &mut wgpu::CommandEncoder, steps: &[Step]) {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some(&self.plan.frozen.label),
            timestamp_writes: None,
        });
        // The pipeline and immediates that the pass already has.
        let mut current = None::<(&wgpu::ComputePipeline, &Linked)>;
        for step in steps {
            let (Work::Dispatch(linked, size), Some(Pipeline::Compute(pipeline))) =
                (self.work(step), &step.pipeline)
            else {
                if let Some(Recorder::Compute(record)) = self.recorder(step) {
                    record(&mut pass, &self.values);
                }
                current = None;
                continue;
            };
            let same_pipeline =
                current.replace((pipeline, linked)).filter(|(current, _)| *current == pipeline);
            if same_pipeline.is_none() {
                pass.set_pipeline(pipeline);
            }
            for (group, &recipe) in (0..).zip(&step.groups) {
                pass.set_bind_group(group, &self.bound.groups[recipe], &[]);
            }
            if same_pipeline.is_none_or(|(_, current)| current.immediates != linked.immediates) {
                self.with_immediates(linked, |bytes| pass.set_immediates(0, bytes));
            }
            match *size {
                Size::Direct([x, y, z]) => pass.dispatch_workgroups(x, y, z),
                Size::Indirect(view) => self
                    .buffer(view)
                    .into_iter()
                    .for_each(|buffer| pass.dispatch_workgroups_indirect(buffer, view.offset_bytes)),
            }
        }
    }

    fn render_pass<'e>(
        &self,
        encoder: &'e mut wgpu::CommandEncoder,
        label: &str,
        attachments: &Attachments,
    ) -> wgpu::RenderPass<'e> {
        fn operations<V>(clear: Option<V>) -> wgpu::Operations<V> {
            wgpu::Operations {
                load: clear.map_or(wgpu::LoadOp::Load, wgpu::LoadOp::Clear),
                store: wgpu::StoreOp::Store,
            }
        }
        let view = |texture: crate::Texture| &self.bound.attachments[&texture.index];
        let colors = attachments.colors.iter().map(|target| {
            let (view, resolve_target) = (view(target.texture), target.resolve.map(view));
            Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target,
                ops: operations(target.clear),
            })
        });
        let depth_stencil_attachment = attachments.depth.map(|depth| {
            let (view, format) = (view(depth.texture), view(depth.texture).texture().format());
            let depth_ops = format.has_depth_aspect().then(|| operations(depth.clear));
            let stencil_ops = format.has_stencil_aspect().then(|| operations(depth.clear.map(|_| 0)));
            wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops }
        });
        let color_attachments = &colors.collect::<smallvec::SmallVec<[_; 4]>>();
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some(label),
            color_attachments,
            depth_stencil_attachment,
            ..Default::default()
        })
    }

    fn draw(&self, pass: &mut wgpu::RenderPass, step: &Step, draw: &DrawWork) {
        if let Some(Pipeline::Render(pipeline)) = &step.pipeline {
            pass.set_pipeline(pipeline);
        }
        for (group, &recipe) in (0..).zip(&step.groups) {
            pass.set_bind_group(group, &self.bound.groups[recipe], &[]);
        }
        self.with_immediates(&draw.linked, |bytes| pass.set_immediates(0, bytes));
        let indices = draw.indices.and_then(|view| Some(self.buffer(view)?.slice(view.extent())));
        if let Some(indices) = indices {
            pass.set_index_buffer(indices, wgpu::IndexFormat::Uint32);
        }
        match (draw.size, indices.is_some()) {
            (Size::Direct([vertices, instances]), false) => pass.draw(0..vertices, 0..instances),
            (Size::Direct([indices, instances]), true) => pass.draw_indexed(0..indices, 0, 0..instances),
            (Size::Indirect(view), is_indexed) => match self.buffer(view) {
                Some(buffer) if is_indexed => pass.draw_indexed_indirect(buffer, view.offset_bytes),
                Some(buffer) => pass.draw_indirect(buffer, view.offset_bytes),
                None => {}
            },
        }
    }
}
