use gpu_core_exec::{Builder, Completeness, Cost, Error, Usage, Values, core_graph::Decider, wgpu};

use super::{dry_graph, message, plus};

const GATHER: &str = r#"
    {{ rows("index", "u32") }} {{ table("source", "u32") }} {{ rows("output", "u32") }}
    fn each_row(row: u32) { store_output(row, load_source(load_index(row))); }
    {% include "lib/each_row.wgsl" %}"#;

fn gather(graph: &mut Builder) -> gpu_core_exec::Kernel<'_> {
    let [index, source, output] = [1024, 4096, 1024].map(|len| graph.persistent::<u32>("rows", len).unwrap());
    graph.kernel("gather", GATHER).bind("index", index).bind("source", source).bind("output", output)
}

fn cost(workgroups: u64, invocations: u64, bytes_read: u64, bytes_written: u64) -> Cost {
    Cost { commands: 1, workgroups, invocations, bytes_read, bytes_written }
}

fn costs(graph: &Builder) -> Vec<Cost> {
    graph.preflight().nodes.iter().map(|node| node.cost.unwrap()).collect()
}

#[test]
fn a_kernel_counts_its_rows_and_the_sources_of_its_lazy_operands() {
    let mut graph = dry_graph::<()>();
    let [a, b] = ["a", "b"].map(|label| graph.persistent::<u32>(label, 3000).unwrap());
    let lazy = plus(&mut graph, "lazy", a, b).lazy().unwrap();
    plus(&mut graph, "stored", lazy, 1u32).store().unwrap();
    assert_eq!(costs(&graph), [cost(3, 3000, 24_000, 12_000)]);
}

#[test]
fn slices_are_whole_tiles_and_share_a_table_between_them() {
    let mut graph = dry_graph::<()>();
    graph.sliced(1000, |graph| gather(graph).dispatch()).unwrap();
    assert_eq!(
        costs(&graph),
        [cost(3, 768, 768 * 4 + 12_288, 768 * 4), cost(1, 256, 256 * 4 + 4096, 256 * 4)]
    );
}

#[test]
fn slices_are_bounded_in_number_and_the_innermost_limit_wins() {
    let mut graph = dry_graph::<()>();
    let pieces = |graph: &mut Builder| Ok((graph.slice_rows(), graph.grid(1 << 30, 256, 1, &[])?.pieces()));
    assert_eq!(graph.sliced(1, pieces), Ok((Some(1), 1024)));
    assert_eq!(graph.sliced(1, |graph| graph.sliced(u32::MAX, pieces)), Ok((None, 1)));
    assert!(message(graph.sliced(0, pieces)).contains("`max_rows` is 0"));
    assert_eq!(graph.slice_rows(), None);
}

#[test]
fn a_corrected_figure_is_shared_out_by_rows() {
    let mut graph = dry_graph::<()>();
    let declare = |graph: &mut Builder| {
        gather(graph).operation("gather", "plain").estimate(|cost| cost.bytes_read = 8192).dispatch()
    };
    graph.sliced(1000, declare).unwrap();
    assert_eq!(costs(&graph), [cost(3, 768, 6144, 3072), cost(1, 256, 2048, 1024)]);
    assert_eq!(graph.preflight().nodes[1].operation.as_ref().unwrap().to_string(), "gather (plain)");
}

#[test]
fn preflight_totals_conditional_nodes_and_a_strict_one_names_the_unestimated() {
    let preflight = |estimate: Option<Cost>| {
        let mut graph = dry_graph::<bool>();
        let (flag, rows) =
            (graph.condition("flag", |flag| *flag), graph.persistent::<u32>("rows", 100).unwrap());
        graph.when(flag, |graph| graph.fill(rows, 1)).unwrap();
        graph.publish("filled", rows, Completeness::Partial).unwrap();
        let node = estimate
            .into_iter()
            .fold(graph.raw("mine").uses(rows, Usage::CopyDestination), |node, cost| node.estimate(cost));
        node.copy(|_| Ok(|_: &mut wgpu::CommandEncoder, _: &Values| {})).unwrap();
        graph.compile().unwrap().preflight()
    };
    let lax = preflight(None);
    assert_eq!((lax.total, lax.estimated, lax.conditional), (cost(1, 100, 0, 400), 2, 1));
    assert_eq!(
        (lax.nodes[0].condition, &*lax.nodes[1].mark.as_ref().unwrap().result),
        (Some(Decider::Cpu), "filled")
    );
    assert_eq!(
        (lax.buffer.size_bytes, lax.binding.size_bytes, lax.binding.limit_bytes, lax.fits()),
        (400, 400, 128 << 20, true)
    );
    assert_eq!(
        lax.strict(),
        Err(Error::MissingEstimates { graph: "test".into(), nodes: vec!["mine".into()] })
    );
    assert_eq!(preflight(Some(cost(0, 0, 0, u64::MAX))).strict().unwrap().total.bytes_written, u64::MAX);
}

#[test]
fn a_plain_kernel_counts_its_invocations() {
    let mut graph = dry_graph::<()>();
    let rows = graph.persistent::<u32>("rows", 10).unwrap();
    let shader = "@group(0) @binding(0) var<storage, read_write> rows: array<u32>;
        @compute @workgroup_size(8, 4) fn main() { rows[0] += 1u; }";
    graph.kernel("plain", shader).bind("rows", rows).workgroups(3, 2, 1).dispatch().unwrap();
    assert_eq!(costs(&graph), [cost(6, 192, 40, 40)]);
}
