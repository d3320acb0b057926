//! All rows combined into one.

use gpu_core_exec::{
    Any, Binding, Builder, Contributor, Format, Map, Param, Result, Row, Rows, Scalar, Shader,
};

use crate::{Integer, Number, Operator, Summable, spans::Items};

/// Combines rows of `T` into one `R`. If no row takes part, the result is the operator's identity.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "range");
/// let values = graph.upload("values", &[2.5f32, f32::NAN, -1.0, f32::INFINITY])?;
/// let extent = graph.add(Reduction::extent(values))?;
/// let (range, count) = (graph.export(extent.value.row())?, graph.export(extent.count.row())?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(range)?, [[-1.0, 2.5]]);
/// assert_eq!(plan.read(count)?, [2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Reduction<T, R = T> {
    values: Rows<T>,
    method: Method<T>,
    /// The function of `reduce/items.wgsl` that says which numbers take part, and their type.
    filter: Option<(&'static str, &'static str)>,
    mask: Option<Rows<u32>>,
    output: Option<Rows<R>>,
}

#[derive(Clone, Debug)]
enum Method<T> {
    Direct(Operator<T>),
    /// Functions of `reduce/items.wgsl` turn each number into a pair, and the combined pair into the result.
    Pairs {
        item: &'static str,
        operator: Operator<u64>,
        result: Option<&'static str>,
    },
}

/// The outputs of a [`Reduction`].
#[derive(Clone, Copy, Debug)]
pub struct Reduced<R> {
    /// The result.
    pub value: Param<R>,
    /// How many rows took part. Reading it adds a pass.
    pub count: Param<u32>,
}

impl<T: Row> Reduction<T> {
    /// Combines the rows, in order, with any operator.
    pub fn new(values: Rows<T>, operator: Operator<T>) -> Self {
        Self { values, method: Method::Direct(operator), filter: None, mask: None, output: None }
    }
}

impl<T: Summable> Reduction<T> {
    /// The sum; see [`Operator::sum`].
    pub fn sum(values: Rows<T>) -> Self {
        Self::new(values, Operator::sum())
    }
}

impl<T: Integer> Reduction<T> {
    /// The sum in 64 bits, which cannot wrap.
    pub fn wide_sum(values: Rows<T>) -> Reduction<T, T::Wide> {
        Self::of_pairs(values, "counts_always", "widened", Operator::sum(), None)
    }
}

impl<T: Number> Reduction<T> {
    /// The minimum; see [`Operator::min`].
    pub fn min(values: Rows<T>) -> Self {
        Self { filter: Some(("counts_unless_nan", T::WGSL)), ..Self::new(values, Operator::min()) }
    }

    /// The maximum; see [`Operator::max`].
    pub fn max(values: Rows<T>) -> Self {
        Self { filter: Some(("counts_unless_nan", T::WGSL)), ..Self::new(values, Operator::max()) }
    }

    /// The least and the greatest finite value, for choosing a domain; `[0, 0]` if there is none.
    pub fn extent(values: Rows<T>) -> Reduction<T, [T; 2]> {
        Self::of_pairs(
            values,
            "counts_if_finite",
            "both_ends",
            Operator::built_in("least_of_each", "u32", u64::MAX),
            Some("extent"),
        )
    }

    /// The lowest row that holds the minimum, or [`INVALID`](crate::INVALID) if no row takes part.
    pub fn argmin(values: Rows<T>) -> Reduction<T, u32> {
        Self::winner(values, "ranked_up")
    }

    /// The lowest row that holds the maximum, or [`INVALID`](crate::INVALID) if no row takes part.
    pub fn argmax(values: Rows<T>) -> Reduction<T, u32> {
        Self::winner(values, "ranked_down")
    }

    fn winner(values: Rows<T>, item: &'static str) -> Reduction<T, u32> {
        Self::of_pairs(
            values,
            "counts_unless_nan",
            item,
            Operator::built_in("least_64", "u32", u64::MAX),
            Some("winning_row"),
        )
    }

    fn of_pairs<R>(
        values: Rows<T>,
        filter: &'static str,
        item: &'static str,
        operator: Operator<u64>,
        result: Option<&'static str>,
    ) -> Reduction<T, R> {
        Reduction {
            values,
            method: Method::Pairs { item, operator, result },
            filter: Some((filter, T::WGSL)),
            mask: None,
            output: None,
        }
    }
}

impl<T, R> Reduction<T, R> {
    /// Only the rows where `mask` is true take part.
    pub fn mask(self, mask: Rows<u32>) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Writes the result to the first row of `output`.
    pub fn output(self, output: Rows<R>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl<T: Row, R: Row> Contributor for Reduction<T, R> {
    type Output = Reduced<R>;

    fn name(&self) -> &str {
        "reduction"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Reduced<R>> {
        let lens =
            [("values", self.values.len())].into_iter().chain(self.mask.map(|mask| ("mask", mask.len())));
        let len = graph.common_len(lens)?.unwrap_or(self.values.len());
        let output = graph.output("result", self.output, 1)?;
        let inputs: Vec<_> = [self.values.erase()].into_iter().chain(self.mask.map(Rows::erase)).collect();
        graph.check_disjoint(&inputs, &[output.erase()])?;

        let words = T::format().words();
        let bits = graph.field_of(
            self.values,
            0,
            if words <= 4 { Format::vector(Scalar::U32, words) } else { T::format() },
        )?;
        let mask = Binding::or(self.mask, 1u32);
        let (filter, wgsl_type) = self.filter.unwrap_or(("counts_always", "u32"));
        let counts = item_map(graph, filter, wgsl_type)
            .bind("bits", self.filter.map(|_| bits))
            .bind("mask", mask.clone())
            .over(len)
            .lazy()?;

        match self.method {
            Method::Direct(operator) if self.mask.is_none() => {
                reduce(graph, bits, &operator, output.erase())?
            }
            Method::Direct(operator) => {
                let identity = graph.literal(operator.identity());
                let masked = graph
                    .map_any(Shader::bundled("rows/or_else.wgsl"))
                    .label("masked")
                    .define("WORDS", words);
                let masked =
                    masked.bind("value", bits).bind("mask", mask).bind("otherwise", identity).lazy()?;
                reduce(graph, masked, &operator, output.erase())?;
            }
            Method::Pairs { item, operator, result } => {
                let pairs =
                    item_map(graph, item, wgsl_type).bind("bits", bits).bind("counts", counts).lazy()?;
                let mut target = output.erase();
                if let Some(result) = result {
                    let bits = graph.field_of(output, 0, Format::opaque(R::format().size_bytes))?;
                    target = item_map(graph, result, wgsl_type).before::<u64>(bits)?.erase();
                }
                reduce(graph, pairs, &operator, target)?;
            }
        }
        let count = graph.scope("count", |graph| {
            let count = graph.transient::<u32>("result", 1)?;
            reduce(graph, counts, &Operator::<u32>::sum(), count.erase()).map(|()| count.first())
        })?;
        Ok(Reduced { value: output.first(), count })
    }
}

fn item_map<'a>(graph: &'a mut Builder, entry: &'a str, wgsl_type: &str) -> Map<'a, Any> {
    graph.map_any(Shader::bundled("reduce/items.wgsl")).label(entry).entry(entry).define("TYPE", wgsl_type)
}

fn reduce<T: Row>(graph: &mut Builder, rows: Rows, operator: &Operator<T>, output: Rows) -> Result<()> {
    let monoid = &operator.link(graph)?;
    Items { rows, monoid, is_segmented: false, is_unordered: monoid.commutes }.reduce(graph, output)
}
