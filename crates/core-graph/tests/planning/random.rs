//! Random graphs, run on a model machine: a schedule must mean what its declarations do.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use gpu_core_graph::{
    Aspect, Error, Format, Graph, Node, NodeId, NodeKind, Options, Region, ResourceId, Schedule, Storage,
    TextureShape, TextureView, Usage, View,
};
use proptest::{prelude::*, test_runner::RngSeed};

const STORAGES: [Storage; 7] = {
    use Storage::*;
    [Transient, Transient, Transient, Transient, Imported, Exported, Persistent]
};

/// Numbers that stand for a graph, whatever they are.
#[derive(Clone, Debug)]
struct Recipe {
    /// (storage, size, whether it is a texture)
    resources: Vec<(usize, u32, bool)>,
    /// For each node its uses, as (resource, usage, which part).
    nodes: Vec<Vec<(usize, usize, [u32; 4])>>,
    explicit: Vec<(usize, usize)>,
}

fn recipes() -> impl Strategy<Value = Recipe> {
    use prop::collection::vec;
    let resource = (0..STORAGES.len(), prop_oneof![1..12u32, 1..400u32], prop::bool::weighted(0.2));
    let node = vec((0..64usize, 0..3usize, [0..1000u32, 0..1000, 0..1000, 0..1000]), 1..4);
    (vec(resource, 1..12), vec(node, 0..24), vec((0..64usize, 0..64usize), 0..3))
        .prop_map(|(resources, nodes, explicit)| Recipe { resources, nodes, explicit })
}

fn part(whole: &Region, [a, b, c, d]: [u32; 4]) -> Region {
    let some = |len: u32, start: u32, more: u32| start % len..start % len + 1 + more % (len - start % len);
    match whole {
        _ if d % 4 == 0 => whole.clone(),
        Region::Buffer(view) => {
            let (words, step) = (some(view.len, a, b), 1 + c % 2);
            let (offset_bytes, len) = (4 * u64::from(words.start), (words.end - words.start).div_ceil(step));
            View { offset_bytes, len, stride_bytes: 4 * step, ..*view }.into()
        }
        Region::Texture(view) => {
            let aspect = [Aspect::All, Aspect::Depth, Aspect::Stencil][d as usize % 3];
            let (mips, layers) = (some(view.mips.end, a, b), some(view.layers.end, c, b / 7));
            TextureView { aspect, mips, layers, ..view.clone() }.into()
        }
    }
}

/// The words or subresources of a region, numbered within its resource.
fn cells(region: &Region) -> Vec<u64> {
    match region {
        Region::Buffer(view) => {
            (0..view.len).map(|row| (view.offset_bytes + u64::from(row * view.stride_bytes)) / 4).collect()
        }
        Region::Texture(view) => {
            let has_plane = |plane| view.aspect != [Aspect::Stencil, Aspect::Depth][plane as usize];
            let all = (0..1000).filter(|cell| {
                has_plane(cell % 2)
                    && view.mips.contains(&(cell / 2 % 10))
                    && view.layers.contains(&(cell / 20))
            });
            all.map(u64::from).collect()
        }
    }
}

struct Built {
    graph: Graph,
    nodes: Vec<NodeId>,
    explicit: Vec<(NodeId, NodeId)>,
}

/// A node fills each resource just before its first use, so that nothing undefined is read.
fn build(recipe: &Recipe) -> Built {
    let mut graph = Graph::new();
    let wholes = recipe.resources.iter().map(|&(storage, size, is_texture)| -> Region {
        if is_texture {
            let shape = TextureShape { mips: 2 + size % 2, layers: 2, class: u64::from(size % 3 / 2) };
            graph.add_texture("texture", STORAGES[storage], shape, 64).unwrap().into()
        } else {
            let buffer = graph.add_buffer("buffer", STORAGES[storage], 4 * u64::from(size)).unwrap();
            graph.view(buffer, Format::U32, size).unwrap().into()
        }
    });
    let wholes: Vec<_> = wholes.collect();
    let mut is_defined: Vec<_> = graph.resources().iter().map(|own| own.storage.is_initialized()).collect();
    let mut nodes = Vec::new();
    for uses in &recipe.nodes {
        let mut node = Node::new("node", [NodeKind::Compute, NodeKind::Copy][uses[0].0 / 48]);
        for &(resource, usage, choice) in uses {
            let resource = resource % wholes.len();
            if !std::mem::replace(&mut is_defined[resource], true) {
                let fill = Node::new("fill", NodeKind::Compute);
                nodes.push(
                    graph.add_node(fill.with("all", wholes[resource].clone(), Usage::StorageWrite)).unwrap(),
                );
            }
            let usage = [Usage::StorageRead, Usage::StorageWrite, Usage::StorageReadWrite][usage];
            node = node.with("operand", part(&wholes[resource], choice), usage);
        }
        match graph.add_node(node) {
            Ok(id) => nodes.push(id),
            Err(error) => assert!(matches!(error, Error::Overlap { .. }), "{error}"),
        }
    }
    let pick = |choice: usize| nodes.get(choice % nodes.len().max(1)).copied();
    let explicit: Vec<_> = recipe.explicit.iter().filter_map(|&(a, b)| pick(a).zip(pick(b))).collect();
    explicit.iter().for_each(|&(first, then)| graph.add_dependency(first, then).unwrap());
    Built { graph, nodes, explicit }
}

