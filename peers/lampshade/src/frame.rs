//! The demo's frame up to its draw, from lampshade calls and two kernels: cull, compact, and sort back to front.

use lampshade::{Compactor, KeyValueSoaSorter};

use crate::{Gpu, Result, Timing, mix};

/// The demo's camera, at (0, 0.6, -1.9) and looking at (0, 0.2, 0).
const WGSL: &str = "
@group(0) @binding(0) var<storage> points: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;
@group(0) @binding(2) var<storage> ids: array<u32>;
@group(0) @binding(3) var<storage> count: u32;

fn to_clip(id: u32) -> vec3f {
    let p = points[id].xyz - vec3f(0.0, 0.6, -1.9);
    return vec3f(-1.9463 * p.x, 2.9195 * dot(p, vec3f(0.0, 0.97855, 0.20601)), dot(p, vec3f(0.0, -0.20601, 0.97855)));
}

@compute @workgroup_size(1024)
fn cull(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&output) { return; }
    let clip = to_clip(id.x);
    output[id.x] = u32(all(abs(clip.xy) <= vec2f(clip.z)) && clip.z >= 0.1);
}

// Depths are positive, so their complements ascend from the furthest.
@compute @workgroup_size(1024)
fn depth(@builtin(global_invocation_id) id: vec3u) {
    if id.x < count { output[id.x] = ~bitcast<u32>(to_clip(ids[id.x]).z); }
}";

pub fn frame(g: &Gpu, n: u32) -> Result<(Timing, bool)> {
    let device = &g.cx.device;
    let points = g.upload(4 * n, |word| (mix(word.into()) as u32 as f32 / 2_147_483_648.0 - 1.0).to_bits());
    let (rows, mask, ids, keys, count) =
        (g.upload(n, |row| row), g.storage(n), g.storage(n), g.storage(n), g.storage(1));
    let source = wgpu::ShaderSource::Wgsl(WGSL.into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let kernel = |entry, buffers: &[&wgpu::Buffer]| {
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            cache: None,
        });
        let entry = |(binding, buffer): (u32, &&'_ wgpu::Buffer)| (binding, (*buffer).clone());
        let buffers: Vec<_> = (0..).zip(buffers).map(entry).collect();
        let entries: Vec<_> = (buffers.iter())
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding: *binding,
                resource: buffer.as_entire_binding(),
            })
            .collect();
        let layout = &pipeline.get_bind_group_layout(0);
        let group =
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        move |encoder: &mut wgpu::CommandEncoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(n.div_ceil(1024), 1, 1);
        }
    };
    let (cull, depth) = (kernel("cull", &[&points, &mask]), kernel("depth", &[&points, &keys, &ids, &count]));
    let (mut compactor, mut sorter) =
        (Compactor::from_context(&g.cx), KeyValueSoaSorter::from_context(&g.cx));
    sorter.prepare_counted_from_word(&keys, &ids, &count, 0, n)?;
    let timing = g.time(&[], |encoder| {
        cull(encoder);
        compactor.record_compact(encoder, &rows, &mask, &ids, &count, n)?;
        depth(encoder);
        sorter.record_reserved_sort_counted_from_word(encoder, &keys, &ids, &count, 0, n)
    })?;
    let (visible, mask) = (g.read(&count)?[0] as usize, g.read(&mask)?);
    let are_visible = g.read(&ids)?[..visible].iter().all(|&id| mask[id as usize] == 1);
    Ok((
        timing,
        are_visible && visible == mask.iter().sum::<u32>() as usize && g.read(&keys)?[..visible].is_sorted(),
    ))
}
