//! The edge detector, from image files to PNG files.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use gpu_pipeline::{Blueprint, Context, Element, Frame, Input, Pipeline, Port, Settings, Shape};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

#[path = "detector.rs"]
mod detector;

/// Each file to read with the file to write: `input` and `output`, or a folder's images and their places in `output`.
pub fn list(input: &Path, output: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let is_same =
        input.canonicalize().is_ok_and(|input| output.canonicalize().is_ok_and(|output| input == output));
    ensure!(!is_same, "the results would replace the images; choose another output");
    if !input.is_dir() {
        return Ok(vec![(input.into(), output.into())]);
    }
    let entries =
        std::fs::read_dir(input).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.with_context(|| format!("cannot list {}", input.display()))?;
    paths.retain(|path| {
        path.is_file() && matches!(ImageFormat::from_path(path), Ok(ImageFormat::Png | ImageFormat::Jpeg))
    });
    paths.sort();
    ensure!(!paths.is_empty(), "{} has no PNG or JPEG files", input.display());
    std::fs::create_dir_all(output)
        .with_context(|| format!("cannot create the folder {}", output.display()))?;
    // `a.jpg` gives `a.png`, unless that is another file's name or result. Then it gives `a.jpg.png`.
    let mut taken: HashSet<_> = paths.iter().cloned().collect();
    let place = |path: PathBuf| {
        let mut target = path.with_extension("png");
        let mut longer = path.clone().into_os_string();
        while target != path && !taken.insert(target.clone()) {
            longer.push(".png");
            target = longer.clone().into();
        }
        let target = output.join(target.file_name().unwrap_or_default());
        (path, target)
    };
    Ok(paths.into_iter().map(place).collect())
}

/// Converts each pair of `files`, and tells `done` how it went. A bad file does not stop the others.
pub fn convert(
    gpu: &Context,
    files: &[(PathBuf, PathBuf)],
    level: f32,
    mut done: impl FnMut(Result<()>),
) -> Result<()> {
    ensure!(level.is_finite(), "the threshold must be a finite number");
    let mut blueprint = Blueprint::new();
    let image = blueprint.input("image", Port::of(Element::U8))?;
    let last = blueprint.chain(image, detector::stages(level))?;
    blueprint.output("edges", last)?;
    let mut pipeline = Pipeline::new(gpu, blueprint, Settings::default())?;

    for (input, output) in files {
        let mut convert = || {
            let (pixels, shape) =
                decode(input).with_context(|| format!("cannot read {}", input.display()))?;
            let result = pipeline.process(&Frame::new().with("image", Input::elements(&pixels, shape)));
            let result = result
                .and_then(|result| result.ok())
                .with_context(|| format!("cannot process {}", input.display()))?;
            let (edges, gray) = (result.tensor("edges")?.bytes, image::ColorType::L8);
            image::save_buffer_with_format(output, edges, shape.width, shape.height, gray, ImageFormat::Png)
                .with_context(|| format!("cannot write {}", output.display()))
        };
        done(convert());
    }
    Ok(())
}

/// RGB bytes, the right way up.
fn decode(path: &Path) -> Result<(Vec<u8>, Shape)> {
    let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    let shape = Shape::image(image.width(), image.height(), 3);
    Ok((image.into_rgb8().into_raw(), shape))
}
