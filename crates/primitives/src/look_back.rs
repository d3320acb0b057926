//! The host's half of `lib/look_back.wgsl`.

use gpu_core_exec::{Builder, Grid, Kernel, Result, Shader};

/// The words before the planes, and the planes: see the shader.
const HEADER_WORDS: u32 = 32;
const PLANES: u32 = 8;

/// Starts a kernel that includes `lib/look_back.wgsl`, on `grid` and with its `state` bound.
///
/// With the tuning constant `look_back.force_fallback` at 1, most tiles act as if they had stalled.
pub fn look_back_kernel<'a>(
    graph: &'a mut Builder,
    label: &'a str,
    shader: impl Into<Shader>,
    grid: &Grid,
) -> Result<Kernel<'a>> {
    let plane_words = grid.most_tiles().max(1).next_multiple_of(8);
    let state = graph.workspace::<u32>(
        "look-back state",
        plane_words.saturating_mul(PLANES).saturating_add(HEADER_WORDS),
    )?;
    let force_fallback = graph.context().tuning("look_back.force_fallback", 0) != 0;
    // Few tiles all start at once, and want to see each other in one step. Among many, the polling
    // itself is the cost: 32 was the best of 32 to 512 for 2^27 rows on an H100.
    let window = if grid.most_tiles() <= 512 { 256u32 } else { 32 };
    let kernel = graph.kernel(label, shader).grid(grid).bind("state", state);
    Ok(kernel.define("FORCE_FALLBACK", force_fallback).define("WINDOW", window))
}

/// Up to this many rows, a look-back takes small tiles, so that they fill a large GPU.
pub(crate) const FEW_ROWS: u32 = 1 << 21;
