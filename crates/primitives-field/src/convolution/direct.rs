//! Convolution as a sum over the kernel.

use gpu_primitives::{Builder, Kernel, Result, Rows, Shader};

use super::{Boundary, Shape};
use crate::shape::neighbourhood;

/// The longest side of a part of the kernel. With it, a block's samples fill the default workgroup memory.
const MAX_PART: u32 = 16;

/// How the work is dealt to a workgroup's 256 threads.
struct Tiling {
    /// The threads side by side.
    wide: u32,
    /// The outputs of a thread, one below the other.
    items: u32,
    /// As much of the kernel as is taken at a time.
    part: [u32; 2],
}

impl Tiling {
    fn of(Shape { size, kernel_size, .. }: Shape) -> Self {
        let (wide, items, tallest) = if size[1] < 8 { (256, 1, MAX_PART / 2) } else { (64, 8, MAX_PART) };
        let even_part = |side: u32, most: u32| side.div_ceil(side.div_ceil(most));
        Self { wide, items, part: [even_part(kernel_size[0], MAX_PART), even_part(kernel_size[1], tallest)] }
    }
}

/// The expected time in picoseconds, fitted to the `convolve_*` benchmarks on an H100.
pub(super) fn cost(shape: Shape) -> f64 {
    let Tiling { wide, items, part } = Tiling::of(shape);
    let ([width, height], [kernel_width, kernel_height]) = (shape.size, shape.kernel_size);
    let outputs =
        f64::from(width.next_multiple_of(wide)) * f64::from(height.next_multiple_of(256 / wide * items));
    let parts_down = f64::from(kernel_height.div_ceil(part[1]));
    let parts = f64::from(kernel_width.div_ceil(part[0])) * parts_down;
    let reads = f64::from(kernel_width) * parts_down * f64::from(items + part[1] - 1) / f64::from(items);
    let taps = f64::from(kernel_width) * f64::from(kernel_height);
    // An output costs its instructions or its 8 bytes of traffic, and a small field leaves the GPU idle.
    let each = (1.25 + 0.75 * parts + 0.115 * reads + 0.03 * taps).max(3.1);
    2e6 + outputs.max(f64::from(items) * 65536.0) * each
}

pub(super) fn convolve(
    graph: &mut Builder,
    label: &str,
    shape: Shape,
    field: Rows<f32>,
    kernel: Rows<f32>,
    output: Rows<f32>,
) -> Result<()> {
    let (Tiling { wide, items, part }, kernel_size) = (Tiling::of(shape), shape.kernel_size);
    let kernel_sides = graph.literal(kernel_size);
    blocks(graph, label, "field/convolve.wgsl", shape, field, output)?
        .define("PART_X", part[0])
        .define("PART_Y", part[1])
        .define("IS_WHOLE", part == kernel_size)
        .define("LAST_PART_Y", (kernel_size[1] - 1) % part[1] + 1)
        .define("WIDE", wide)
        .define("ITEMS", items)
        .bind("kernel", kernel)
        .bind("kernel_size", kernel_sides)
        .dispatch()
        .map(drop)
}

/// The bundled `shader`, which includes `field/blocks.wgsl`, ready for its own bindings.
pub(super) fn blocks<'a>(
    graph: &'a mut Builder,
    label: &'a str,
    shader: &str,
    Shape { size, kernel_size, boundary }: Shape,
    field: Rows<f32>,
    output: Rows<f32>,
) -> Result<Kernel<'a>> {
    let [width, height] = size;
    // The samples in the whole rows that the kernel reaches, above and below.
    let [above, below] = [(kernel_size[1] - 1) / 2, kernel_size[1] / 2].map(|rows| rows.min(height) * width);
    let (mut top, mut bottom, mut sideways) = (None, None, width.min(kernel_size[0] / 2));
    if boundary == Boundary::Wrap {
        top = Some(graph.slice(field, ..below)?);
        bottom = Some(graph.slice(field, field.capacity() - above..)?);
        sideways = width;
    }
    let window =
        neighbourhood(graph, field.erase(), above.saturating_add(sideways), below.saturating_add(sideways))?;
    let size = graph.literal(size);
    let kernel = graph.kernel(label, Shader::bundled(shader)).define("BOUNDARY", boundary.name());
    Ok(kernel
        .bind("field", window)
        .bind("top", top)
        .bind("bottom", bottom)
        .bind("output", output)
        .bind("size", size))
}
