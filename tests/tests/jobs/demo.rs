//! The main job against the CPU, and the demo program on good and bad files.

use std::{
    path::{Path, PathBuf},
    process::{Command, Output},
};

use gpu_primitives::{Graph, TextureInfo, wgpu};
use gpu_testkit::fastest;
use gpu_tests::{
    demo::{self, Camera, Viewer, reference},
    mesh::Mesh,
};

fn assert_culls_like_the_cpu(mesh: &Mesh) {
    let cameras = [0.7, 2.9].map(|angle| Camera::orbiting(angle, 30_000));
    let mut points = demo::scatter(mesh, 30_000);
    cameras.iter().for_each(|camera| reference::drop_borderline(&mut points, camera));
    assert!(points.len() > 29_900);

    let mut graph = Graph::new(fastest(), "demo");
    let rows = graph.upload("points", &points).unwrap();
    let frame = demo::declare(&mut graph, rows).unwrap();
    let mut plan = graph.compile().unwrap();
    for camera in cameras {
        plan.submit(&camera).unwrap();
        let want = reference::visible(&points, &camera);
        assert!((1000..points.len()).contains(&want.len()), "the view must show some points, and not all");
        gpu_testkit::assert_same(&plan.read(frame.visible).unwrap(), &want, camera);

        // Each visible point lies on a texel that differs from the background.
        let picture = fastest().read_texture(&plan.texture(frame.picture).unwrap()).unwrap();
        let texels: Vec<[u8; 4]> = bytemuck::pod_collect_to_vec(&picture);
        let is_lit = |texel: &[u8; 4]| texel[..3].iter().any(|&level| level > 24);
        for point in want.iter().map(|&id| points[id as usize]) {
            let place = camera.view_projection.project_point3(point.position.into());
            if place.truncate().abs().max_element() < 0.99 {
                let (width, height) = (demo::SIZE.0 as f32, demo::SIZE.1 as f32);
                let (x, y) =
                    (((1.0 + place.x) * width / 2.0) as u32, ((1.0 - place.y) * height / 2.0) as u32);
                assert!(is_lit(&texels[(y * demo::SIZE.0 + x) as usize]), "{point:?} is not drawn");
            }
        }
        assert!(texels.iter().filter(|texel| !is_lit(texel)).count() > texels.len() / 20);
    }
}

