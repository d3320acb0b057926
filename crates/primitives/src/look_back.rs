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
    let context = graph.context();
    let force_fallback = context.tuning("look_back.force_fallback", 0) != 0;
    let (window, tickets) = (context.tuning("window", 128), context.tuning("tickets", 1) != 0);
    let x = context.tuning("x", 0);
    let poll = context.tuning("poll", 0);
    let kernel =
        graph.kernel(label, shader).define("POLL", poll).define("X", x).grid(grid).bind("state", state);
    Ok(kernel.define("FORCE_FALLBACK", force_fallback).define("WINDOW", window).define("TICKETS", tickets))
}
