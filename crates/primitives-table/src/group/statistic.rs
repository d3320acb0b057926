//! What can be asked of each group.

use std::marker::PhantomData;

use gpu_primitives::{Builder, Format, Integer, Number, Result, Row, Rows};

/// One result for each group of a [`GroupAggregation`](crate::GroupAggregation), of type `R`.
///
/// NaN is a missing value, which all but [`Self::count`] skip. Infinities take part.
#[derive(Clone, Debug)]
#[must_use = "give it to `GroupAggregation::new`"]
pub struct Statistic<R> {
    request: Request,
    result: PhantomData<R>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub(super) values: Option<Rows>,
    pub(super) wgsl_type: &'static str,
    pub(super) accumulators: &'static [Accumulator],
    /// The function of `table/group_finish.wgsl` that reads them.
    pub(super) finish: &'static str,
    pub(super) format: Format,
    pub(super) output: Option<Rows>,
}

/// A kind of `table/group_add.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Accumulator {
    pub kind: &'static str,
    pub words: u32,
    /// Its words in a slot that has only the window of an exact sum.
    pub window_words: u32,
}

const fn plain(kind: &'static str, words: u32) -> Accumulator {
    Accumulator { kind, words, window_words: words }
}

const COUNT: Accumulator = plain("count", 1);
const MIN: Accumulator = plain("min", 1);
const MAX: Accumulator = plain("max", 1);
const WRAPPING_SUM: Accumulator = plain("add", 1);
const WIDE_SUM: Accumulator = plain("wide", 2);
pub(super) const EXACT_SUM: Accumulator = Accumulator { kind: "exact", words: 12, window_words: 3 };

impl Statistic<u32> {
    /// The number of rows.
    pub fn count() -> Self {
        Self::of::<u32>(None, &[COUNT], "plain")
    }

    /// The number of rows whose value is not NaN.
    pub fn count_of(values: Rows<f32>) -> Self {
        Self::of(Some(values), &[COUNT], "plain")
    }
}

impl Statistic<f32> {
    /// The exact sum divided by the number of values, or NaN if there are none.
    pub fn mean<T: Number>(values: Rows<T>) -> Self {
        Self::of(
            Some(values),
            if T::WGSL == "f32" { &[EXACT_SUM, COUNT] } else { &[WIDE_SUM, COUNT] },
            "mean",
        )
    }
}

impl<T: Number> Statistic<T> {
    /// The sum, which is +0 for an empty group. Integers wrap.
    ///
    /// Floats are added exactly and rounded once, so the result has the same bits in every run,
    /// on every device and for any order of the rows.
    pub fn sum(values: Rows<T>) -> Self {
        match T::WGSL {
            "f32" => Self::of(Some(values), &[EXACT_SUM], "exact_sum"),
            _ => Self::of(Some(values), &[WRAPPING_SUM], "plain"),
        }
    }

    /// The minimum, with −0 below +0. An empty group gives NaN, or the highest integer.
    pub fn min(values: Rows<T>) -> Self {
        Self::of(Some(values), &[MIN], "least")
    }

    /// The maximum, with +0 above −0. An empty group gives NaN, or the lowest integer.
    pub fn max(values: Rows<T>) -> Self {
        Self::of(Some(values), &[MAX], "greatest")
    }
}

impl<T: Integer> Statistic<T> {
    /// The sum in 64 bits, which cannot wrap.
    pub fn wide_sum(values: Rows<T>) -> Statistic<T::Wide> {
        Statistic::of(Some(values), &[WIDE_SUM], "wide_sum")
    }
}

impl<R: Row> Statistic<R> {
    /// Writes the results to the first rows of `output`.
    pub fn output(mut self, output: Rows<R>) -> Self {
        self.request.output = Some(output.erase());
        self
    }

    fn of<T: Number>(
        values: Option<Rows<T>>,
        accumulators: &'static [Accumulator],
        finish: &'static str,
    ) -> Self {
        let (values, format) = (values.map(Rows::erase), R::format());
        let request = Request { values, wgsl_type: T::WGSL, accumulators, finish, format, output: None };
        Self { request, result: PhantomData }
    }
}

/// One [`Statistic`], or a tuple of up to six. The output has the same shape.
pub trait Statistics {
    /// A column for each statistic.
    type Output;

    #[doc(hidden)]
    fn requests(&self) -> Vec<Request>;

    /// Takes the column of each request from the end of `columns`.
    #[doc(hidden)]
    fn outputs(graph: &mut Builder, columns: &mut Vec<Rows>) -> Result<Self::Output>;
}

impl<R: Row> Statistics for Statistic<R> {
    type Output = Rows<R>;

    fn requests(&self) -> Vec<Request> {
        vec![self.request.clone()]
    }

    fn outputs(graph: &mut Builder, columns: &mut Vec<Rows>) -> Result<Rows<R>> {
        let column = columns.pop().ok_or_else(|| graph.invalid("statistics", "has no column"))?;
        graph.cast(column)
    }
}

macro_rules! tuples {
    ($(($($result:ident $position:tt),*))*) => {$(
        impl<$($result: Row),*> Statistics for ($(Statistic<$result>,)*) {
            type Output = ($(Rows<$result>,)*);

            fn requests(&self) -> Vec<Request> {
                vec![$(self.$position.request.clone()),*]
            }

            fn outputs(graph: &mut Builder, columns: &mut Vec<Rows>) -> Result<Self::Output> {
                Ok(($(Statistic::<$result>::outputs(graph, columns)?,)*))
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