#[test]
fn the_visible_points_of_the_knot_are_those_that_the_cpu_finds() {
    assert_culls_like_the_cpu(&Mesh::knot());
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn the_visible_points_of_a_real_mesh_are_those_that_the_cpu_finds() {
    assert_culls_like_the_cpu(&Mesh::load(&gpu_tests::shared_data("spot.obj")).unwrap());
}

#[test]
fn the_viewer_marks_the_point_that_was_clicked_until_the_next_click() {
    let (gpu, points) = (fastest(), demo::scatter(&Mesh::knot(), 3000));
    let mut viewer = Viewer::new(gpu, &points).unwrap();
    let (mut picked, mut frames_with_a_mark) = (None, 0);
    let (wide, tall) = ((300, 200), (160, 240));
    for (size, click) in [(wide, None), (wide, Some(true)), (tall, None), (wide, Some(false))] {
        viewer.orbit.turn([0.01, -0.01]);
        viewer.orbit.zoom(20.0);
        let camera = viewer.orbit.camera(size, 3000);
        if let Some(is_on_the_knot) = click {
            let place = if is_on_the_knot {
                reference::place_on_a_point(&points, &camera).unwrap()
            } else {
                [0.01; 2]
            };
            viewer.click(place);
            picked = reference::pick(&points, &camera, place);
        }
        let info = TextureInfo::new_2d(size.0, size.1, wgpu::TextureFormat::Rgba8Unorm);
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        let target = gpu.device().create_texture(&info.descriptor("target", usage));
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        let pending = viewer.encode(&mut encoder, &target).unwrap().unwrap();
        gpu.queue().submit([encoder.finish()]);

        let outcome = pollster::block_on(pending.read()).unwrap();
        assert_eq!(outcome.visible as usize, reference::visible(&points, &camera).len());
        assert_eq!(outcome.picked, picked);
        let is_yellow = |texel: &[u8]| texel[0] == 255 && texel[2] < 40;
        assert_eq!(gpu.read_texture(&target).unwrap().chunks(4).any(is_yellow), picked.is_some());
        frames_with_a_mark += u32::from(picked.is_some());
    }
    assert_eq!(frames_with_a_mark, 2);
}

const CORNERS: &str = "v 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\n";

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn file(name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    std::fs::write(scratch(name), contents).unwrap();
    scratch(name)
}

#[test]
fn obj_files_load_as_exporters_write_them() {
    let want = Mesh::load(&file("triangles.obj", format!("{CORNERS}f 1 2 3\nf 1 3 4\n"))).unwrap().triangles;
    assert_eq!(want.len(), 2);
    let quad = format!("{CORNERS}f 1 2 3 4\n");
    let forms = [
        quad.clone().into_bytes(),
        quad.replace('\n', "\r\n").into(),
        quad.replace('\n', "\r").into(),
        quad.replace(' ', " \t").trim_end().into(),
        format!("\u{feff}{quad}").into(),
        [b"# W\xfcrfel\n", quad.as_bytes()].concat(),
        format!("mtllib absent file.mtl\no Plane\n{CORNERS}usemtl red\ns off\nf 1 2 3 4\n").into(),
        format!("{CORNERS}vt 0 0\nvn 0 0 1\nf 1/1/1 2/1/1 3/1/1\ng other half\nf 1//1 3//1 4//1\n").into(),
        format!("v 9 9 9\n{CORNERS}l 1 2\nf -4 -3 -2 -1\n").into(),
        format!("{}f 1 2 3 4\n", CORNERS.replace('\n', " 1.0 0.5 0.25\n")).into(),
    ];
    for form in forms {
        let loaded = Mesh::load(&file("form.obj", &form)).map(|mesh| mesh.triangles);
        assert_eq!(loaded.unwrap(), want, "{}", String::from_utf8_lossy(&form));
    }
}

fn run_demo(mesh: &Path, points: &str, picture: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_demo"));
    command.arg(mesh).args(["--points", points, "--out"]).arg(picture).output().unwrap()
}

#[test]
fn the_program_prints_the_count_and_writes_the_picture() {
    let (path, picture) = (file("good.obj", format!("{CORNERS}f 1 2 3 4\n")), scratch("good.png"));
    for count in [0, 500] {
        std::fs::remove_file(&picture).ok();
        let (points, camera) =
            (demo::scatter(&Mesh::load(&path).unwrap(), count), Camera::orbiting(0.7, count));
        let visible = reference::visible(&points, &camera).len();
        let output = run_demo(&path, &count.to_string(), &picture);
        assert!(output.status.success(), "{output:?}");
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(printed.contains(&format!("visible: {visible} of {count}\n")), "{printed}");
        assert_eq!(image::image_dimensions(&picture).unwrap(), demo::SIZE);
    }
}

#[test]
fn a_bad_file_gets_one_line_that_names_it() {
    let faced = |corners: &str, face: &str| format!("{corners}f {face}\n").into_bytes();
    let contents = [
        Vec::new(),
        CORNERS.into(),
        faced(CORNERS, "1 2 5"),
        faced(CORNERS, "0 1 2"),
        faced(CORNERS, "-9 1 2"),
        faced(CORNERS, "1 1 1"),
        faced(CORNERS, "1 2 x"),
        faced(&CORNERS.replace('2', "2,5"), "1 2 3"),
        faced(&CORNERS.replace('2', "nan"), "1 2 3"),
        faced(&CORNERS.replace(" 1 0", " 1"), "1 2 3"),
        bytemuck::pod_collect_to_vec(&gpu_testkit::random_u32(1, 1000)),
    ];
    let files = (0..).zip(contents).map(|(number, bytes)| file(&format!("bad {number}.obj"), bytes));
    for path in files.chain([scratch("absent.obj"), scratch("")]) {
        let output = run_demo(&path, "10", &scratch("bad.png"));
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), error.lines().count()), (Some(1), 1), "{path:?}: {error}");
        assert!(error.starts_with("error: ") && error.contains(path.to_str().unwrap()), "{error}");
    }
}
