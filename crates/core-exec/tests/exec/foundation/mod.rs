//! Operands, the linker, and each kind of node.

mod draws;
mod encoding;
mod lazy;
mod lengths;
mod messages;
mod operands;
mod pieces;
mod plain;
mod ports;
mod quads;
mod random;
mod raw;
mod state;

use gpu_core_exec::{Builder, Capabilities, Graph, Plan, Row, Rows};
use gpu_testkit::{Device, Harness, devices, noop};

/// The devices that differ in what the linker emits: it makes no use of subgroups.
fn linking_devices() -> impl Iterator<Item = &'static Device> {
    devices().into_iter().filter(|device| device.name != "unknown width")
}

/// A graph that validates everything and runs no shader.
fn dry_graph<P>() -> Graph<P> {
    Graph::new(&noop(&Capabilities::baseline()), "test")
}

/// A shader that has `declarations`, and runs `body` for each `row`.
fn each_row(declarations: &str, body: &str) -> String {
    format!("{declarations}\nfn each_row(row: u32) {{ {body} }}\n{{% include \"lib/each_row.wgsl\" %}}")
}

/// Exports `rows`, runs the graph once, and reads them.
#[track_caller]
fn result<T: Row>(mut test: Harness, rows: Rows<T>) -> Vec<T> {
    let rows = test.export(rows).unwrap();
    test.run().read(rows)
}

/// `a + b`, lazily.
#[track_caller]
fn plus(graph: &mut Builder, a: Rows<u32>, b: impl Into<gpu_core_exec::Binding>) -> Rows<u32> {
    graph.map("fn map(a: u32, b: u32) -> u32 { return a + b; }").bind("a", a).bind("b", b).lazy().unwrap()
}

/// The nodes that were not dropped.
fn nodes<P>(plan: &Plan<P>) -> usize {
    plan.schedule().order().len()
}
