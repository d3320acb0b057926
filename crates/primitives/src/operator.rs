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
        };
        let is_sum = matches!(self.combine, Combine::BuiltIn("sum", "u32" | "i32"));
        Ok(Monoid {
            combine,
            identity: graph.literal(self.identity).into(),
            words: T::format().words(),
            commutes: self.commutes,
            is_sum,
            suits_look_back: is_sum || matches!(self.combine, Combine::BuiltIn("least" | "greatest", _)),
        })
    }
}

/// An operator in a graph.
pub(crate) struct Monoid {
    combine: Binding,
    identity: Binding,
    pub words: u32,
    pub commutes: bool,
    /// It is the wrapping sum of one word, which subgroups have built in.
    is_sum: bool,
    /// It is on one word, and gives the same bits in any order and grouping.
    pub suits_look_back: bool,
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
