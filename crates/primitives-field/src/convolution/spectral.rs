//! Convolution as a product of spectra, over overlapping blocks of the field.

use gpu_primitives::{Builder, Kernel, Param, Result, Rows};

use super::{Boundary, Shape};
use crate::fft::{Cyclic, fast_lens, most_values};

/// How the field is cut. Two blocks, one below the other, share a complex transform.
#[derive(Clone, Copy)]
struct Blocks {
    size: [u64; 2],
    across: u64,
    pairs: u64,
}

impl Blocks {
    /// The cheapest cut that fits the device, or else the one with the smallest blocks.
    fn of(graph: &Builder, Shape { size, kernel_size, .. }: Shape) -> Self {
        // Each length of a block along an axis, with the blocks that it takes, up to the first that takes one.
        let [widths, heights] = [0, 1].map(|axis| {
            let (side, overlap) = (u64::from(size[axis]), u64::from(kernel_size[axis]) - 1);
            let mut choices = Vec::new();
            // A transform has at least two values.
            for len in fast_lens((overlap + side.min(16)).max(2 - axis as u64)) {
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
        let cuts = widths.iter().flat_map(|&x| heights.iter().map(move |&y| cut(x, y)));
        let cheapest = cuts.min_by_key(|cut| cut.cost(graph).map_or(u64::MAX, |cost| cost as u64));
        cheapest.unwrap_or(cut(widths[0], heights[0]))
    }

    fn len(self) -> u64 {
        self.size[0] * self.size[1]
    }

    fn cost(self, graph: &Builder) -> Option<f64> {
        let each = Cyclic::cost(graph, self.len(), self.pairs)?;
        // Short lines waste parts of memory accesses, and a small field leaves the GPU idle.
        let each = each + if self.across > 1 { 16.0 / self.size[0] as f64 } else { 0.0 };
        Some(each * (self.len() as f64 * (self.pairs as f64 + 0.5) + 1e6))
    }
}

/// The expected time in picoseconds, or `None` if it does not fit the device.
pub(super) fn cost(graph: &Builder, shape: Shape) -> Option<f64> {
    let field = u64::from(shape.size[0]) * u64::from(shape.size[1]);
    (field <= 2 * most_values(graph)).then(|| Blocks::of(graph, shape).cost(graph))?
}

pub(super) fn convolve(
    graph: &mut Builder,
    shape: Shape,
    field: Rows<f32>,
    kernel: Rows<f32>,
    output: Rows<f32>,
) -> Result<()> {
    let advice = "choose another strategy, or request a larger `max_storage_buffer_binding_size`";
    graph.check_limit(
        "field",
        field.capacity().into(),
        2 * most_values(graph),
        "samples in one binding",
        advice,
    )?;
    let blocks = Blocks::of(graph, shape);
    let cyclic = Cyclic::new(graph, "padded field", blocks.len(), 1, blocks.pairs)?;

    // The kernel is cut as a field of one block is, for a kernel that adds no rim.
    let alone = Shape { size: shape.kernel_size, kernel_size: [1, 1], boundary: Boundary::Zero };
    let cut = Cut::new(graph, alone, blocks);
    let response =
        graph.scope("kernel", |graph| cyclic.response(graph, &|pass| cut.bind(pass, kernel, None)))?;
    let cut = Cut::new(graph, shape, blocks);
    graph.scope("blocks", |graph| {
        cyclic.convolve(graph, response, 1.0, &|pass| cut.bind(pass, field, Some(output)))
    })
}

/// The arguments of `field/overlap_save.wgsl`.
struct Cut {
    shape: Shape,
    blocks: Blocks,
    sizes: [Param<[u32; 2]>; 3],
}

impl Cut {
    fn new(graph: &mut Builder, shape: Shape, blocks: Blocks) -> Self {
        let kept = [0, 1].map(|axis| blocks.size[axis] as u32 + 1 - shape.kernel_size[axis]);
        Self { shape, blocks, sizes: [shape.size, shape.kernel_size, kept].map(|size| graph.literal(size)) }
    }

    fn bind<'a>(&self, pass: Kernel<'a>, input: Rows<f32>, output: Option<Rows<f32>>) -> Kernel<'a> {
        let Self { shape, blocks, sizes: [size, kernel_size, kept] } = *self;
        let is_near = (0..2).all(|axis| 2 * blocks.size[axis] <= shape.size[axis].into());
        pass.define("ENDS", "overlap_save")
            .define("BOUNDARY", shape.boundary.name())
            .define("IS_NEAR", is_near)
            .define("WIDE", blocks.size[0] as u32)
            .bind("input", input)
            .bind("output", output)
            .bind("size", size)
            .bind("kernel_size", kernel_size)
            .bind("kept", kept)
            .bind("across", blocks.across as u32)
    }
}
