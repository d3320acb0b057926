//! One frame of a particle system whose rows and count stay on the GPU.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use gpu_primitives_scene::*;

/// A particle.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Particle {
    pub position: [f32; 2],
    pub velocity: [f32; 2],
    pub id: u32,
    pub last_frame: u32,
}

/// What is fixed when the graph is built.
#[derive(Clone, Copy)]
pub struct Settings {
    /// While this many are alive, none is emitted.
    pub capacity: u32,
    /// The particles emitted in a frame.
    pub rate: u32,
    /// The most frames that one lives.
    pub lifetime: u32,
    pub substeps: u32,
    /// How near two must be to push each other.
    pub radius: f32,
    /// How hard they do.
    pub push: f32,
}

impl Settings {
    pub fn time_step(&self) -> f32 {
        1.0 / (60.0 * self.substeps as f32)
    }
}

fn step<'a, T: Row>(graph: &'a mut Builder, entry: &'a str) -> Map<'a, T> {
    graph.map(Shader::bundled("showcase/particle_steps.wgsl")).label(entry).entry(entry)
}

/// Declares deaths, births and motion, and returns the live particles. Each encoding is given its frame number.
pub fn declare(graph: &mut Graph<u32>, settings: Settings) -> Result<Rows<Particle>> {
    let Settings { capacity, rate, lifetime, substeps, radius, push } = settings;
    let frame = graph.uniform("frame", |frame| *frame);
    let (state, count) =
        (graph.persistent::<Particle>("particles", capacity)?, graph.persistent::<u32>("count", 1)?);
    let state = state.with_count(count.first());

    let is_alive = step(graph, "is_alive").bind("own", state).bind("frame", frame).lazy()?;
    let survivors = graph.add(Compaction::new(state, is_alive))?;
    let born = step(graph, "emit")
        .bind("frame", frame)
        .bind("rate", rate)
        .bind("lifetime", lifetime)
        .over(rate)
        .lazy()?;
    let all = graph.literal(1);
    let all = graph.constant(all, rate)?;
    let living = graph.add(Compaction::new(born, all).append_to(survivors.rows))?;

    let (mut particles, grid) =
        (living.rows, SpatialGrid::new([radius.recip() as u32; 2], [0.0; 2], [1.0; 2]));
    graph.repeat("substep", substeps, |graph, _| {
        let positions = graph.field(particles, std::mem::offset_of!(Particle, position))?;
        let index = graph.add(GridIndex::new(positions, grid))?;
        particles = (step(graph, "advance").bind("own", particles).bind("others", particles))
            .bind("grid", index.grid)
            .bind("offsets", index.offsets)
            .bind("ids", index.ids.rows)
            .bind("radius", radius)
            .bind("push", push)
            .bind("time_step", settings.time_step())
            .store()?;
        Ok(())
    })?;
    graph.copy(particles, state.without_count())?;
    graph.copy(living.count.row(), count)?;
    Ok(state)
}

/// Draws as many particles as there are.
pub fn draw(graph: &mut Builder, particles: Rows<Particle>, radius: f32) -> Result<Texture> {
    let picture =
        graph.transient_texture("picture", TextureInfo::new_2d(720, 720, wgpu::TextureFormat::Rgba8Unorm))?;
    let render = graph
        .render(Shader::bundled("showcase/particle_draw.wgsl"))
        .target(Target::new(picture).clear(wgpu::Color::BLACK));
    render.bind("particles", particles).bind("radius", radius).draw(6, particles)?;
    Ok(graph.export_texture(picture)?)
}
