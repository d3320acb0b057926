//! The benchmark cases, a module for each family.

mod aggregate;
mod bvh;
mod field;
mod graphs;
mod image;
mod pipeline;
mod runtime;
mod scene;
mod select;
mod sort;
mod table;

use gpu_testkit::bench::Case;

/// Every case.
pub fn cases() -> Vec<&'static Case> {
    [
        select::CASES,
        graphs::CASES,
        sort::CASES,
        sort::SKEWED,
        aggregate::CASES,
        runtime::CASES,
        bvh::CASES,
        image::CASES,
        pipeline::CASES,
        table::hash::CASES,
        table::group::CASES,
        table::layout::CASES,
        table::bytes::CASES,
        table::lz::CASES,
        field::CASES,
        scene::CASES,
    ]
    .into_iter()
    .flatten()
    .collect()
}