/// What the results hold after `order` has run. Each node writes a hash of itself and of all that it read.
fn results(schedule: &Schedule, order: &[NodeId], is_placed: bool) -> BTreeMap<(usize, u64), u64> {
    let graph = schedule.graph();
    let home = |resource: ResourceId| schedule.allocation_of(resource).filter(|_| is_placed).ok_or(resource);
    let (mut memory, mut results) = (BTreeMap::new(), BTreeMap::new());
    for id in order {
        let uses = &graph.nodes()[id.index()].uses;
        let places = |used: &gpu_core_graph::Use| {
            let resource = used.region.resource();
            cells(&used.region).into_iter().map(move |cell| (resource, cell))
        };
        let read = uses.iter().filter(|used| used.usage.reads()).flat_map(places);
        let read: Vec<_> =
            read.map(|(resource, cell)| memory.get(&(home(resource), cell)).copied()).collect();
        let value = BuildHasherDefault::<DefaultHasher>::default().hash_one((id.index(), read));
        for (resource, cell) in uses.iter().filter(|used| used.usage.writes()).flat_map(places) {
            memory.insert((home(resource), cell), value);
            if graph.resources()[resource.index()].storage.is_result() {
                results.insert((resource.index(), cell), home(resource));
            }
        }
    }
    results.into_iter().map(|((resource, cell), home)| ((resource, cell), memory[&(home, cell)])).collect()
}

/// `None` if the explicit dependencies made a cycle, which they can only by pointing backwards.
fn schedule(built: Built, reuse_transients: bool) -> Option<Schedule> {
    match built.graph.schedule(Options { reuse_transients }) {
        Err(Error::Cycle { .. }) if built.explicit.iter().any(|(first, then)| first >= then) => None,
        outcome => Some(outcome.unwrap()),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_schedule_with_reuse_gives_what_declaration_order_without_it_gives(recipe in recipes()) {
        let built = build(&recipe);
        let (declared, explicit) = (built.nodes.clone(), built.explicit.clone());
        let Some(schedule) = schedule(built, true) else { return Ok(()) };
        prop_assert_eq!(results(&schedule, schedule.order(), true), results(&schedule, &declared, false));

        let position = |node| schedule.order().iter().position(|&own| own == node);
        let hazards = schedule.dependencies().iter().map(|edge| (edge.predecessor, edge.node));
        for (first, then) in hazards.chain(explicit).filter(|&(_, then)| position(then).is_some()) {
            prop_assert!(position(first).is_some() && position(first) < position(then));
        }
    }

    #[test]
    fn no_two_live_resources_share_memory(recipe in recipes(), reuses: bool) {
        let Some(schedule) = schedule(build(&recipe), reuses) else { return Ok(()) };
        let graph = schedule.graph();
        let steps_using = |resource| -> Vec<usize> {
            let uses = |id: NodeId| graph.nodes()[id.index()].uses.iter();
            let steps = 0..schedule.order().len();
            steps.filter(|&step| uses(schedule.order()[step]).any(|used| used.region.resource() == resource)).collect()
        };
        let mut transient_bytes = 0;
        for (index, allocation) in schedule.allocations().iter().enumerate() {
            for &resident in &allocation.residents {
                prop_assert_eq!(schedule.allocation_of(resident), Some(index));
                prop_assert!(allocation.size_bytes >= graph.resource(resident)?.size_bytes);
                prop_assert_eq!(allocation.usages.union(schedule.usages(resident)), allocation.usages);
            }
            for pair in allocation.residents.windows(2) {
                let (earlier, later) = (graph.resource(pair[0])?, graph.resource(pair[1])?);
                prop_assert!(reuses && [earlier.storage, later.storage] == [Storage::Transient; 2]);
                prop_assert_eq!(earlier.texture, later.texture);
                prop_assert!(steps_using(pair[0]).last() < steps_using(pair[1]).first());
            }
            if graph.resource(allocation.residents[0])?.storage == Storage::Transient {
                transient_bytes += allocation.size_bytes;
            }
        }
        for id in graph.resource_ids().filter(|id| graph.resources()[id.index()].storage == Storage::Transient) {
            prop_assert_eq!(schedule.allocation_of(id).is_none(), steps_using(id).is_empty());
        }
        let counted = schedule.buffer_statistics().physical_bytes + schedule.texture_statistics().physical_bytes;
        prop_assert_eq!(counted, transient_bytes);
    }

    #[test]
    fn the_same_declarations_give_the_same_plan(recipe in recipes()) {
        let plan = || {
            let schedule = schedule(build(&recipe), true)?;
            Some((schedule.order().iter().map(|id| id.index()).collect::<Vec<_>>(), schedule.to_string()))
        };
        prop_assert_eq!(plan(), plan());
    }
}
