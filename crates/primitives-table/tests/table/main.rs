//! Every operation against its CPU reference, in one binary so that pipelines are shared.

#[cfg(feature = "arrow")]
mod arrow;
mod group;
mod hash;
mod layout;
mod lz;
mod reference;

/// The text of the error that adding `contributor` gives.
fn refusal<C: gpu_primitives::Contributor>(graph: &mut gpu_primitives::Builder, contributor: C) -> String {
    graph.add(contributor).err().expect("it was accepted").to_string()
}

/// A graph on a device that runs nothing.
fn dry_graph() -> gpu_primitives::Graph {
    gpu_primitives::Graph::new(&gpu_testkit::noop(&gpu_primitives::Capabilities::baseline()), "test")
}
