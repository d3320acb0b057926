//! Launching the kernels that include `image/tiles.wgsl`.

use crate::{Builder, Function, Kernel, Result, Rows, Shader, Tensor, TensorType, Window, lines_around};

/// The widest rim that a stencil can have: one quad on each side.
pub(crate) const MAX_RADIUS: u32 = 4;

/// Tiles are as tall as leaves this many threads. On an H100 at 3840 x 2160, half or twice as tall took 8% more time.
const BUSY_THREADS: u32 = 1 << 17;

/// Where a filter's result goes: the last arguments that [`FilterStep::lines`](crate::FilterStep::lines) gives.
pub(crate) struct Target(pub Tensor, pub Option<Function>);

/// What a shader asks of its tiles.
pub(crate) struct Needs {
    /// The words of workgroup memory for each quad of a step.
    pub held_words: u32,
    /// The lines that it reads above and below. If there are any, it also reads a quad on each side.
    pub rim: u32,
    /// The lines of a step, if workgroup memory allows.
    pub step: u32,
    /// About the most lines of a tile.
    pub lines: u32,
}

impl Target {
    /// The bundled `shader`, which includes `image/stencil.wgsl`, ready for its own bindings.
    pub fn stencil<'a>(
        self,
        graph: &'a mut Builder,
        shader: &str,
        radius: u32,
        image: Tensor,
    ) -> Result<Kernel<'a>> {
        let (ty, quads) = (image.ty(), image.quads(graph)?);
        // Quads that are cut from words would cost a division each.
        let memory = if graph.is_computed(quads)? { image.memory() } else { None };
        let source = match memory {
            Some((words, pitch)) => bytes_around(words, pitch, ty, radius + 1, ty),
            None => lines_around(quads, ty, radius),
        };
        // On an H100, gray took 6% more time in steps of 4, and 1% more in tiles of 64 lines. A lazy source
        // is compiled twice for each line of a step.
        let step = if graph.is_computed(quads)? { 4 } else { 8 };
        let needs = Needs { held_words: ty.quad_words()?, rim: radius, step, lines: 32 };
        let width = ty.shape.width;
        let kernel = self.tiles(graph, shader, source, needs)?.define("RIM", radius);
        let kernel = kernel.define("ELEMENT", ty.element.name()).define("CHANNELS", ty.shape.channels);
        let kernel = kernel
            .define("LIKE_WIDTH", width.min(5 + (width - 1) % 4))
            .define("IS_PITCHED", memory.is_some());
        Ok(kernel.bind("source_pitch", memory.map(|(_, pitch)| pitch)))
    }

    /// Stores lazy `quads` of type `ty`.
    pub fn copy(self, graph: &mut Builder, quads: Rows, ty: TensorType) -> Result<()> {
        if self.0.memory().is_none() {
            let output = self.0.quads(graph)?;
            return graph.copy(quads, output).map(drop);
        }
        let needs = Needs { held_words: 0, rim: 0, step: 2, lines: 8 };
        let kernel = self.tiles(graph, "image/copy.wgsl", lines_around(quads, ty, 0), needs)?;
        kernel.define("WORDS", ty.quad_words()?).dispatch().map(drop)
    }

    /// The bundled `shader`, ready for its own bindings. `source` must reach to the end of a line of the result.
    pub fn tiles<'a>(
        self,
        graph: &'a mut Builder,
        shader: &str,
        source: Window,
        needs: Needs,
    ) -> Result<Kernel<'a>> {
        let (ty, Self(output, finish)) = (self.0.ty(), self);
        let (rows, pitch) = match output.memory() {
            Some((words, pitch)) => (graph.cast::<u32, _>(words)?.erase(), Some(pitch)),
            None => (output.quads(graph)?, None),
        };
        let stored = if pitch.is_some() { ty.quad_words()? } else { 0 };
        // These fit 16 KiB with any quads. On an H100, 64 or 256 threads took up to 5% more time.
        let (threads, longest_step) = match needs.held_words + stored {
            0..=1 if stored == 0 => (128u32, 8),
            0..=4 => (128, 4),
            5..=13 => (128, 2),
            _ => (64, 1),
        };
        let step = needs.step.min(longest_step);

        // The threads of a ring, and those of them that make a quad.
        let spare = if needs.rim == 0 { 0 } else { 2 };
        let rings = (3..=threads.ilog2()).rev().map(|bits| (1 << bits, (1 << bits) - spare));
        // A shorter ring has shorter accesses, so it must save a little.
        let cost = |&(ring, columns): &(u32, u32)| {
            u64::from(ty.line_quads().div_ceil(columns)) * u64::from(ring + 8)
        };
        let (ring, columns) = rings.min_by_key(cost).unwrap_or((8, 6));

        let height = ty.shape.height;
        let wanted = (ty.quads() / BUSY_THREADS).clamp((2 * needs.rim).max(1), needs.lines);
        let lines =
            (height.div_ceil(height.div_ceil(wanted)) + 2 * needs.rim).next_multiple_of(step) - 2 * needs.rim;
        let tiles = ty.line_quads().div_ceil(columns) * height.div_ceil(lines) * ty.shape.batch;

        let mut kernel = graph.kernel("tiles", Shader::bundled(shader)).over(ty.quads());
        if let Some(pitch) = pitch {
            kernel = kernel.define("FINISHES", finish.is_some()).bind("pitch", pitch);
        }
        if let Some(finish) = finish {
            kernel = kernel.bind("finish", finish);
        }
        Ok(kernel
            .max_groups(tiles.div_ceil(threads / ring))
            .define("THREADS", threads)
            .define("STEP", step)
            .define("STORED", stored)
            .bind("source", source)
            .bind("output", rows)
            .bind("width", ty.shape.width)
            .bind("height", height)
            .bind("ring_bits", ring.ilog2())
            .bind("tile_columns", columns)
            .bind("tile_lines", lines)
            .bind("tiles", tiles))
    }
}

/// `rows` that hold an image of type `ty` with a line every `pitch_bytes`, for work on the quads of `result`
/// that reads up to `lines` above and below the line in the same place.
pub(crate) fn bytes_around(
    rows: Rows,
    pitch_bytes: u32,
    ty: TensorType,
    lines: u32,
    result: TensorType,
) -> Window {
    let row_bytes = rows.format().size_bytes;
    let margin =
        (lines.min(ty.shape.height) + 1).saturating_mul(pitch_bytes.div_ceil(row_bytes)).saturating_add(2);
    let spanned = (u64::from(pitch_bytes) * u64::from(ty.lines())).div_ceil(row_bytes.into());
    Window::new(rows, margin, margin).ratio(spanned as u32, result.quads())
}
