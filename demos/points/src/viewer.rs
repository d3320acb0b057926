//! The demo for a program that owns the device, the target and the encoder. Nothing here submits or waits.

use std::time::Duration;

use anyhow::Result;
use gpu_primitives::{
    Context, GpuTimes, Graph, INVALID, Overrides, PendingTimings, Plan, ReadbackRing, Reduction, Rows,
    Target, Texture, TextureInfo, Ticket, Timings, wgpu,
};

use crate::{Camera, Orbit, Point, cull_and_sort, draw, shader, strips};

/// Draws points, and marks the one that was last clicked on.
pub struct Viewer {
    /// Where the next frame is seen from.
    pub orbit: Orbit,
    gpu: Context,
    points: wgpu::Buffer,
    /// The number of the marked point. It outlives the plans, which last only until the target's size changes.
    picked: wgpu::Buffer,
    click: Option<[f32; 2]>,
    compiled: Option<Compiled>,
    results: ReadbackRing,
    frames: u64,
}

struct Parameters {
    camera: Camera,
    click: Option<[f32; 2]>,
}

struct Compiled {
    plan: Plan<Parameters>,
    info: TextureInfo,
    target: Texture,
    /// The number of visible points, and the marked one.
    result: Rows<[u32; 2]>,
}

impl Viewer {
    /// Uploads `points`.
    pub fn new(gpu: &Context, points: &[Point]) -> Result<Self> {
        Ok(Self {
            orbit: Orbit::default(),
            gpu: gpu.clone(),
            points: gpu.upload("points", points)?,
            picked: gpu.upload("picked", &[INVALID])?,
            click: None,
            compiled: None,
            results: ReadbackRing::new(gpu, "results", size_of::<[u32; 2]>() as u64)?,
            frames: 0,
        })
    }

    /// Shows other points from the same place, with none marked.
    pub fn replace_points(&mut self, points: &[Point]) -> Result<()> {
        *self = Self { orbit: self.orbit, ..Self::new(&self.gpu, points)? };
        Ok(())
    }

    /// Has the next frame mark the nearest point at `place`, which runs from 0 to 1 from the top left.
    pub fn click(&mut self, place: [f32; 2]) {
        self.click = Some(place);
    }

    /// Records a frame into `target`. It leaves nothing to read while three earlier frames are unread.
    pub fn encode(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::Texture,
    ) -> Result<Option<Pending>> {
        let info = TextureInfo::of(target);
        let compiled = match self.compiled.take() {
            Some(compiled) if compiled.info == info => compiled,
            // The context keeps the pipelines, so this is quick after the first time.
            _ => self.compile(info)?,
        };
        let Compiled { plan, target: handle, result, .. } = self.compiled.insert(compiled);

        let count = self.points.size() / size_of::<Point>() as u64;
        let camera = self.orbit.camera((target.width(), target.height()), count as u32);
        self.frames += 1;
        let overrides = Overrides::new().frame(*handle, target, self.frames);
        plan.encode_with(encoder, &Parameters { camera, click: self.click.take() }, &overrides)?;

        let Some(mut ticket) = self.results.try_acquire()? else { return Ok(None) };
        ticket.copy_range(encoder, &plan.buffer(*result)?)?;
        Ok(Some(Pending { ticket, timings: plan.take_timings(), encode_time: plan.encoding().cpu_time }))
    }

    fn compile(&self, info: TextureInfo) -> Result<Compiled> {
        let mut graph = Graph::<Parameters>::new(&self.gpu, "viewer");
        let target = graph.frame_texture("target", info)?;
        let points = graph.import::<Point>("points", &self.points)?;
        let picked = graph.import::<u32>("picked", &self.picked)?;
        let camera = graph.uniform("camera", |frame| frame.camera);

        let is_click = graph.condition("is click", |frame| frame.click.is_some());
        let place = graph.uniform("place", |frame| frame.click.unwrap_or_default());
        graph.when(is_click, |graph| {
            let depths = graph.map::<f32>(shader("pick")).label("depth at click").bind("point", points);
            let depths = depths.bind("camera", camera).bind("place", place).lazy()?;
            let covers = graph.map::<u32>("fn map(depth: f32) -> bool { return depth > 0.0; }");
            let covers = covers.bind("depth", depths).lazy()?;
            graph.scope("pick", |graph| graph.add(Reduction::argmin(depths).mask(covers).output(picked)))
        })?;

        let [_, order] = cull_and_sort(&mut graph, points, camera)?;
        draw(&mut graph, target, points, order, camera)?;
        let ring = strips(&mut graph, "mark", Target::new(target)).bind("picked", picked.first());
        ring.bind("points", points).bind("camera", camera).draw(4, 1)?;

        let visible = graph.count_of(order)?;
        let result =
            graph.map("fn map(visible: u32, picked: u32) -> vec2u { return vec2u(visible, picked); }");
        let result = result.label("result").bind("visible", visible).bind("picked", picked).lazy()?;
        let result = graph.export(result)?;

        let mut plan = graph.compile()?;
        if self.gpu.capabilities().features.contains(wgpu::Features::TIMESTAMP_QUERY) {
            plan.instrument(GpuTimes::Nodes)?;
        }
        Ok(Compiled { plan, info, target, result })
    }
}

/// What a frame will have found, once its encoder has been submitted and has run.
pub struct Pending {
    ticket: Ticket,
    timings: Option<PendingTimings>,
    encode_time: Option<Duration>,
}

/// What a frame found.
pub struct Outcome {
    /// The number of points inside the frustum.
    pub visible: u32,
    /// The marked point.
    pub picked: Option<u32>,
    /// The GPU's times, if the device has timestamps.
    pub timings: Option<Timings>,
    /// The CPU's time, except in a browser.
    pub encode_time: Option<Duration>,
}

impl Pending {
    /// Whether [`Self::read`] would finish at once.
    pub fn is_ready(&self) -> bool {
        self.ticket.is_ready() && self.timings.as_ref().is_none_or(PendingTimings::is_ready)
    }

    /// The outcome, once the frame has run.
    pub async fn read(self) -> Result<Outcome> {
        let [visible, picked] = self.ticket.read_async().await?.rows::<[u32; 2]>()?[0];
        let timings = match self.timings {
            Some(timings) => Some(timings.read_async().await?),
            None => None,
        };
        let picked = (picked != INVALID).then_some(picked);
        Ok(Outcome { visible, picked, timings, encode_time: self.encode_time })
    }
}
