//! Structures that are used before they are built, and so hold zeros.
//!
//! A query that then does work for every slot hangs a real GPU at ordinary sizes. lavapipe would hide
//! that, so these tests count the work.

use gpu_primitives::{BvhBuffers, BvhQuery, BvhTopology, Graph, INVALID, Result};
use gpu_primitives_table::{HashIndex, HashIndexQuery};
use gpu_testkit::fastest;

#[test]
fn a_hash_table_that_was_never_built_is_not_searched_through() -> Result<()> {
    let mut builder = Graph::<()>::new(fastest(), "build");
    let keys = builder.row_numbers(20_000)?;
    let table = builder.add(HashIndex::new(keys))?.export(&mut builder)?;
    let never_run = builder.compile()?;

    let mut graph = Graph::<()>::new(fastest(), "probe");
    let (table, keys) = (table.import(&never_run, &mut graph)?, graph.upload("keys", &[15u32, 8, 4])?);
    let found = graph.add(HashIndexQuery::new(table, keys).statistics())?;
    let (values, statistics) = (graph.export(found.values)?, graph.export(found.statistics.unwrap().row())?);
    let mut plan = graph.compile()?;
    plan.submit(&())?;
    assert_eq!(plan.read(values)?, [INVALID; 3]);
    let probes = plan.read(statistics)?[0].longest_probe;
    assert!(probes < 1000, "a key took {probes} probes");
    Ok(())
}

/// Every node of such a tree is a box at the origin, whose children are both the root.
#[test]
fn a_bvh_that_was_never_built_is_not_descended_for_long() -> Result<()> {
    let mut graph = Graph::<()>::new(fastest(), "query");
    let tree = BvhBuffers::<3>::new(fastest(), "tree", 20_000, BvhTopology::Spatial)?;
    // Fewer queries would each be cut into parts.
    let mut points = vec![[1.0; 3]; 1 << 16];
    points[0] = [0.0; 3];
    let (tree, points) = (tree.import(&mut graph, "tree")?, graph.upload("points", &points)?);
    let found = graph.add(BvhQuery::points(tree, points).coherent())?;
    let visited = graph.export(found.visited)?;
    let mut plan = graph.compile()?;
    plan.submit(&())?;
    let visited = plan.read(visited)?[0];
    assert!(visited < 1000, "a query tested {visited} nodes");
    Ok(())
}
