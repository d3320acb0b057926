use gpu_core_exec::{
    Aspect, Builder, Capabilities, Context, Error, Graph, Overrides, Target, Texture, TextureHistory,
    TextureInfo,
    wgpu::{self, TextureFormat, TextureUsages},
};
use gpu_testkit::{fastest, noop};

use super::{dry, dry_graph, message};

const VERTEX: &str = "@vertex fn cover(@builtin(vertex_index) v: u32) -> @builtin(position) vec4f {
    return vec4f(f32(v / 2u) * 4.0 - 1.0, f32(v % 2u) * 4.0 - 1.0, 0.0, 1.0); }";
const USAGES: TextureUsages =
    TextureUsages::RENDER_ATTACHMENT.union(TextureUsages::TEXTURE_BINDING).union(TextureUsages::COPY_SRC);

fn info() -> TextureInfo {
    TextureInfo::new_2d(2, 2, TextureFormat::R8Unorm)
}

fn create(gpu: &Context, info: TextureInfo) -> wgpu::Texture {
    gpu.device().create_texture(&info.descriptor("texture", USAGES))
}

/// Draws `color` over `target`. The expression may load `source`, which is of type `ty`.
fn draw(
    graph: &mut Builder,
    target: impl Into<Target>,
    source: Texture,
    ty: &str,
    color: &str,
) -> gpu_core_exec::Result<()> {
    let shader = format!(
        "{VERTEX} @group(0) @binding(0) var source: {ty}; @fragment fn shade() -> @location(0) vec4f {{ return {color}; }}"
    );
    graph.render(shader).target(target).bind("source", source).draw(3, 1).map(drop)
}

/// One more than `source` holds.
fn brighten(graph: &mut Builder, source: Texture, target: Texture) -> gpu_core_exec::Result<()> {
    let target = Target::new(target).clear(wgpu::Color::BLACK);
    draw(graph, target, source, "texture_2d<f32>", "textureLoad(source, vec2u(), 0) + 1.0 / 255.0")
}

#[test]
fn a_history_feeds_each_frame_the_last_through_shared_transients() {
    let mut history = TextureHistory::new(fastest(), "history", info(), USAGES).unwrap();
    let mut graph = Graph::<()>::new(fastest(), "test");
    let [previous, current] =
        ["previous", "current"].map(|label| graph.input_texture(label, info()).unwrap());
    let wider = TextureInfo::new_2d(4, 2, TextureFormat::R8Unorm);
    let between =
        [info(), info(), wider, info()].map(|info| graph.transient_texture("between", info).unwrap());
    [&[previous][..], &between, &[current]]
        .concat()
        .windows(2)
        .for_each(|pair| brighten(&mut graph, pair[0], pair[1]).unwrap());
    let mut plan = graph.compile().unwrap();
    let textures = plan.schedule().texture_statistics();
    assert_eq!(
        (textures.logical, textures.physical, textures.saved_bytes(), textures.imported),
        (4, 3, 4, 2)
    );

    assert!(
        message(plan.submit_with(&(), &history.bind(Overrides::new(), current, current)))
            .contains("two different imports")
    );
    let first = history.current().clone();
    for frame in 1..=3 {
        plan.submit_with(&(), &history.bind(Overrides::new(), previous, current)).unwrap();
        assert_eq!(plan.encoding().has_new_bindings, frame <= 2);
        history.advance();
        assert_eq!(fastest().read_texture(history.previous()).unwrap(), [5 * frame; 4]);
    }
    history.reset();
    assert_eq!(history.current(), &first);
    assert!(TextureHistory::new(fastest(), "history", TextureInfo { samples: 3, ..info() }, USAGES).is_err());
}

#[test]
fn only_the_layers_that_meet_order_two_draws() {
    let mut graph = dry_graph::<()>();
    let size = wgpu::Extent3d { depth_or_array_layers: 3, ..info().size };
    let array = graph.input_texture("array", TextureInfo { size, ..info() }).unwrap();
    let layers =
        [0, 1, 2].map(|layer| graph.subresources(array, Aspect::All, 0..1, layer..layer + 1).unwrap());
    assert!(matches!(brighten(&mut graph, layers[0], layers[0]), Err(Error::Graph(_))));
    for (from, to) in [(0, 1), (0, 2), (2, 0)] {
        brighten(&mut graph, layers[from], layers[to]).unwrap();
    }
    let plan = graph.compile().unwrap();
    let mut edges: Vec<_> = plan
        .schedule()
        .dependencies()
        .iter()
        .map(|edge| (edge.predecessor.index(), edge.node.index()))
        .collect();
    edges.sort_unstable();
    assert_eq!(edges, [(0, 2), (1, 2)]);
}

