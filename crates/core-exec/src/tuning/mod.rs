//! Choosing among equivalent kernels.

mod autotuner;
#[cfg(feature = "serde")]
mod profile;

pub use autotuner::{Autotuner, Choice, ChoiceReason, Measurement};

use crate::{Builder, Error, Result};

impl Builder {
    /// Chooses among equivalent ways to do `operation` on `size` rows. Each candidate is a name, and
    /// whether this device and these operands support it.
    ///
    /// It is the first supported one, unless the context [has an autotuner](crate::Context::with_autotuner).
    /// The nodes added from here to the end of the present scope are timed together as that variant.
    /// For tests, the [tuning constant](crate::Context::with_tuning) `OPERATION.variant` at `k` forces
    /// the `k`-th supported one, modulo their number.
    pub fn choose<'a>(
        &mut self,
        operation: &str,
        size: impl Into<u64>,
        candidates: &[(&'a str, bool)],
    ) -> Result<&'a str> {
        let (size, supported) = (size.into().max(1), supported(operation, candidates)?);
        let variant = match (
            self.context.tuning(&format!("{operation}.variant"), u32::MAX),
            self.context.autotuner(),
        ) {
            (u32::MAX, Some(tuner)) => tuner.select(operation, size, candidates)?.variant,
            (u32::MAX, None) => supported[0],
            (forced, _) => supported[forced as usize % supported.len()],
        };
        self.enter_operation(operation, Some(variant), Some(size));
        Ok(variant)
    }
}

/// At least one name.
fn supported<'a>(operation: &str, candidates: &[(&'a str, bool)]) -> Result<Vec<&'a str>> {
    let names: Vec<_> =
        candidates.iter().filter(|(_, is_supported)| *is_supported).map(|(name, _)| *name).collect();
    if names.is_empty() {
        return Err(Error::invalid(
            operation,
            "candidates",
            format!("has no supported variant among {candidates:?}"),
        ));
    }
    Ok(names)
}
