//! Turning steps into passes and commands.

use gpu_core_graph::{Decider, NodeId, NodeKind, View};

use super::{Plan, Values, barriers::Lead, bound::Bound, steps::Step};
use crate::{
    ConditionOutcome, Encoding, GpuTimes, Instruments, PendingTimings,
    capabilities::MAX_IMMEDIATE_WORDS,
    link::{Linked, Pipeline},
    nodes::{Attachments, DrawWork, Recorder, Size, Work},
    observe::{Stopwatch, Timer},
};

/// One encoding whose checks have passed. It is not generic, so it is compiled once, with this crate.
pub(super) struct Recording<'a> {
    scene: Scene<'a>,
    instruments: Instruments,
    encoder: &'a mut wgpu::CommandEncoder,
    encoding: &'a mut Encoding,
    pass: Option<OpenPass<'a>>,
    /// The timer and the nodes stamped so far, if each is timed.
    stamped: Option<(&'a Timer, Vec<NodeId>)>,
}

/// What the steps refer to.
struct Scene<'a> {
    memory: &'a super::Memory,
    bound: &'a Bound,
    values: Values<'a>,
}

struct OpenPass<'a> {
    pass: wgpu::ComputePass<'static>,
    nodes: usize,
    /// The pipeline and immediates that it already has.
    current: Option<(&'a wgpu::ComputePipeline, &'a Linked)>,
    debug_groups: Vec<&'a str>,
}

impl<'a> Recording<'a> {
    /// Records the steps that `encoding` covers, and fills it in.
    pub fn run<P>(
        plan: &'a Plan<P>,
        encoder: &'a mut wgpu::CommandEncoder,
        encoding: &'a mut Encoding,
    ) -> Option<PendingTimings> {
        let values = Values { frozen: &plan.frozen, uniforms: plan.latest.as_deref().unwrap_or_default() };
        let scene = Scene { memory: &plan.memory, bound: &plan.bound[0], values };
        let steps = &plan.steps.steps[encoding.nodes.clone()];
        Self { scene, instruments: plan.instruments, encoder, encoding, pass: None, stamped: None }
            .steps(steps, plan.timer.as_ref())
    }

    fn steps(mut self, steps: &'a [Step], timer: Option<&'a Timer>) -> Option<PendingTimings> {
        let timing = timer.and_then(|timer| Some((timer, timer.ticket()?)));
        if let Some((timer, _)) = timing {
            timer.start(self.encoder);
            self.stamped = (self.instruments.gpu_times == GpuTimes::Nodes).then(|| (timer, Vec::new()));
        }
        let is_bare =
            !self.instruments.debug_groups && !self.instruments.node_cpu_times && self.stamped.is_none();
        for step in steps {
            let runs = !step.is_conditional || self.decide(step);
            if let Some(lead) = &step.lead {
                self.lead_wave(lead);
            }
            if let (true, Some([x, y, z]), Some(open)) = (is_bare, step.follows_with, &mut self.pass) {
                open.nodes += 1;
                self.scene.set_groups(&mut open.pass, step);
                open.pass.dispatch_workgroups(x, y, z);
            } else if runs {
                let stopwatch = Stopwatch::start_if(self.instruments.node_cpu_times);
                self.step(step);
                self.encoding.node_cpu_times.extend(stopwatch.elapsed().map(|time| (step.node, time)));
            }
        }
        self.end_pass();
        let (timer, ticket) = timing?;
        if self.stamped.is_none() {
            timer.stamp(self.encoder, 1);
        }
        timer.finish(
            self.encoder,
            ticket,
            &self.scene.values.frozen.schedule,
            self.stamped.map(|(_, nodes)| nodes),
        )
    }

    /// Whether to record a conditional step.
    fn decide(&mut self, step: &Step) -> bool {
        let values = &self.scene.values;
        let outcome = match values.frozen.work[step.node.index()] {
            _ if !values.allow(step.node) => ConditionOutcome::Skipped,
            Work::Dispatch(_, Size::Indirect(_)) => ConditionOutcome::LeftToGpu,
            _ => ConditionOutcome::Executed,
        };
        self.encoding.conditions.push((step.node, outcome));
        self.encoding.skipped_nodes += usize::from(outcome == ConditionOutcome::Skipped);
        outcome != ConditionOutcome::Skipped
    }

    fn lead_wave(&mut self, lead: &Lead) {
        match (lead, &mut self.pass) {
            (_, None) => {}
            (Lead::NewPass, _) => self.end_pass(),
            (Lead::MakeReadable(places), Some(open)) => {
                let buffers = places.iter().filter_map(|&place| self.scene.at(place));
                let readable = buffers.map(|buffer| wgpu::BufferTransition {
                    buffer,
                    state: wgpu::BufferUses::STORAGE_READ_ONLY,
                });
                open.pass.transition_resources(readable, std::iter::empty());
            }
        }
    }

