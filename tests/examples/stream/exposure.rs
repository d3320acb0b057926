//! Automatic exposure for a flickering camera: GPU stages on both sides of a CPU stage.

use gpu_pipeline::{Blueprint, Element, Port, Result, Shape, Stage};
use gpu_primitives_image::{Color, ConvertColor, Resize};

/// The mean level that the exposure aims at.
pub const TARGET: f32 = 110.0;

const EXPOSE: &str = r#"
    {{ rows("image", "u32") }}
    {{ table("gain", "f32") }}
    {{ rows("out", "u32") }}
    fn each_row(row: u32) { store_out(row, pack4x8unorm(load_gain(0u) * unpack4x8unorm(load_image(row)))); }
    {% include "lib/each_row.wgsl" %}
"#;

/// From the RGB input `camera` to the outputs `picture`, in gray, and `level`, the mean before correction.
///
/// Only a thumbnail goes to the CPU and only the gain comes back. The picture waits on the GPU.
pub fn blueprint() -> Result<Blueprint> {
    let meter = Stage::cpu("meter", |call| {
        let pixels = call.tensor("thumbnail")?.bytes;
        let level = pixels.iter().map(|&pixel| f32::from(pixel)).sum::<f32>() / pixels.len() as f32;
        call.emit_tensor("gain", Shape::vector(1), |_, gain| {
            gain[0] = TARGET / level.max(1.0);
            Ok(())
        })?;
        Ok(call.emit("level", level)?)
    });
    let (bytes, floats) = (Port::of(Element::U8), Port::of(Element::F32));
    let mut blueprint = Blueprint::new();
    let camera = blueprint.input("camera", bytes)?;
    let stages = [
        Stage::filter("gray", ConvertColor::new(Color::Rgb, Color::Gray)),
        Stage::filter("shrink", Resize::bilinear(32, 32)),
        meter.input("thumbnail", bytes).output("gain", floats).output("level", Port::host::<f32>()),
    ];
    blueprint.chain(camera, stages)?;
    blueprint.add(
        Stage::wgsl("expose", EXPOSE).input("image", bytes).input("gain", floats).output("out", bytes),
    )?;
    blueprint.connect("gray", "expose.image")?;
    blueprint.connect("meter.gain", "expose.gain")?;
    blueprint.output("picture", "expose")?;
    blueprint.output("level", "meter.level")?;
    Ok(blueprint)
}

/// Frame `number` of a moving ramp under a flickering light, as RGB.
pub fn camera(shape: Shape, number: u32) -> Vec<u8> {
    let light = 0.6 + 0.35 * (number as f32 * 0.7).sin();
    let level = |x: u32| {
        (light * (40.0 + 160.0 * ((x + number % shape.width) % shape.width) as f32 / shape.width as f32))
            as u8
    };
    (0..shape.width).flat_map(|x| [level(x); 3]).collect::<Vec<_>>().repeat(shape.height as usize)
}
