//! Launching the kernels that include `image/tile.wgsl`.

use crate::{Builder, Kernel, Result, Rows, Shader, Tensor, lines_around};

/// The widest rim that a tile holds: one quad on each side.
pub(crate) const MAX_RADIUS: u32 = 4;

/// The bundled `shader`, from `image` to the quads `output`, ready for its own bindings.
pub(crate) fn stencil<'a>(
    graph: &'a mut Builder,
    shader: &str,
    radius: u32,
    image: Tensor,
    output: Rows,
) -> Result<Kernel<'a>> {
    let ty = image.ty();
    // Quads across, threads down, and lines for each thread. With its rim, each tile fits 16 KiB.
    let [columns, strips, lines] = match ty.quad_words()? {
        // On an H100 at 3840 x 2160, 2 or 8 lines took 10% longer, and 4 strips the same.
        1 => [32, 8, 4],
        2..=4 => [32, 4, 4],
        _ => [8, 8, 2],
    };
    let tiles = ty.line_quads().div_ceil(columns) * ty.shape.height.div_ceil(strips * lines) * ty.shape.batch;
    let source = lines_around(image.quads(graph)?, ty, radius);
    let kernel = graph.kernel("tiles", Shader::bundled(shader)).over(ty.quads()).max_groups(tiles);
    let kernel = kernel.define("ELEMENT", ty.element.name()).define("CHANNELS", ty.shape.channels);
    let kernel = kernel.define("COLUMNS", columns).define("STRIPS", strips).define("LINES", lines);
    let kernel =
        kernel.define("RADIUS", radius).bind("width", ty.shape.width).bind("height", ty.shape.height);
    Ok(kernel.bind("source", source).bind("output", output).bind("tiles", tiles))
}
