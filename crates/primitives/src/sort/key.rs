//! Which bits of a key are compared, and how.

use gpu_core_exec::{Binding, Builder, Kernel, Result, Row};

mod sealed {
    pub trait Sealed {}
}

/// `u32`, `i32`, `f32`, `u64` or `i64`.
///
/// Floats order as [`f32::total_cmp`]: negative NaN, −∞, ..., −0, +0, ..., +∞, positive NaN.
pub trait SortKey: Row + sealed::Sealed {
    #[doc(hidden)]
    const ENCODING: Encoding;
}

#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Unsigned,
    Signed,
    Float,
}

macro_rules! keys {
    ($($ty:ty: $encoding:ident),*) => {$(
        impl sealed::Sealed for $ty {}

        impl SortKey for $ty {
            const ENCODING: Encoding = Encoding::$encoding;
        }
    )*};
}

keys!(u32: Unsigned, i32: Signed, f32: Float, u64: Unsigned, i64: Signed);

/// The order that the caller asked for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Order {
    pub is_descending: bool,
    pub key_bits: Option<u32>,
}

/// An order in a graph.
pub(super) struct Comparison {
    pub words: u32,
    pub bits: u32,
    is_float: bool,
    flip: Binding,
    compared: Binding,
}

impl Order {
    pub fn link<K: SortKey>(self, graph: &mut Builder) -> Result<Comparison> {
        let width = 8 * size_of::<K>() as u32;
        let bits = self.key_bits.unwrap_or(width);
        graph.check_limit("key_bits", bits.into(), width.into(), "bits", "the keys have no more")?;
        if bits < width && K::ENCODING != Encoding::Unsigned {
            return Err(graph.invalid("key_bits", "applies only to unsigned keys"));
        }
        let sign = u64::from(K::ENCODING == Encoding::Signed) << (width - 1);
        let mut literal = |bits: u64| match width {
            32 => Binding::from(bits as u32),
            _ => graph.literal(bits).into(),
        };
        Ok(Comparison {
            words: width / 32,
            bits,
            is_float: K::ENCODING == Encoding::Float,
            flip: literal(if self.is_descending { !sign } else { sign }),
            compared: literal(u64::MAX.checked_shr(64 - bits).unwrap_or(0)),
        })
    }
}

impl Comparison {
    /// Binds what `sort/keys.wgsl` declares.
    pub fn bind<'a>(&self, kernel: Kernel<'a>) -> Kernel<'a> {
        let kernel = kernel.define("KEY_WORDS", self.words).define("IS_FLOAT", self.is_float);
        kernel.bind("flip", self.flip.clone()).bind("compared", self.compared.clone())
    }

    /// Whether keys that compare equal are the same, so that their order cannot show.
    pub fn sees_all_bits(&self) -> bool {
        self.bits == 32 * self.words
    }
}
