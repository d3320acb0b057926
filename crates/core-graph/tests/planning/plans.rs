//! Small plans, and large ones of a known shape.

use gpu_core_graph::{
    Aspect, Graph, Node, NodeKind, Options, Schedule, Storage, TextureShape, TextureView, Usage, View,
};

use super::{step, words};

fn plan(graph: Graph) -> Schedule {
    graph.schedule(Options::default()).unwrap()
}

#[test]
fn a_chain_shares_memory_and_loses_its_dead_branch() {
    let mut graph = Graph::new();
    let image = words(&mut graph, "image", Storage::Imported, 1 << 20);
    let [grey, blurred, edges, unused] = ["grey", "blurred", "edges", "unused"]
        .map(|name| words(&mut graph, name, Storage::Transient, 1 << 20));
    step(&mut graph, "convert", &[image], grey);
    step(&mut graph, "histogram", &[grey], unused);
    step(&mut graph, "blur", &[grey], blurred);
    step(&mut graph, "sobel", &[blurred], edges);
    step(&mut graph, "threshold", &[edges], image);
    let plan = plan(graph);
    insta::assert_snapshot!(plan);
}

#[test]
fn only_overlapping_bytes_and_subresources_order_two_nodes() {
    let mut graph = Graph::new();
    let rows = words(&mut graph, "rows", Storage::Imported, 8);
    let (front, back) = (rows.slice(0..4), rows.slice(4..8));
    step(&mut graph, "front", &[], front);
    step(&mut graph, "back", &[], back);
    step(&mut graph, "seam", &[rows.slice(3..4)], rows.slice(4..5));
    step(&mut graph, "front again", &[], rows.slice(3..4));
    step(&mut graph, "nothing", &[rows.slice(0..0)], rows.slice(6..6));

    let shape = TextureShape { mips: 2, layers: 2, class: 0 };
    let whole = graph.add_texture("depth", Storage::Imported, shape, 64).unwrap();
    for (label, aspect, mips, layers) in [
        ("mip 0", Aspect::Depth, 0..1, 0..2),
        ("mip 1", Aspect::Depth, 1..2, 0..1),
        ("stencil", Aspect::Stencil, 0..2, 0..1),
        ("layer 1", Aspect::All, 0..2, 1..2),
    ] {
        let view = TextureView { aspect, mips, layers, ..whole.clone() };
        graph.add_node(Node::new(label, NodeKind::Render).with("depth", view, Usage::Attachment)).unwrap();
    }
    let plan = plan(graph);
    let label = |node| &*plan.graph().node(node).unwrap().label;
    let edges: Vec<_> =
        plan.dependencies().iter().map(|edge| [edge.predecessor, edge.node].map(label)).collect();
    let want = [
        ["front", "seam"],
        ["back", "seam"],
        ["seam", "front again"],
        ["front", "front again"],
        ["mip 0", "layer 1"],
    ];
    assert_eq!(edges, want);
}

#[test]
fn side_effects_exports_and_explicit_dependencies_keep_a_node() {
    let mut graph = Graph::new();
    let [a, b, c] = ["a", "b", "c"].map(|name| words(&mut graph, name, Storage::Transient, 1));
    let marker =
        graph.add_node(Node { has_side_effects: true, ..Node::new("marker", NodeKind::Copy) }).unwrap();
    let [exported, first, _] = [a, b, c].map(|to| step(&mut graph, "write", &[], to));
    graph.export(a.buffer).unwrap();
    graph.add_dependency(first, marker).unwrap();
    let plan = plan(graph);
    let others: Vec<_> = plan.order().iter().copied().filter(|&node| node != exported).collect();
    assert_eq!((others, plan.order().len()), (vec![first, marker], 3));
    assert_eq!(plan.allocation_of(c.buffer), None);
}

#[test]
fn a_transient_takes_the_free_memory_that_fits_it_best() {
    let mut graph = Graph::new();
    let result = words(&mut graph, "result", Storage::Imported, 1);
    let [large, small, later] =
        [4, 2, 1].map(|size| words(&mut graph, "scratch", Storage::Transient, size << 22));
    step(&mut graph, "large", &[], large);
    step(&mut graph, "small", &[large], small);
    step(&mut graph, "both", &[large, small], result);
    step(&mut graph, "later", &[result], later);
    step(&mut graph, "finish", &[later], result);
    let plan = plan(graph);
    assert_eq!(plan.allocation_of(later.buffer), plan.allocation_of(small.buffer));
    assert_eq!(plan.buffer_statistics().saved_bytes(), 1 << 24);
}

#[test]
fn strided_rows_written_in_pieces_can_be_read_whole() {
    let mut graph = Graph::new();
    let result = words(&mut graph, "result", Storage::Imported, 1);
    let rows = View { len: 4, stride_bytes: 8, ..words(&mut graph, "padded", Storage::Transient, 8) };
    step(&mut graph, "front", &[], rows.slice(0..1));
    step(&mut graph, "back", &[], rows.slice(1..4));
    step(&mut graph, "read", &[rows], result);
    assert_eq!(plan(graph).order().len(), 3);
}

#[test]
fn edges_grow_with_the_nodes_and_not_with_their_pairs() {
    const NODES: u32 = 20_000;
    let mut graph = Graph::new();
    let shared = words(&mut graph, "shared", Storage::Imported, 1);
    let slots = words(&mut graph, "slots", Storage::Imported, NODES);
    let mut last = shared;
    for node in 0..NODES {
        let next = words(&mut graph, "link", Storage::Transient, 1 << 20);
        step(&mut graph, "link", &[last, shared], next);
        step(&mut graph, "slot", &[next], slots.slice(node..node + 1));
        last = next;
    }
    step(&mut graph, "finish", &[slots], shared);
    let plan = plan(graph);
    assert_eq!(plan.order().len(), 2 * NODES as usize + 1);
    assert!(plan.dependencies().len() <= 4 * NODES as usize);
    assert!(plan.buffer_statistics().physical <= 8, "{}", plan.buffer_statistics());
}

#[test]
fn rewinding_forgets_all_that_came_after_the_checkpoint() {
    let declare = |has_detour: bool| {
        let mut graph = Graph::new();
        let result = words(&mut graph, "result", Storage::Imported, 1);
        let first = step(&mut graph, "first", &[], result);
        let checkpoint = graph.checkpoint();
        if has_detour {
            let scratch = words(&mut graph, "scratch", Storage::Exported, 1);
            let detour = step(&mut graph, "detour", &[result], scratch);
            graph.add_dependency(detour, first).unwrap();
            graph.rewind(checkpoint);
        }
        step(&mut graph, "second", &[], result);
        plan(graph).to_string()
    };
    assert_eq!(declare(true), declare(false));
}
