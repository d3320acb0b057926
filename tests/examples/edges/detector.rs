//! The edge detector: gray, a 5 x 5 blur, the Sobel magnitude, and a threshold.

use gpu_pipeline::Stage;
use gpu_primitives_image::{Color, ConvertColor, GaussianBlur, Sobel, Threshold};

/// From RGB bytes to 255 where the gradient is above the parameter `threshold.level`, and 0 elsewhere.
pub fn stages(level: f32) -> [Stage; 4] {
    let threshold =
        Stage::filter_with("threshold", |call| Ok(Threshold::new(call.param::<f32>("level")?).to_u8()));
    [
        Stage::filter("gray", ConvertColor::new(Color::Rgb, Color::Gray)),
        Stage::filter("blur", GaussianBlur::new(5)),
        Stage::filter("sobel", Sobel::new().to_f32()),
        threshold.param("level", level),
    ]
}
