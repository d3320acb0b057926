//! The host's half of `lib/look_back.wgsl`.

use gpu_core_exec::{Builder, Grid, Kernel, Result, Shader};

/// The words of the state that come before its planes: see the shader.
const HEADER_WORDS: u32 = 96;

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

/// [`look_back_kernel`], for a shader whose `ITEM_WORDS` is `words`: at most 31.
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
        ..=512 => (256u32, 1u32),
        // A block's last tile waits at once. On an H100, blocks of 32 made a compaction of 2^27 rows 8% slower.
        _ => (224, 32),
    };
    // A small workgroup shortens the blocks, to no fewer than 32 tiles.
    let entries = grid.most_tiles() + grid.most_tiles().div_ceil(block.min(32));
    let planes = words.saturating_add(1).saturating_mul(2);
    let state_words = entries.max(1).next_multiple_of(32).saturating_mul(planes).saturating_add(HEADER_WORDS);
    let state = graph.workspace::<u32>("look-back state", state_words)?;
    let kernel = graph.kernel(label, shader).grid(grid).bind("state", state);
    Ok(kernel.define("FORCE_FALLBACK", force_fallback).define("BLOCK", block).define("GROUP", group))
}

/// Up to this many rows, small tiles all start at once on a large GPU.
const FEW_ROWS: u32 = 1 << 21;

/// Enough workgroups that load ahead to fill a large GPU. Those that start late find nothing left.
const AHEAD_GROUPS: u32 = 1056;

/// Whether a look-back over `rows` should set `LOADS_AHEAD`.
pub fn loads_ahead(graph: &Builder, rows: u32) -> bool {
    // A software adapter's first workgroup would take every tile, and lavapipe cuts such a long loop short.
    let few_rows = if graph.capabilities().is_software { u32::MAX } else { FEW_ROWS };
    rows > graph.context().tuning("look_back.few_rows", few_rows)
}

/// The most workgroups that a look-back should start.
pub fn max_look_back_groups(loads_ahead: bool) -> u32 {
    if loads_ahead { AHEAD_GROUPS } else { u32::MAX }
}