#[test]
fn frame_ids_agree_and_grow_and_a_refused_one_is_not_used_up() {
    let gpu = dry();
    let mut graph = Graph::<()>::new(&gpu, "test");
    let [camera, screen] = ["camera", "screen"].map(|label| graph.frame_texture(label, info()).unwrap());
    brighten(&mut graph, camera, screen).unwrap();
    let mut plan = graph.compile().unwrap();
    let [a, b, wrong] = [info(), info(), TextureInfo { mips: 2, ..info() }].map(|info| create(&gpu, info));
    let frames =
        |first, texture, second| Overrides::new().frame(camera, &a, first).frame(screen, texture, second);
    plan.submit_with(&(), &frames(0, &b, 0)).unwrap();
    for (overrides, cause) in [
        (frames(0, &b, 0), "`camera` is bound for frame 0, but frame 0 has been encoded"),
        (frames(1, &b, 2), "`screen` is bound for frame 2, but another texture is for frame 1"),
        (frames(1, &wrong, 1), "it is declared as"),
        (frames(1, &a, 1), "are the same resource"),
        (Overrides::new().frame(camera, &a, 1), "`screen` has no default"),
        (Overrides::new().frame(camera, &a, 1).texture(screen, &b), "it is a frame texture"),
    ] {
        let message = message(plan.submit_with(&(), &overrides));
        assert!(message.contains(cause), "{message}");
    }
    plan.submit_with(&(), &frames(1, &b, 1)).unwrap();
}

#[test]
fn an_external_texture_is_sampled_by_draws_and_by_nothing_else() {
    assert!(matches!(dry_graph::<()>().external_texture("video", 2, 2), Err(Error::MissingFeature { .. })));
    let gpu = noop(&Capabilities { features: wgpu::Features::EXTERNAL_TEXTURE, ..Capabilities::baseline() });
    let mut graph = Graph::<()>::new(&gpu, "test");
    let (video, screen) =
        (graph.external_texture("video", 2, 2).unwrap(), graph.frame_texture("screen", info()).unwrap());
    let other = graph.import_texture("other", &create(&gpu, info())).unwrap();
    let show = |graph: &mut Builder, source| {
        draw(graph, screen, source, "texture_external", "textureLoad(source, vec2u())")
    };
    let compute = "@group(0) @binding(0) var source: texture_external;
        @compute @workgroup_size(1) fn main() { _ = textureLoad(source, vec2u()); }";
    for refused in [
        graph.subresources(video, Aspect::All, 0..1, 0..1).map(drop),
        graph.kernel("load", compute).bind("source", video).workgroups(1, 1, 1).dispatch().map(drop),
        brighten(&mut graph, other, video),
        brighten(&mut graph, video, screen),
        show(&mut graph, other),
    ] {
        assert!(message(refused).contains("external"));
    }
    show(&mut graph, video).unwrap();
    let sampler = gpu.device().create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: wgpu::FilterMode::Linear,
        ..Default::default()
    });
    let filtered = format!(
        "{VERTEX} @group(0) @binding(0) var source: texture_external; @group(0) @binding(1) var linear: sampler;
        @fragment fn shade() -> @location(0) vec4f {{ return textureSampleBaseClampToEdge(source, linear, vec2f()); }}"
    );
    graph.render(filtered).target(screen).bind("source", video).bind("linear", &sampler).draw(3, 1).unwrap();
    let mut plan = graph.compile().unwrap();

    let (plane, image) =
        (create(&gpu, TextureInfo::new_2d(2, 2, TextureFormat::Rgba8Unorm)), create(&gpu, info()));
    let descriptor = wgpu::ExternalTextureDescriptor {
        label: None,
        width: 2,
        height: 2,
        format: wgpu::ExternalTextureFormat::Rgba,
        yuv_conversion_matrix: [0.0; 16],
        gamut_conversion_matrix: [0.0; 9],
        src_transfer_function: Default::default(),
        dst_transfer_function: Default::default(),
        sample_transform: [0.0; 6],
        load_transform: [0.0; 6],
    };
    let frame = gpu.device().create_external_texture(&descriptor, &[&plane.create_view(&Default::default())]);
    let with_screen = |id| Overrides::new().frame(screen, &image, id);
    assert!(
        message(plan.submit_with(&(), &with_screen(1).external(video, &frame, [4, 2], 1))).contains("[4, 2]")
    );
    assert!(
        message(plan.submit_with(&(), &with_screen(1).frame(video, &plane, 1)))
            .contains("Overrides::external")
    );
    assert!(matches!(
        plan.submit_with(&(), &with_screen(1).external(video, &frame, [2, 2], 2)),
        Err(Error::Frame { .. })
    ));
    plan.submit_with(&(), &with_screen(1).external(video, &frame, [2, 2], 1)).unwrap();
}

#[test]
fn attachments_that_wgpu_would_refuse_late_are_refused_when_declared() {
    let mut graph = dry_graph::<()>();
    let mut texture = |format, samples, aspect| {
        let whole = graph.transient_texture("texture", TextureInfo { format, samples, ..info() }).unwrap();
        graph.export_texture(whole).and(graph.subresources(whole, aspect, 0..1, 0..1)).unwrap()
    };
    let [many, one] = [4, 1].map(|samples| texture(TextureFormat::R8Uint, samples, Aspect::All));
    let [half, whole] = [TextureFormat::Depth24PlusStencil8, TextureFormat::Depth32Float]
        .map(|format| texture(format, 1, Aspect::Depth));
    assert!(
        message(graph.render(VERTEX).target(Target::new(many).resolve(one)).draw(3, 1))
            .contains("cannot be resolved")
    );
    assert!(message(graph.render(VERTEX).depth(half).draw(3, 1)).contains("both depth and stencil"));
    graph.render(VERTEX).depth(gpu_core_exec::Depth::new(whole).clear(1.0)).draw(3, 1).unwrap();
    graph.compile().unwrap().submit(&()).unwrap();
}
