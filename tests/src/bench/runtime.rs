//! The runtime cases.

use gpu_testkit::bench::Case;

pub(super) const CASES: &[Case] = &[];
