//! Swapping the rows and columns of matrices.

use gpu_primitives::{Builder, Contributor, Result, Row, Rows, Shader};

use crate::shape::{check_field, checked_len, output_for};

/// A matrix this small lies in a few cache lines, and would leave most of a block empty.
const SMALL_MATRIX: u32 = 512;

/// The best of 1024, 2048 and 4096 for 2^24 values of one or two words, on an H200.
const BLOCK_WORDS: u32 = 2048;

/// Transposes row-major matrices: `output[x * height + y] = input[y * width + x]`.
///
/// Values may be of any row type, and keep all their bits. The input may be longer than the matrices,
/// and a side of 0 writes nothing. It works at any total size.
///
/// ```
/// # use gpu_primitives_field::{Context, Graph, Transpose};
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "transpose");
/// let matrix = graph.upload("matrix", &[1u32, 2, 3, 4, 5, 6])?;
/// let turned = graph.add(Transpose::new(matrix, [3, 2]))?;
/// let turned = graph.export(turned)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(turned)?, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), gpu_primitives_field::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Transpose<T> {
    input: Rows<T>,
    size: [u32; 2],
    batch: u32,
    output: Option<Rows<T>>,
}

impl<T: Row> Transpose<T> {
    /// Transposes a matrix whose `size` is `[width, height]`: its columns, then its rows.
    pub fn new(input: Rows<T>, size: [u32; 2]) -> Self {
        Self { input, size, batch: 1, output: None }
    }

    /// Transposes this many consecutive matrices.
    pub fn batch(self, batch: u32) -> Self {
        Self { batch, ..self }
    }

    /// Writes to the first rows of `output`.
    pub fn output(self, output: Rows<T>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl<T: Row> Contributor for Transpose<T> {
    type Output = Rows<T>;

    fn name(&self) -> &str {
        "transpose"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<T>> {
        let [width, height] = self.size;
        let sides = [width, height, self.batch];
        let len = checked_len(graph, "input", &sides)?;
        let input = graph.slice(self.input, ..len.min(self.input.capacity()))?;
        check_field(graph, "input", input, &sides)?;
        let output = output_for(graph, self.output, len, &[input.erase()])?;
        if len == 0 || width == 1 || height == 1 {
            return graph.copy(input, output);
        }
        let words = T::format().words();
        let kernel = if words > 4 || width * height <= SMALL_MATRIX {
            graph.kernel("values", Shader::bundled("field/transpose_each.wgsl"))
        } else {
            let area = BLOCK_WORDS / words.next_power_of_two();
            let [wide, tall] = block(self.size, area);
            graph
                .kernel("blocks", Shader::bundled("field/transpose.wgsl"))
                .define("WIDE", wide)
                .define("TALL", tall)
        };
        kernel
            .define("WORDS", words)
            .bind("input", input)
            .bind("output", output)
            .bind("width", width)
            .bind("height", height)
            .dispatch()?;
        Ok(output)
    }
}

/// The sides of a block of `area` values: as square as it can be without hanging far over a thin matrix.
fn block([width, height]: [u32; 2], area: u32) -> [u32; 2] {
    let side = 1 << (area.ilog2() / 2);
    let wide =
        if height <= side { area / height.next_power_of_two() } else { width.min(side).next_power_of_two() };
    [wide, area / wide]
}
