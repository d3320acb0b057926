//! Saving a texture, for the examples that draw.

use std::path::Path;

use anyhow::{Context as _, Result};
use gpu_primitives_scene::{Plan, Texture};

/// Writes an exported `Rgba8Unorm` texture to an image file.
pub fn save<P>(plan: &Plan<P>, texture: Texture, out: &Path) -> Result<()> {
    let texture = plan.texture(texture)?;
    let texels = plan.context().read_texture(&texture)?;
    image::save_buffer(out, &texels, texture.width(), texture.height(), image::ColorType::Rgba8)
        .with_context(|| format!("cannot write {}", out.display()))?;
    println!("picture: {}", out.display());
    Ok(())
}
