//! The row types that the built-in operators know.

use gpu_core_exec::Row;

mod sealed {
    pub trait Sealed {}
}

/// `u32`, `i32`, `f32`, `u64` or `i64`.
pub trait Summable: Row + sealed::Sealed {
    /// The WGSL type of one word of it.
    const WGSL: &'static str;
}

/// `u32`, `i32` or `f32`.
pub trait Number: Summable + PartialOrd + std::fmt::Debug {
    /// The identity of a maximum: the lowest integer, or −∞.
    const LOWEST: Self;
    /// The identity of a minimum: the highest integer, or +∞.
    const HIGHEST: Self;
}

/// `u32` or `i32`.
pub trait Integer: Number {
    /// `u64` or `i64`.
    type Wide: Row;
}

macro_rules! numbers {
    ($($ty:ty: $wgsl:literal $(, $lowest:expr, $highest:expr)?;)*) => {$(
        impl sealed::Sealed for $ty {}

        impl Summable for $ty {
            const WGSL: &'static str = $wgsl;
        }

        $(
            impl Number for $ty {
                const LOWEST: Self = $lowest;
                const HIGHEST: Self = $highest;
            }
        )?
    )*};
}

numbers! {
    u32: "u32", u32::MIN, u32::MAX;
    i32: "i32", i32::MIN, i32::MAX;
    f32: "f32", f32::NEG_INFINITY, f32::INFINITY;
    u64: "u32";
    i64: "u32";
}

impl Integer for u32 {
    type Wide = u64;
}

impl Integer for i32 {
    type Wide = i64;
}
