//! Every primitive against its CPU reference, in one binary so that devices and pipelines are shared.

mod aggregate;
mod bvh;
mod select;
mod sort;
