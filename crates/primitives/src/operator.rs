//! The associative operators of scans and reductions.

use gpu_core_exec::{Binding, Builder, Function, Kernel, Result, Row, Shader};

use crate::{Number, Summable};

/// The widest row that can be scanned or reduced: a 4×4 matrix.
const MAX_BYTES: u64 = 64;

/// An associative way to combine rows, with its identity. Rows may have up to 64 bytes.
#[derive(Clone, Debug)]
pub struct Operator<T> {
    combine: Combine<T>,
    identity: T,
    commutes: bool,
}

#[derive(Clone, Debug)]
enum Combine<T> {
    /// A function of `scan/operators.wgsl`, and the type that it is for.
    BuiltIn(&'static str, &'static str),
    Wgsl(Shader),
    Function(Function<T>),
    EachWord(Vec<Operator<u32>>),
}

impl<T: Summable> Operator<T> {
    /// Addition. Integers wrap, and floats pass on NaN and infinity.
    pub fn sum() -> Self {
        Self::built_in(if size_of::<T>() == 8 { "sum_64" } else { "sum" }, T::WGSL, T::zeroed())
    }
}

impl<T: Number> Operator<T> {
    /// The minimum. NaN is skipped, and −0 is below +0.
    pub fn min() -> Self {
        Self::built_in("least", T::WGSL, T::HIGHEST)
    }

    /// The maximum. NaN is skipped, and −0 is below +0.
    pub fn max() -> Self {
        Self::built_in("greatest", T::WGSL, T::LOWEST)
    }
}

impl Operator<u32> {
    /// Addition that stops at `u32::MAX`, for sizes that must not wrap.
    pub fn saturating_sum() -> Self {
        Self::built_in("saturating_sum", "u32", 0)
    }
}

impl<const N: usize> Operator<[u32; N]> {
    /// Combines each word of a row with an operator of its own, so that one pass gives several statistics.
    ///
    /// ```
    /// # use gpu_primitives::*;
    /// # let gpu = Context::request_blocking()?;
    /// let mut graph = Graph::<()>::new(&gpu, "sizes");
    /// let sizes = graph.upload("sizes", &[[3u32, 3], [9, 9], [4, 4]])?;
    /// let total_and_most = Operator::each_word([Operator::saturating_sum(), Operator::max()]);
    /// let found = graph.add(Reduction::new(sizes, total_and_most))?.value;
    /// let found = graph.export(found.row())?;
    ///
    /// let mut plan = graph.compile()?;
    /// plan.submit(&())?;
    /// assert_eq!(plan.read(found)?, [[16, 9]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn each_word(operators: [Operator<u32>; N]) -> Self {
        Self {
            identity: operators.each_ref().map(|operator| operator.identity),
            commutes: operators.iter().all(|operator| operator.commutes),
            combine: Combine::EachWord(operators.into()),
        }
    }
}

impl<T: Row> Operator<T> {
    /// The function `combine(a, b)` of `shader`, where `a` comes from the earlier rows.
    ///
    /// It must be associative, and leave a value unchanged on either side of `identity`.
    pub fn wgsl(shader: impl Into<Shader>, identity: T) -> Self {
        Self { combine: Combine::Wgsl(shader.into()), identity, commutes: false }
    }

    /// [`Self::wgsl`], for a function that has parameters or tables bound to it.
    pub fn function(combine: Function<T>, identity: T) -> Self {
        Self { combine: Combine::Function(combine), identity, commutes: false }
    }

    /// Promises that the order of the operands does not matter, which makes a reduction faster.
    pub fn commutative(self) -> Self {
        Self { commutes: true, ..self }
    }

    pub(crate) fn built_in(entry: &'static str, wgsl_type: &'static str, identity: T) -> Self {
        Self { combine: Combine::BuiltIn(entry, wgsl_type), identity, commutes: true }
    }

    pub(crate) fn identity(&self) -> T {
        self.identity
    }

    pub(crate) fn link(&self, graph: &mut Builder) -> Result<Monoid> {
        graph.check_limit(
            "values",
            size_of::<T>() as u64,
            MAX_BYTES,
            "bytes in a row",
            "combine its fields separately",
        )?;
        let combine = match &self.combine {
            Combine::BuiltIn(entry, wgsl_type) => {
                let map = graph.map_any(Shader::bundled("scan/operators.wgsl")).define("TYPE", *wgsl_type);
                map.label("operator").entry(entry).function()?.into()
            }
            Combine::Wgsl(shader) => {
                graph.map::<T>(shader).label("operator").entry("combine").function()?.into()
            }
            Combine::Function(function) => (*function).into(),
            Combine::EachWord(operators) => {
                let parts =
                    operators.iter().map(|operator| operator.link(graph)).collect::<Result<Vec<_>>>()?;
                let names: Vec<_> = (0..parts.len()).map(|word| format!("combine{word}")).collect();
                let map = graph.map_any(Shader::bundled("scan/each_word.wgsl")).label("operator");
                let map = names.iter().zip(parts).fold(map, |map, (name, part)| map.bind(name, part.combine));
                map.define("WORDS", T::format().words()).entry("combine").function()?.into()
            }
        };
        let is_sum = matches!(self.combine, Combine::BuiltIn("sum", "u32" | "i32"));
        Ok(Monoid {
            combine,
            identity: graph.literal(self.identity).into(),
            words: T::format().words(),
            commutes: self.commutes,
            is_sum,
        })
    }
}

/// An operator in a graph.
pub(crate) struct Monoid {
    combine: Binding,
    identity: Binding,
    pub words: u32,
    pub commutes: bool,
    /// It is the wrapping sum of one word, which can be undone.
    is_sum: bool,
}

impl Monoid {
    /// Binds what `scan/tile.wgsl` declares of the operator.
    pub fn bind<'a>(&self, kernel: Kernel<'a>, is_segmented: bool) -> Kernel<'a> {
        (kernel.define("WORDS", self.words).define("SEGMENTED", is_segmented))
            .define("IS_SUM", self.is_sum && !is_segmented)
            .bind("combine", self.combine.clone())
            .bind("identity", self.identity.clone())
    }
}
