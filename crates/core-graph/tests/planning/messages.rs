//! Each error names the node, the resource and the way out.

use gpu_core_graph::{
    Error, Format, Graph, Node, NodeKind, Options, Storage, TextureShape, TextureView, Usage, View,
};

use super::{step, words};

const SHAPE: TextureShape = TextureShape { mips: 2, layers: 1, class: 0 };

#[test]
fn declarations_are_refused_with_their_values() {
    let mut graph = Graph::new();
    let rows = words(&mut graph, "rows", Storage::Imported, 8);
    let texture = graph.add_texture("picture", Storage::Imported, SHAPE, 64).unwrap();
    let foreign = words(&mut Graph::new(), "foreign", Storage::Imported, 8);
    let node = || Node::new("blur", NodeKind::Compute);
    let shifted = node().with("from", rows.slice(0..5), Usage::StorageRead);
    let outcomes = [
        graph.add_buffer("vast", Storage::Transient, u64::MAX).map(drop),
        graph.add_texture("flat", Storage::Transient, TextureShape { mips: 0, ..SHAPE }, 0).map(drop),
        graph.view(rows.buffer, Format::U32, 9).map(drop),
        graph.view(rows.buffer, Format::opaque(6), 1).map(drop),
        graph.view(texture.texture, Format::U32, 1).map(drop),
        graph.check_view(View { offset_bytes: 2, len: 1, ..rows }).map(drop),
        graph.check_view(View { offset_bytes: u64::MAX - 3, ..rows }).map(drop),
        graph.check_view(View { stride_bytes: 0, ..rows }).map(drop),
        graph.check_texture_view(&TextureView { mips: 1..3, ..texture.clone() }),
        graph.add_node(node().with("from", foreign, Usage::StorageRead)).map(drop),
        graph.add_node(node().with("from", texture, Usage::Uniform)).map(drop),
        graph.add_node(shifted.with("to", rows.slice(4..8), Usage::StorageWrite)).map(drop),
    ];
    let errors = outcomes.map(|outcome| outcome.unwrap_err().to_string()).join("\n");
    insta::assert_snapshot!(errors);
    assert_eq!((graph.resources().len(), graph.nodes().len()), (2, 0));
}

fn refusal(graph: Graph) -> Error {
    graph.schedule(Options::default()).unwrap_err()
}

#[test]
fn reading_what_nothing_wrote_names_the_gap() {
    let mut graph = Graph::new();
    let [scratch, result] = [("scratch", Storage::Transient), ("result", Storage::Imported)]
        .map(|(label, storage)| words(&mut graph, label, storage, 8));
    step(&mut graph, "front", &[], scratch.slice(0..2));
    step(&mut graph, "back", &[], scratch.slice(6..8));
    step(&mut graph, "sum", &[scratch], result);
    step(&mut graph, "too late", &[], scratch);
    let of_buffer = refusal(graph);

    let mut graph = Graph::new();
    let whole = graph.add_texture("pyramid", Storage::Exported, SHAPE, 64).unwrap();
    let base = TextureView { mips: 0..1, ..whole.clone() };
    graph.add_node(Node::new("clear", NodeKind::Render).with("to", base, Usage::ClearedAttachment)).unwrap();
    graph.add_node(Node::new("draw", NodeKind::Render).with("to", whole, Usage::Attachment)).unwrap();
    let errors = format!("{of_buffer}\n{}", refusal(graph));
    insta::assert_snapshot!(errors);
}

#[test]
fn a_cycle_is_shown_without_the_nodes_that_only_wait_for_it() {
    let mut graph = Graph::new();
    let [image, blurred, edges, mask] =
        ["image", "blurred", "edges", "mask"].map(|label| words(&mut graph, label, Storage::Imported, 1));
    step(&mut graph, "load", &[], image);
    let blur = step(&mut graph, "blur", &[image], blurred);
    let sobel = step(&mut graph, "sobel", &[blurred], edges);
    step(&mut graph, "threshold", &[edges], mask);
    graph.add_dependency(sobel, blur).unwrap();
    let error = refusal(graph);
    insta::assert_snapshot!(error);
}
