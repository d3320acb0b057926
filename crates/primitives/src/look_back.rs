//! The host's half of `lib/look_back.wgsl`.

use gpu_core_exec::{Builder, Grid, Kernel, Result, Shader};

/// The words of the state that come before its planes: see the shader.
const HEADER_WORDS: u32 = 32;

/// Starts a kernel that includes `lib/look_back.wgsl`, on `grid` and with its `state` bound.
///
/// With the tuning constant `look_back.force_fallback` at 1, most tiles act as if they had stalled.
pub fn look_back_kernel<'a>(
    graph: &'a mut Builder,
    label: &'a str,
    shader: impl Into<Shader>,
    grid: &Grid,
) -> Result<Kernel<'a>> {
    wide_look_back_kernel(graph, label, shader, grid, 1)
}

/// [`look_back_kernel`], for a shader whose `ITEM_WORDS` is `words`.
pub fn wide_look_back_kernel<'a>(
    graph: &'a mut Builder,
    label: &'a str,
    shader: impl Into<Shader>,
    grid: &Grid,
    words: u32,
) -> Result<Kernel<'a>> {
    let force_fallback = graph.context().tuning("look_back.force_fallback", 0) != 0;
    let (block, group) = match grid.most_tiles() {
        _ if force_fallback => (3, 2),
        // Few tiles all start at once, and want to see each other in one step.
        ..=512 => (graph.context().tuning("fb", 256), 1),
        _ => (graph.context().tuning("block", 32), graph.context().tuning("group", 32)),
    };
    // A small workgroup shortens the blocks, to no fewer than 32 tiles.
    let entries = grid.most_tiles() + grid.most_tiles().div_ceil(block.min(32));
    let planes = words.saturating_add(1).saturating_mul(2);
    let state_words = entries.max(1).next_multiple_of(32).saturating_mul(planes).saturating_add(HEADER_WORDS);
    let state = graph.workspace::<u32>("look-back state", state_words)?;
    let [x0, x1, x2] = ["x0", "x1", "x2"].map(|name| graph.context().tuning(name, 0));
    let kernel = graph.kernel(label, shader).grid(grid).bind("state", state);
    let kernel = kernel.define("X0", x0).define("X1", x1).define("X2", x2);
    Ok(kernel.define("FORCE_FALLBACK", force_fallback).define("BLOCK", block).define("GROUP", group))
}

/// Up to this many rows, a look-back takes small tiles, so that they fill a large GPU.
pub(crate) const FEW_ROWS: u32 = 1 << 21;
