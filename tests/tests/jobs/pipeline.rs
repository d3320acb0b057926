//! The edges and stream examples.

use std::path::{Path, PathBuf};

use gpu_pipeline::{Blueprint, Frame, Input, Pipeline, Pointwise, Port, Settings, Shape, Stage};
use gpu_testkit::{assert_same, fastest, random_u32};
use image::{DynamicImage, RgbImage};

#[path = "../../examples/stream/exposure.rs"]
mod exposure;
#[path = "../../examples/edges/files.rs"]
mod files;
#[path = "../../../crates/primitives-image/tests/image/reference.rs"]
mod reference;

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    drop(std::fs::remove_dir_all(&folder));
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// Converts `input`, compares each result with the CPU's, and returns the errors and the number of edge pixels.
fn convert_and_check(input: &Path, output: &Path) -> (Vec<String>, usize) {
    let (list, mut results) = (files::list(input, output).unwrap(), Vec::new());
    files::convert(fastest(), &list, 128.0, |result| results.push(result)).unwrap();
    let mut edge_pixels = 0;
    for ((input, output), _) in list.iter().zip(&results).filter(|(_, result)| result.is_ok()) {
        let rgb = image::open(input).unwrap().into_rgb8();
        let want = reference::edges(
            &reference::Image::of_bytes(Shape::image(rgb.width(), rgb.height(), 3), &rgb),
            128.0,
        );
        let got = image::open(output).unwrap().into_luma8();
        assert_same(&got, &want.bytes(), input);
        edge_pixels += got.iter().filter(|&&pixel| pixel == 255).count();
    }
    (results.into_iter().filter_map(|result| Some(format!("{:#}", result.err()?))).collect(), edge_pixels)
}

#[test]
fn edges_converts_a_folder_of_any_images_and_reports_the_bad_ones() {
    let (input, output) = (empty_folder("edges-in"), empty_folder("edges-out"));
    let noise = |width: u32, height| {
        let bytes = random_u32(1, 3 * width * height).iter().map(|&word| word as u8).collect();
        DynamicImage::from(RgbImage::from_raw(width, height, bytes).unwrap())
    };
    noise(37, 21).save(input.join("a.jpg")).unwrap();
    noise(1, 1).save(input.join("a.png")).unwrap();
    noise(9, 30).into_luma_alpha16().save(input.join("deep.png")).unwrap();
    std::fs::write(input.join("broken.png"), b"not a picture").unwrap();
    std::fs::write(input.join("notes.txt"), b"not listed").unwrap();

    let (errors, edge_pixels) = convert_and_check(&input, &output);
    assert!(edge_pixels > 0);
    assert!(matches!(&errors[..], [only] if only.contains("broken.png")), "{errors:?}");
    let mut written: Vec<_> =
        std::fs::read_dir(&output).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    written.sort();
    assert_eq!(written, ["a.jpg.png", "a.png", "deep.png"]);
    assert!(files::list(&input, &input).is_err());
    assert!(files::list(&input.join("a.png"), &input.join("a.png")).is_err());
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn edges_of_a_photograph_match_the_cpu() {
    let (errors, edge_pixels) =
        convert_and_check(&gpu_tests::shared_data("chelsea.png"), &empty_folder("edges-cat").join("cat.png"));
    assert!(errors.is_empty() && edge_pixels > 1000, "{errors:?}, {edge_pixels}");
}

#[test]
fn the_stream_example_steadies_the_exposure() {
    let mut pipeline = Pipeline::new(fastest(), exposure::blueprint().unwrap(), Settings::default()).unwrap();
    let shape = Shape::image(64, 8, 3);
    let pictures: Vec<_> = (0..8).map(|number| exposure::camera(shape, number)).collect();
    let frames: Vec<_> =
        pictures.iter().map(|rgb| Frame::new().with("camera", Input::elements(rgb, shape))).collect();
    let mean = |bytes: &[u8]| bytes.iter().map(|&byte| f32::from(byte)).sum::<f32>() / bytes.len() as f32;
    for (output, rgb) in pipeline.process_batch(&frames).unwrap().iter().zip(&pictures) {
        assert!((output.value::<f32>("level").unwrap() - mean(rgb)).abs() < 1.0);
        assert!((mean(output.tensor("picture").unwrap().bytes) - exposure::TARGET).abs() < 2.0);
    }
    assert_eq!((pipeline.statistics().received, pipeline.statistics().compiles), (8, 2));
}

#[test]
fn a_primitive_is_a_stage_like_any_other() {
    let sort = Stage::gpu("sort", |call| {
        let (keys, ty) = (call.rows::<f32>("in")?, call.ty("in")?);
        let sorted = call.add(gpu_primitives::Sort::keys(keys))?;
        Ok(call.emit_rows("out", sorted.keys, ty)?)
    });
    let negate = Stage::pointwise("negate", Pointwise::elements("fn map(x: f32) -> f32 { return -x; }"));
    let mut blueprint = Blueprint::new();
    blueprint.input("x", Port::tensor()).unwrap();
    blueprint.chain("x", [negate, sort.input("in", Port::tensor()).output("out", Port::tensor())]).unwrap();
    blueprint.output("y", "sort").unwrap();
    let mut pipeline = Pipeline::new(fastest(), blueprint, Settings::default()).unwrap();
    let frame = Frame::new().with("x", Input::elements(&[2.0f32, 5.0, -1.0, 3.0, 4.0], Shape::vector(5)));
    let output = pipeline.process(&frame).unwrap();
    assert_eq!(output.tensor("y").unwrap().elements::<f32>().unwrap(), [-5.0, -4.0, -3.0, -2.0, 1.0]);
    assert_eq!(pipeline.graphs().count(), 1);
}
