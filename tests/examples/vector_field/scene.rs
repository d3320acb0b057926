//! The graph of the `vector_field` example.

use gpu_primitives_field::{Builder, FiniteDifference3d, Result, Rows, Shader};

/// Declares a square RGBA picture of four panels: gradient and divergence above, curl and Laplacian below.
pub fn declare(graph: &mut Builder, side: u32, panel_pixels: u32) -> Result<Rows<u32>> {
    let (size, spacing) = ([side; 3], [2.0 / (side - 1) as f32; 3]);
    let fields = Shader::bundled("field/example_fields.wgsl");
    // The fields are lazy: the stencils evaluate them, and only their derivatives are stored.
    let potential = graph.map(&fields).entry("potential").bind("side", side).over(side.pow(3)).lazy()?;
    let flow = graph.map::<[f32; 3]>(&fields).entry("flow").bind("side", side).over(side.pow(3)).lazy()?;

    let gradient = graph.add(FiniteDifference3d::packed_gradient(potential, size).spacing(spacing))?;
    let divergence = graph.add(FiniteDifference3d::divergence(flow, size).spacing(spacing))?;
    let curl = graph.add(FiniteDifference3d::curl(flow, size).spacing(spacing))?;
    let laplacian = graph.add(FiniteDifference3d::laplacian(potential, size).spacing(spacing))?;

    let picture = graph
        .map(Shader::bundled("field/example_march.wgsl"))
        .label("march")
        .bind("gradient", gradient)
        .bind("divergence", divergence)
        .bind("curl", curl)
        .bind("laplacian", laplacian)
        .bind("side", side)
        .bind("panel_pixels", panel_pixels)
        .over(4 * panel_pixels * panel_pixels)
        .store()?;
    graph.export(picture)
}