    fn step(&mut self, step: &'a Step) {
        let frozen = self.scene.values.frozen;
        let work = &frozen.work[step.node.index()];
        match (work, step.kind) {
            (Work::Mark, _) => return,
            (_, NodeKind::Compute) => return self.compute(step, work),
            _ => self.end_pass(),
        }
        let (scene, label) = (&self.scene, &*frozen.node(step.node).label);
        // wgpu splits an encoder into several command buffers at each pass, and Mesa 22 crashes on a
        // debug group that spans two. So groups stay inside passes.
        if let Some(attachments) = work.attachments().filter(|_| step.kind == NodeKind::Render) {
            let mut pass = scene.render_pass(self.encoder, label, attachments);
            let groups = label.split('/').filter(|_| self.instruments.debug_groups);
            groups.clone().for_each(|group| pass.push_debug_group(group));
            match (work, scene.recorder(step)) {
                (Work::Draw(draw), _) => scene.draw(&mut pass, step, draw),
                (_, Some(Recorder::Render(record))) => record(&mut pass, &scene.values),
                _ => {}
            }
            groups.for_each(|_| pass.pop_debug_group());
        } else if let Some(Recorder::Copy(record)) = scene.recorder(step) {
            if self.instruments.debug_groups {
                self.encoder.insert_debug_marker(label);
            }
            record(self.encoder, &scene.values);
        }
        if let Some((timer, nodes)) = &mut self.stamped {
            nodes.push(step.node);
            timer.stamp(self.encoder, nodes.len());
        }
    }

    fn compute(&mut self, step: &'a Step, work: &'a Work) {
        let frozen = self.scene.values.frozen;
        let stamp = self.stamped.as_mut().map(|(timer, nodes)| {
            nodes.push(step.node);
            (*timer, nodes.len())
        });
        let ending_stamp = stamp.filter(|(timer, _)| !timer.can_stamp_in_pass());
        let is_alone = ending_stamp.is_some() || !self.instruments.share_passes;
        let open = self.pass.get_or_insert_with(|| {
            let pass = self.encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: Some(if is_alone { &frozen.node(step.node).label } else { &frozen.label }),
                timestamp_writes: ending_stamp.map(|(timer, stamp)| timer.at_end_of_pass(stamp)),
            });
            OpenPass { pass: pass.forget_lifetime(), nodes: 0, current: None, debug_groups: Vec::new() }
        });
        open.nodes += 1;
        if self.instruments.debug_groups {
            open.enter(frozen.node(step.node).label.split('/'));
        }
        self.scene.dispatch(open, step, work);
        if let (Some((timer, stamp)), None) = (stamp, ending_stamp) {
            let (set, index) = timer.query(stamp);
            open.pass.write_timestamp(set, index);
        }
        if is_alone {
            self.end_pass();
        }
    }

    fn end_pass(&mut self) {
        if let Some(mut open) = self.pass.take() {
            open.enter(std::iter::empty());
            self.encoding.compute_passes += 1;
            self.encoding.shared_passes += usize::from(open.nodes > 1);
        }
    }
}

impl<'a> OpenPass<'a> {
    /// Closes and opens debug groups, until those that are open are `path`.
    fn enter(&mut self, path: impl Iterator<Item = &'a str> + Clone) {
        let shared =
            self.debug_groups.iter().zip(path.clone()).take_while(|(open, wanted)| **open == *wanted).count();
        self.debug_groups.drain(shared..).for_each(|_| self.pass.pop_debug_group());
        for group in path.skip(shared) {
            self.pass.push_debug_group(group);
            self.debug_groups.push(group);
        }
    }
}

impl Values<'_> {
    /// Whether the CPU conditions of `node` hold.
    pub(super) fn allow(&self, node: NodeId) -> bool {
        let mut conditions =
            self.frozen.node(node).conditions.iter().filter(|condition| condition.decider == Decider::Cpu);
        conditions.all(|condition| {
            let words = self.words(&self.frozen.operands[condition.value as usize]);
            words.and_then(<[u32]>::first).is_some_and(|&value| value > condition.above)
        })
    }
}

impl<'a> Scene<'a> {
    fn recorder(&self, step: &Step) -> Option<&Recorder> {
        self.bound.recorders.get(&step.node.index())
    }

    fn at(&self, place: super::memory::Place) -> Option<&wgpu::Buffer> {
        self.memory.at(place, &self.bound.selection.imports, self.bound.selection.is_odd)?.buffer()
    }

    fn buffer(&self, view: View) -> Option<&wgpu::Buffer> {
        self.at(self.memory.place(view.buffer)?)
    }

    fn with_immediates(&self, linked: &Linked, set: impl FnOnce(&[u8])) {
        if let Some(block) = &linked.immediates {
            let mut words = [0; MAX_IMMEDIATE_WORDS];
            block.fill(self.values.uniforms, &mut words);
            set(bytemuck::cast_slice(&words[..block.words.len()]));
        }
    }

    fn set_groups(&self, pass: &mut wgpu::ComputePass, step: &Step) {
        for (group, &recipe) in (0..).zip(&step.groups) {
            pass.set_bind_group(group, &self.bound.groups[recipe], &[]);
        }
    }

    fn dispatch(&self, open: &mut OpenPass<'a>, step: &'a Step, work: &'a Work) {
        let OpenPass { pass, current, .. } = open;
        let (Work::Dispatch(linked, size), Some(Pipeline::Compute(pipeline))) = (work, &step.pipeline) else {
            if let Some(Recorder::Compute(record)) = self.recorder(step) {
                record(pass, &self.values);
            }
            *current = None;
            return;
        };
        let same_pipeline = current.replace((pipeline, linked)).filter(|(current, _)| *current == pipeline);
        if same_pipeline.is_none() {
            pass.set_pipeline(pipeline);
        }
        self.set_groups(pass, step);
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
