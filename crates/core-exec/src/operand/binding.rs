//! What a caller can bind to a shader's names.

use std::{ops::Range, sync::Arc};

use gpu_core_graph::Format;

use super::words_of;
use crate::{Function, Param, Row, Rows, Texture, handles::OperandId};

/// Anything that `bind` takes.
///
/// It converts from [`Rows`], [`Param`], [`Window`], [`Function`], [`Texture`], `&wgpu::Sampler`
/// and a `u32`, `i32` or `f32` literal. `None` loads zeros and drops stores, for optional operands.
#[derive(Clone, Debug)]
pub struct Binding(pub(super) Bound);

impl Binding {
    /// `given`, or else `default`: 1 in every row for an optional mask, for example.
    pub fn or(given: Option<impl Into<Self>>, default: impl Into<Self>) -> Self {
        given.map_or_else(|| default.into(), Into::into)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Bound {
    Nothing,
    Rows(Rows),
    Param(OperandId),
    Literal(Format, Arc<[u32]>),
    Window(Window),
    Function(OperandId),
    Texture(Texture),
    Sampler(wgpu::Sampler),
}

/// Rows of which each row of the work reads only a neighbourhood, so that they can be of any size.
///
/// Row `i` may load rows `i × numerator / denominator − before` up to, but not including,
/// `(i + 1) × numerator / denominator + after` (rounded up). A load outside gives some other row.
///
/// ```
/// # use gpu_core_exec::{Context, Graph, Window};
/// # let gpu = Context::request_blocking()?;
/// const STEPS: &str = r#"{{ window("x", "i32") }}
///     fn map(row: u32) -> i32 { return load_x(row + 1u) - load_x(row); }"#;
/// let mut graph = Graph::<()>::new(&gpu, "steps");
/// let x = graph.upload("x", &[1, 4, 2])?;
/// let steps = graph.map::<i32>(STEPS).bind("x", Window::new(x, 0, 1)).over(2).lazy()?;
/// let steps = graph.export(steps)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(steps)?, [3, -2]);
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub(crate) rows: Rows,
    before: u64,
    after: u64,
    numerator: u64,
    denominator: u64,
}

impl Window {
    /// `before` and `after` rows around the row of the same number.
    pub fn new<T>(rows: Rows<T>, before: u32, after: u32) -> Self {
        Self { rows: rows.erase(), before: before.into(), after: after.into(), numerator: 1, denominator: 1 }
    }

    /// `numerator` of these rows go with `denominator` rows of the work: 1 and 32 for a bit mask. Neither may be 0.
    pub fn ratio(self, numerator: u32, denominator: u32) -> Self {
        Self { numerator: numerator.into(), denominator: denominator.into(), ..self }
    }

    pub(super) fn has_ratio(&self) -> bool {
        self.numerator > 0 && self.denominator > 0
    }

    /// The rows that `work` may load.
    pub(crate) fn around(&self, work: &Range<u32>) -> Range<u32> {
        let start = (u64::from(work.start) * self.numerator / self.denominator).saturating_sub(self.before);
        let end = (u64::from(work.end) * self.numerator).div_ceil(self.denominator) + self.after;
        let end = end.min(self.rows.capacity().into());
        start.min(end.saturating_sub(1)) as u32..end as u32
    }

    /// Where work from `start` must end, given that the rows have a seam before `seam`.
    ///
    /// Work that reads both sides of the seam is kept short, since its rows are copied together.
    pub(crate) fn end_before(&self, start: u32, seam: u32) -> u32 {
        let clear = u64::from(seam).saturating_sub(self.after) * self.denominator / self.numerator;
        let past = (u64::from(seam) + self.before).saturating_mul(self.denominator).div_ceil(self.numerator);
        u32::try_from(if clear > start.into() { clear } else { past }).unwrap_or(u32::MAX)
    }
}

macro_rules! bindable {
    ($([$($generics:tt)*] $value:ident: $ty:ty => $bound:expr,)*) => {$(
        impl<$($generics)*> From<$ty> for Binding {
            fn from($value: $ty) -> Self {
                Self($bound)
            }
        }
    )*};
}

bindable! {
    [T] rows: Rows<T> => Bound::Rows(rows.erase()),
    [T] param: Param<T> => Bound::Param(param.id),
    [T] function: Function<T> => Bound::Function(function.id),
    [B: Into<Binding>] option: Option<B> => option.map_or(Bound::Nothing, |some| some.into().0),
    [] window: Window => Bound::Window(window),
    [] texture: Texture => Bound::Texture(texture),
    [] sampler: &wgpu::Sampler => Bound::Sampler(sampler.clone()),
    [] value: u32 => Bound::Literal(u32::format(), words_of(&value)),
    [] value: i32 => Bound::Literal(i32::format(), words_of(&value)),
    [] value: f32 => Bound::Literal(f32::format(), words_of(&value)),
}

impl Bound {
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Nothing => "`None`",
            Self::Rows(_) => "rows",
            Self::Param(_) | Self::Literal(..) => "a parameter",
            Self::Window(_) => "a window",
            Self::Function(_) => "a function",
            Self::Texture(_) => "a texture",
            Self::Sampler(_) => "a sampler",
        }
    }
}
