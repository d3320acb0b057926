//! The executor on a real adapter, in one binary so that devices and pipelines are shared.

mod foundation;
mod runtime;
