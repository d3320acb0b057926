//! Conditions, scheduling, execution in steps, readback, timings and reports.

mod budget;
mod conditions;
mod estimates;
mod execution;
mod readback;
mod reports;
mod scheduling;
mod textures;
mod timings;
mod tuning;

use gpu_core_exec::{Binding, Builder, Capabilities, Context, Graph, Map, Plan, Rows, wgpu};

/// A device that validates everything, copies buffers and runs no shader.
fn dry() -> Context {
    gpu_testkit::noop(&Capabilities::baseline())
}

fn dry_graph<P>() -> Graph<P> {
    Graph::new(&dry(), "test")
}

fn encoder(context: &Context) -> wgpu::CommandEncoder {
    context.device().create_command_encoder(&Default::default())
}

/// `a + b`, as one pipeline that most of these tests share.
fn plus<'a>(graph: &'a mut Builder, label: &'a str, a: Rows<u32>, b: impl Into<Binding>) -> Map<'a, u32> {
    graph.map("fn map(a: u32, b: u32) -> u32 { return a + b; }").label(label).bind("a", a).bind("b", b)
}

/// Adds `b` to `rows` in place.
fn bump(graph: &mut Builder, rows: Rows<u32>, b: impl Into<Binding>) -> gpu_core_exec::Result<()> {
    plus(graph, "bump", rows, b).store_in(rows).map(drop)
}

/// The labels of the scheduled nodes.
fn order<P>(plan: &Plan<P>) -> Vec<String> {
    plan.preflight().nodes.iter().map(|node| node.label.to_string()).collect()
}

#[track_caller]
fn message<T>(result: Result<T, impl ToString>) -> String {
    result.err().expect("it should have been refused").to_string()
}
