//! Drawing picks, and reading them.

use anyhow::Result;
use gpu_primitives_scene::*;
use gpu_testkit::bench::{Bench, Outcome};

use super::{bytes, measure_stream, percent, reference};

/// Covers the target with a pick for each block of pixels.
const BLOCKS: &str = "
    struct Out { @location(0) color: vec4f, @location(1) pick: vec2i }
    @vertex fn place(@builtin(vertex_index) k: u32) -> @builtin(position) vec4f {
        return vec4f(f32(k & 1u) * 4.0 - 1.0, f32(k >> 1u) * 4.0 - 1.0, 0.5, 1.0);
    }
    @fragment fn shade(@builtin(position) at: vec4f) -> Out { return Out(fract(at / 256.0), vec2i(at.xy) / 8); }";

/// Draws a square of about `n` pixels, and picks the last. The bare work is the draw alone.
pub fn target(bench: &Bench, n: u32) -> Result<Outcome> {
    let side = n.isqrt();
    let drawn = || {
        let mut graph = bench.graph();
        let target = graph.add(IndexPickingTarget::new(side, side))?;
        target.attach(graph.render(BLOCKS), wgpu::Color::BLACK).draw(3, 1)?;
        graph.export_texture(target.color)?;
        anyhow::Ok((graph, target))
    };
    let (mut other, target) = drawn()?;
    other.export_texture(target.indices)?;
    bench.bare(other)?;

    let (mut graph, target) = drawn()?;
    let (last, block) = (graph.literal(side - 1), (side as i32 - 1) / 8);
    let pick = graph.add(PixelPick::new(target, last, last))?;
    bench.measure_rows(graph, pick.row(), || vec![Pick { object: block, batch: block }])
}

/// All of a square of about `n` pixels, three quarters of them covered. The picture is drawn beforehand.
pub fn region(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut graph, side) = (bench.graph(), n.isqrt());
    let blank = 100 - percent(bench, 75);
    let pixel = |at: u32| {
        if at / 8 % 100 * blank % 100 < blank {
            Pick::BACKGROUND
        } else {
            Pick { object: (at / 8) as i32, batch: 0 }
        }
    };
    let pixels = bench.keep("pixels", || (0..side * side).map(pixel).collect::<Vec<_>>());
    let mut target = graph.add(IndexPickingTarget::new(side, side))?;
    let descriptor =
        graph.texture_info(target.indices)?.descriptor("picks", wgpu::TextureUsages::TEXTURE_BINDING);
    let (limit, device, queue) =
        (graph.capabilities().limits.max_buffer_size, bench.gpu.device(), bench.gpu.queue());
    graph.check_limit("pixels", bytes(&pixels), limit, "bytes in one upload", "use fewer")?;
    let texture = bench.keep("texture", || {
        let texels = bytemuck::cast_slice(&pixels);
        wgpu::util::DeviceExt::create_texture_with_data(
            device,
            queue,
            &descriptor,
            Default::default(),
            texels,
        )
    });
    target.indices = graph.import_texture("picks", &texture)?;
    let pick = RegionPick::new(target, graph.literal([0, 0, side, side]), n);
    let picks = graph.add(pick)?;
    let expected = || reference::pick_region(&pixels, side, [0, 0, side, side]);
    measure_stream(bench, graph, bytes(&pixels), picks.rows, expected)
}
