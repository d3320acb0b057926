//! A field of balls that come and go, and the frame that draws and picks them.

use anyhow::Result;
use glam::{Mat4, Vec3};
use gpu_primitives_scene::*;
use gpu_testkit::random_word;

/// The picture's width and height.
pub const SIZE: [u32; 2] = [960, 540];

const DRAW: &str = concat!(
    include_str!("../../../shaders/showcase/object_draw.wgsl"),
    include_str!("../../../shaders/showcase/picked.wgsl")
);

/// The objects. Each owns a command slot, which passes to its replacement.
pub struct World {
    pub scene: Scene,
    next_id: u32,
}

impl World {
    pub fn new(gpu: &Context, objects: u32) -> Result<Self> {
        let mut world = Self { scene: Scene::new(gpu, objects)?, next_id: 0 };
        let insert = (0..objects).map(|slot| world.spawn(slot)).collect();
        world.scene.mutate(&SceneMutation { insert, ..Default::default() })?;
        Ok(world)
    }

    fn spawn(&mut self, command_slot: u32) -> SceneRecord {
        let id = self.next_id;
        self.next_id += 1;
        let [x, z, size] = [1, 2, 3].map(|seed| random_word(seed, id) as f32 / u32::MAX as f32);
        let side = 2.0 * (self.scene.capacity() as f32).sqrt();
        let (x, z, radius) = (side * (x - 0.5), side * (z - 0.5), 0.3 + 0.4 * size);
        let centre = Vec3::new(x, 2.0 * (0.11 * x).sin() * (0.07 * z).cos(), z);
        SceneRecord {
            command_slot,
            ..SceneRecord::new(id, (centre - radius).into(), (centre + radius).into())
        }
    }

    /// Removes about one object in fifty, and replaces half of those.
    pub fn churn(&mut self) -> Result<SceneMutationReport> {
        let is_leaving = |record: &&SceneRecord| {
            record.flags & SceneRecord::ACTIVE != 0
                && random_word(self.next_id.into(), record.id).is_multiple_of(50)
        };
        let leaving: Vec<_> = self.scene.records().iter().filter(is_leaving).copied().collect();
        let insert = leaving.iter().step_by(2).map(|old| self.spawn(old.command_slot)).collect();
        let remove = leaving.iter().map(|old| old.id).collect();
        Ok(self.scene.mutate(&SceneMutation { remove, insert, ..Default::default() })?)
    }
}

/// What each frame is given.
#[derive(Clone, Copy)]
pub struct View {
    pub eye: Vec3,
    pub view_projection: Mat4,
    pub cursor: [u32; 2],
    pub rectangle: [u32; 4],
}

impl View {
    pub fn of_frame(frame: u32) -> Self {
        let eye = Mat4::from_rotation_y(0.2 * frame as f32).transform_point3(Vec3::new(0.0, 9.0, 24.0));
        let projection = Mat4::perspective_rh(0.8, SIZE[0] as f32 / SIZE[1] as f32, 0.5, 400.0);
        let view_projection = projection * Mat4::look_at_rh(eye, Vec3::ZERO, Vec3::Y);
        Self { eye, view_projection, cursor: [SIZE[0] / 2, SIZE[1] / 3], rectangle: [400, 200, 160, 90] }
    }
}

/// What each frame leaves.
pub struct Frame {
    pub commands: Rows<Draw>,
    pub picture: Texture,
    pub under_cursor: Rows<Pick>,
    pub in_rectangle: Rows<Pick>,
}

/// Culls, chooses levels of detail, draws and picks, with no readback in between.
pub fn declare(graph: &mut Graph<View>, scene: &Scene) -> Result<Frame> {
    let frustum = graph
        .uniform("frustum", |view| Frustum::from_view_projection(view.view_projection.to_cols_array_2d()));
    let (eye, matrix) =
        (graph.uniform("eye", |view| view.eye), graph.uniform("matrix", |view| view.view_projection));
    let objects = scene.import(graph, "objects")?;
    let commands = DrawCommandBuffer::<Draw>::new(graph.context(), "draws", scene.capacity(), &[])?
        .import(graph, "draws")?;
    let in_view = graph.add(FrustumTest::boxes(objects.box_min, objects.box_max, frustum))?;
    graph.add(SceneDrawGeneration::new(objects, commands).visibility(in_view))?;

    let [vertex_count, first_vertex] = [0, 8].map(|offset| graph.field::<u32, _>(commands.records, offset));
    let (geometry, records) =
        (graph.zip(&[vertex_count?.erase(), first_vertex?.erase()])?, commands.first_instances(graph)?);
    let detail =
        graph.map_any(Shader::bundled("showcase/object_detail.wgsl")).label("detail").bind("record", records);
    detail
        .bind("box_min", objects.box_min)
        .bind("box_max", objects.box_max)
        .bind("eye", eye)
        .store_in(geometry)?;

    let (target, matrix) =
        (graph.add(IndexPickingTarget::new(SIZE[0], SIZE[1]))?, graph.store(matrix.row())?);
    draw(graph, target, objects.records, matrix, commands.records)?;
    let [x, y] = [0, 1].map(|axis| graph.uniform(["x", "y"][axis], move |view| view.cursor[axis]));
    let (pixel, rectangle) =
        (graph.add(PixelPick::new(target, x, y))?, graph.uniform("rectangle", |view| view.rectangle));
    let region = graph.add(RegionPick::new(target, rectangle, scene.capacity()).distinct())?;
    Ok(Frame {
        commands: commands.records,
        picture: graph.export_texture(target.color)?,
        under_cursor: graph.export(pixel.row())?,
        in_rectangle: graph.export(region.rows)?,
    })
}

/// Many draws in one pass are plain wgpu, in a raw node.
fn draw(
    graph: &mut Builder,
    target: PickingTarget,
    records: Rows<SceneRecord>,
    matrix: Rows<Mat4>,
    commands: Rows<Draw>,
) -> Result<()> {
    let (device, source) = (graph.context().device().clone(), DRAW);
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(source.into()),
    });
    let targets = &[
        Some(graph.texture_info(target.color)?.format.into()),
        Some(graph.texture_info(target.indices)?.format.into()),
    ];
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("objects"),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets,
        }),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: graph.texture_info(target.depth)?.format,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        primitive: Default::default(),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    });
    let ([color, indices], depth) = target.cleared(wgpu::Color { r: 0.04, g: 0.05, b: 0.08, a: 1.0 });
    let node = graph.raw("draw").target(color).target(indices).depth(depth).uses(commands, Usage::Indirect);
    node.uses(records, Usage::StorageRead).uses(matrix, Usage::StorageRead).render(move |resources| {
        let (ranges, draws) =
            ([resources.buffer(records)?, resources.buffer(matrix)?], resources.buffer(commands)?);
        let entries =
            &[0, 1].map(|k| wgpu::BindGroupEntry { binding: k as u32, resource: ranges[k].binding() });
        let (layout, pipeline) = (&pipeline.get_bind_group_layout(0), pipeline.clone());
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Ok(move |pass: &mut wgpu::RenderPass, _: &Values| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            pass.multi_draw_indirect(&draws.buffer, draws.offset_bytes, commands.capacity());
        })
    })?;
    Ok(())
}
