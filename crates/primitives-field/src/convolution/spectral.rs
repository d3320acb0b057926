//! Convolution as a product of spectra, over overlapping blocks of the field.

use gpu_primitives::{Builder, Map, Result, Row, Rows, Shader};

use super::Shape;
use crate::fft::{Fft2d, check_fits, fast_lens, most_values, product};

/// How the field is cut. Two blocks, one below the other, share a complex transform.
#[derive(Clone, Copy)]
struct Blocks {
    size: [u64; 2],
    across: u64,
    pairs: u64,
}

impl Blocks {
    /// The cheapest cut that fits a binding, or else the smallest.
    fn of(graph: &Builder, Shape { size, kernel_size, .. }: Shape) -> Self {
        // Each length of a block along an axis, with the blocks that it takes, up to the first that takes one.
        let [widths, heights] = [0, 1].map(|axis| {
            let (side, overlap) = (u64::from(size[axis]), u64::from(kernel_size[axis]) - 1);
            let mut choices = Vec::new();
            for len in fast_lens(overlap + side.min(32)) {
                choices.push((len, side.div_ceil(len - overlap)));
                if len >= side + overlap {
                    break;
                }
            }
            choices
        });
        let cut = |(wide, across): (u64, u64), (tall, down): (u64, u64)| Self {
            size: [wide, tall],
            across,
            pairs: across * down.div_ceil(2),
        };
        let rank = |cut: &Self| (cut.values().max(most_values(graph)), cut.cost() as u64);
        let cuts = widths.iter().flat_map(|&x| heights.iter().map(move |&y| cut(x, y)));
        cuts.min_by_key(rank).unwrap_or(cut(widths[0], heights[0]))
    }

    fn values(self) -> u64 {
        (self.size[0] * self.size[1]).saturating_mul(self.pairs)
    }

    /// Fitted on an H100, to square blocks of 128 to 1024 on a field of 4096 x 4096.
    fn cost(self) -> f64 {
        // A side costs more for each further stage of up to 16 values.
        let stages: f64 = self.size.iter().map(|&side| ((side as f64).log2() / 4.0).ceil()).sum();
        let block = (self.size[0] * self.size[1]) as f64;
        15e6 + (self.values() as f64 + block / 2.0) * (22.0 + 2.0 * stages)
    }
}

/// The expected time in picoseconds, or `None` if the blocks do not fit the device.
pub(super) fn cost(graph: &Builder, shape: Shape) -> Option<f64> {
    let blocks = Blocks::of(graph, shape);
    let field = u64::from(shape.size[0]) * u64::from(shape.size[1]);
    (blocks.values() <= most_values(graph) && field <= 2 * most_values(graph)).then(|| blocks.cost())
}

pub(super) fn convolve(
    graph: &mut Builder,
    shape: Shape,
    field: Rows<f32>,
    kernel: Rows<f32>,
    output: Rows<f32>,
) -> Result<()> {
    let blocks = Blocks::of(graph, shape);
    check_fits(graph, "padded field", blocks.values())?;
    let (size, pairs) = (blocks.size.map(|side| side as u32), blocks.pairs as u32);
    let area = size[0] * size[1];

    let response = step(graph, "pad_kernel", shape, blocks).bind("values", kernel).over(area).lazy()?;
    let response = graph.add(Fft2d::new(response, size))?;
    let cut = step(graph, "cut", shape, blocks).bind("values", field).over(area * pairs).lazy()?;
    let spectra = graph.add(Fft2d::new(cut, size).batch(pairs))?;
    let spectra = product(graph, spectra, 1, response)?;
    let convolved = graph.add(Fft2d::new(spectra, size).batch(pairs).inverse())?;
    step(graph, "join", shape, blocks).bind("blocks", convolved).store_in(output).map(drop)
}

fn step<'a, T: Row>(graph: &'a mut Builder, name: &'a str, shape: Shape, blocks: Blocks) -> Map<'a, T> {
    let (size, kernel_size) = (graph.literal(shape.size), graph.literal(shape.kernel_size));
    graph
        .map(Shader::bundled("field/overlap_save.wgsl"))
        .entry(name)
        .label(name)
        .define("BOUNDARY", shape.boundary.name())
        .define("BLOCK_X", blocks.size[0] as u32)
        .define("BLOCK_Y", blocks.size[1] as u32)
        .bind("size", size)
        .bind("kernel_size", kernel_size)
        .bind("across", blocks.across as u32)
}
