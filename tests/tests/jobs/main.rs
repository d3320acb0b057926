//! Whole jobs across crates, in one binary so that devices and pipelines are shared.

mod demo;
mod docs;
mod faults;
mod field;
mod flights;
mod pipeline;
mod raycast;
mod runtime;
mod scene;
