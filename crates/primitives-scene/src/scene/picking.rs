//! Finding what was drawn where.

use bytemuck::{Pod, Zeroable};
use gpu_primitives::{
    Builder, Compaction, Contributor, Depth, Gather, Layout, Len, List, Param, Render, Result, Rows,
    RunLengthEncode, Shader, Sort, Target, Texture, TextureInfo,
    wgpu::{self, TextureFormat},
};

use crate::steps::{append_kernel, function, mark, row_count};

/// What a fragment shader writes at location 1, as a `vec2i`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Pick {
    /// Which object it is, or −1 for the background.
    pub object: i32,
    /// Which batch that is in, or −1 for none.
    pub batch: i32,
}

impl Pick {
    /// What the target is cleared to.
    pub const BACKGROUND: Self = Self { object: -1, batch: -1 };

    /// The object, unless this is the background.
    pub fn object(self) -> Option<u32> {
        (self.object != -1).then_some(self.object as u32)
    }

    /// The batch, if there is one.
    pub fn batch(self) -> Option<u32> {
        (self.batch != -1).then_some(self.batch as u32)
    }
}

/// Declares the attachments of a draw that can be picked from: colour, a [`Pick`] for each pixel, and depth.
///
/// Coordinates are pixels from the top left.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// const CORNER: &str = "
///     struct Out { @location(0) color: vec4f, @location(1) pick: vec2i }
///     @vertex fn place(@builtin(vertex_index) k: u32) -> @builtin(position) vec4f {
///         return vec4f(f32(k & 1u) - 1.0, 1.0 - f32(k >> 1u), 0.5, 1.0);
///     }
///     @fragment fn shade() -> Out { return Out(vec4f(1.0), vec2i(7, -1)); }";
/// let mut graph = Graph::<[u32; 2]>::new(&gpu, "hover");
/// let target = graph.add(IndexPickingTarget::new(64, 64))?;
/// target.attach(graph.render(CORNER), wgpu::Color::BLACK).draw(3, 1)?;
/// let (x, y) = (graph.uniform("x", |at| at[0]), graph.uniform("y", |at| at[1]));
/// let pick = graph.add(PixelPick::new(target, x, y))?;
/// let pick = graph.export(pick.row())?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&[2, 2])?;
/// assert_eq!(plan.read(pick)?[0].object(), Some(7));
/// assert!(plan.submit(&[64, 2]).is_err());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct IndexPickingTarget {
    size: [u32; 2],
}

/// The transient textures of an [`IndexPickingTarget`].
#[derive(Clone, Copy, Debug)]
pub struct PickingTarget {
    /// `Rgba8Unorm`, for location 0.
    pub color: Texture,
    /// `Rg32Sint`, for location 1.
    pub indices: Texture,
    /// `Depth24Plus`.
    pub depth: Texture,
    size: [u32; 2],
}

impl IndexPickingTarget {
    /// A target of this many pixels.
    pub fn new(width: u32, height: u32) -> Self {
        Self { size: [width, height] }
    }
}

impl Contributor for IndexPickingTarget {
    type Output = PickingTarget;

    fn name(&self) -> &str {
        "picking target"
    }

    fn contribute(self, graph: &mut Builder) -> Result<PickingTarget> {
        let Self { size } = self;
        let mut texture =
            |label, format| graph.transient_texture(label, TextureInfo::new_2d(size[0], size[1], format));
        Ok(PickingTarget {
            color: texture("color", TextureFormat::Rgba8Unorm)?,
            indices: texture("indices", TextureFormat::Rg32Sint)?,
            depth: texture("depth", TextureFormat::Depth24Plus)?,
            size,
        })
    }
}

impl PickingTarget {
    /// The attachments for the first draw of a frame, cleared: the two colour targets in order, and the depth.
    pub fn cleared(&self, background: wgpu::Color) -> ([Target; 2], Depth) {
        let nothing = wgpu::Color { r: -1.0, g: -1.0, b: 0.0, a: 0.0 };
        let targets = [Target::new(self.color).clear(background), Target::new(self.indices).clear(nothing)];
        (targets, Depth::new(self.depth).clear(1.0))
    }

    /// Gives `render` the [cleared](Self::cleared) attachments.
    pub fn attach<'a>(&self, render: Render<'a>, background: wgpu::Color) -> Render<'a> {
        let ([color, indices], depth) = self.cleared(background);
        render.target(color).target(indices).depth(depth)
    }
}

/// The [`Pick`] at one pixel. [`IndexPickingTarget`] has an example.
///
/// A position outside the target fails the encoding that gives it. A GPU-resident one reads as background.
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct PixelPick {
    target: PickingTarget,
    position: [Param<u32>; 2],
    staging: Option<Rows<u32>>,
}

impl PixelPick {
    /// Reads the pixel at `x`, `y`.
    pub fn new(target: PickingTarget, x: Param<u32>, y: Param<u32>) -> Self {
        Self { target, position: [x, y], staging: None }
    }

    /// Also copies the pair to the first 8 bytes of `staging`, which may be a mappable import, such as a readback ticket's buffer.
    pub fn staging(self, staging: Rows<u32>) -> Self {
        Self { staging: Some(staging), ..self }
    }
}

impl Contributor for PixelPick {
    type Output = Param<Pick>;

