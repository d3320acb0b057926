//! The demo's frame from lampshade calls and three shaders: cull, compact, sort back to front, and blend.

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
}

override radius: f32;

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) offset: vec2f,
    @location(1) color: vec3f,
}

@vertex
fn place(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Corner {
    let id = ids[instance];
    let offset = vec2f(vec2u(vertex & 1u, vertex >> 1u)) * 2.0 - 1.0;
    let clip = to_clip(id);
    let corner = vec4f(clip.xy + offset * vec2f(radius / 1.5, radius), (clip.z - 0.1) / 0.99, clip.z);
    return Corner(corner, offset, unpack4x8unorm(bitcast<u32>(points[id].w)).rgb);
}

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    return vec4f(corner.color, max(1.0 - dot(corner.offset, corner.offset), 0.0));
}";

fn bind(g: &Gpu, layout: &wgpu::BindGroupLayout, buffers: &[(u32, &wgpu::Buffer)]) -> wgpu::BindGroup {
    let entries: Vec<_> = (buffers.iter())
        .map(|&(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
        .collect();
    g.cx.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

/// Records an indirect draw of the first `count` of the `n` points that `ids` names.
fn blender(
    g: &Gpu,
    module: &wgpu::ShaderModule,
    n: u32,
    [points, ids, count]: [&wgpu::Buffer; 3],
) -> impl Fn(&mut wgpu::CommandEncoder) + use<> {
    let (device, format) = (&g.cx.device, wgpu::TextureFormat::Rgba8Unorm);
    let constants = &[("radius", (11.0 / f64::from(n).sqrt()).clamp(0.003, 0.03))];
    let compilation_options = wgpu::PipelineCompilationOptions { constants, ..Default::default() };
    let target = wgpu::ColorTargetState { blend: Some(wgpu::BlendState::ALPHA_BLENDING), ..format.into() };
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: compilation_options.clone(),
            buffers: &[],
        },
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            ..Default::default()
        },
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options,
            targets: &[Some(target)],
        }),
        multiview_mask: None,
        cache: None,
    });
    let picture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 960, height: 640, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
    });
    let view = picture.create_view(&Default::default());
    let group = bind(g, &pipeline.get_bind_group_layout(0), &[(0, points), (2, ids)]);
    let (arguments, count) =
        (g.buffer(4, wgpu::BufferUsages::INDIRECT | wgpu::BufferUsages::COPY_DST), count.clone());
    g.cx.queue.write_buffer(&arguments, 0, &4u32.to_le_bytes());
    move |encoder| {
        encoder.copy_buffer_to_buffer(&count, 0, &arguments, 4, 4);
        let ops = wgpu::Operations::default();
        let attachment =
            wgpu::RenderPassColorAttachment { view: &view, depth_slice: None, resolve_target: None, ops };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(attachment)],
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw_indirect(&arguments, 0);
    }
}

pub fn frame(g: &Gpu, n: u32, draws: bool) -> Result<(Timing, bool)> {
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
        let buffers: Vec<_> = (0..).zip(buffers.iter().copied()).collect();
        let group = bind(g, &pipeline.get_bind_group_layout(0), &buffers);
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
    let blend = blender(g, module, n, [&points, &ids, &count]);
    let timing = g.time(&[], |encoder| {
        cull(encoder);
        compactor.record_compact(encoder, &rows, &mask, &ids, &count, n)?;
        depth(encoder);
        let sorted = sorter.record_reserved_sort_counted_from_word(encoder, &keys, &ids, &count, 0, n);
        if draws {
            blend(encoder);
        }
        sorted
    })?;
    let (visible, mask) = (g.read(&count)?[0] as usize, g.read(&mask)?);
    let are_visible = g.read(&ids)?[..visible].iter().all(|&id| mask[id as usize] == 1);
    Ok((
        timing,
        are_visible && visible == mask.iter().sum::<u32>() as usize && g.read(&keys)?[..visible].is_sorted(),
    ))
}