    fn name(&self) -> &str {
        "pixel pick"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Param<Pick>> {
        for (coordinate, side) in self.position.into_iter().zip(self.target.size) {
            graph.check_at_most(coordinate, side - 1, "pixels", "pick inside the target")?;
        }
        let ([x, y], pick) = (self.position, graph.transient("pick", 1)?);
        let kernel = graph.kernel("read", Shader::bundled("scene/pick.wgsl"));
        (kernel.bind("indices", self.target.indices).bind("x", x).bind("y", y).bind("pick", pick))
            .workgroups(1, 1, 1)
            .dispatch()?;
        if let Some(staging) = self.staging {
            let staging = graph.view(staging.without_count(), Layout::new(1))?;
            graph.transfer(pick, staging)?;
        }
        Ok(pick.first())
    }
}

/// Lists the [`Pick`] of each pixel in a rectangle that is not background, row by row.
///
/// The rectangle is `[x, y, width, height]`, and is clipped to the target. Work follows its area.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// // An object for every two columns of pixels.
/// const STRIPES: &str = "
///     struct Out { @location(0) color: vec4f, @location(1) pick: vec2i }
///     @vertex fn place(@builtin(vertex_index) k: u32) -> @builtin(position) vec4f {
///         return vec4f(4.0 * vec2f(f32(k & 1u), f32(k >> 1u)) - 1.0, 0.5, 1.0);
///     }
///     @fragment fn shade(@builtin(position) at: vec4f) -> Out {
///         return Out(vec4f(1.0), vec2i(i32(at.x) / 2, -1));
///     }";
/// let mut graph = Graph::<()>::new(&gpu, "selection");
/// let target = graph.add(IndexPickingTarget::new(8, 8))?;
/// target.attach(graph.render(STRIPES), wgpu::Color::BLACK).draw(3, 1)?;
/// let rectangle = graph.literal([1, 0, 4, 2]);
/// let picks = graph.add(RegionPick::new(target, rectangle, 8).distinct())?;
/// let picks = graph.export(picks.rows)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// let objects: Vec<_> = plan.read(picks)?.iter().map(|pick| pick.object).collect();
/// assert_eq!(objects, [0, 1, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct RegionPick {
    target: PickingTarget,
    rectangle: Param<[u32; 4]>,
    capacity: u32,
    result: Option<Rows<u32>>,
    is_distinct: bool,
}

impl RegionPick {
    /// Makes room for `capacity` pairs.
    pub fn new(target: PickingTarget, rectangle: Param<[u32; 4]>, capacity: u32) -> Self {
        Self { target, rectangle, capacity, result: None, is_distinct: false }
    }

    /// Packs everything in `result` for one readback: the number of pairs due, the overflow, and then the pairs that fit.
    pub fn packed(target: PickingTarget, rectangle: Param<[u32; 4]>, result: Rows<u32>) -> Self {
        Self { result: Some(result), ..Self::new(target, rectangle, result.capacity().saturating_sub(2) / 2) }
    }

    /// Lists each pair once, where it first occurs.
    pub fn distinct(self) -> Self {
        Self { is_distinct: true, ..self }
    }

    /// The pairs of the rectangle. If they are to be distinct, it leaves out the repeats along a row.
    fn read(&self, graph: &mut Builder, pixels: u32, capacity: u32) -> Result<List<Pick>> {
        let size = graph.literal(self.target.size);
        let clip = function::<[u32; 4]>(graph, "scene/region", "clipped").bind("rectangle", self.rectangle);
        let clipped = clip.bind("size", size).over(1).lazy()?.first();
        let area = function(graph, "scene/region", "area").bind("rectangle", clipped).over(1).lazy()?.first();
        let (picks, required) = (graph.transient("picks", capacity)?, graph.transient("required", 1)?);
        let kernel = append_kernel(graph, "scene/region_pixels", Len::counted(area, pixels), &[])?;
        (kernel.define("SKIPS_REPEATS", self.is_distinct).bind("indices", self.target.indices))
            .bind("rectangle", clipped)
            .bind("start", 0u32)
            .bind("output", picks)
            .bind("required", required)
            .dispatch()?;
        List::new(graph, picks, required.first(), None)
    }
}

impl Contributor for RegionPick {
    type Output = List<Pick>;

    fn name(&self) -> &str {
        "region pick"
    }

    fn contribute(self, graph: &mut Builder) -> Result<List<Pick>> {
        if self.result.is_some_and(|result| result.capacity() < 2) {
            return Err(graph.invalid("result", "needs at least 2 words, for the count and the overflow"));
        }
        let pixels = row_count(graph, "target", self.target.size.map(u64::from).iter().product())?;
        let list = if self.is_distinct {
            let picks = self.read(graph, pixels, pixels)?.rows;
            let keys = graph.cast::<u64, _>(picks)?;
            let sorted = graph.add(Sort::indices(keys))?;
            let starts = graph.add(RunLengthEncode::new(sorted.keys))?.starts;
            let firsts = graph.add(Gather::new(sorted.values, starts).lazy())?;
            let flags = graph.transient("is first", picks)?;
            mark(graph, firsts, 1u32, flags)?;
            graph.add(Compaction::new(picks, flags).capacity(self.capacity))?
        } else {
            self.read(graph, pixels, self.capacity)?
        };
        if let Some(result) = self.result {
            let words =
                function(graph, "scene/region", "word_count").bind("count", list.count).over(1).lazy()?;
            let pack = function(graph, "scene/region", "result_word")
                .over(Len::counted(words.first(), result.capacity()));
            let pack =
                pack.bind("picks", list.rows).bind("required", list.required).bind("overflow", list.overflow);
            pack.store_in(result.without_count())?;
        }
        Ok(list)
    }
}
