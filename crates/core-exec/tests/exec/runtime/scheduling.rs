use gpu_core_exec::{Context, Error, Graph, Instruments, Plan, TextureInfo, wgpu};
use gpu_testkit::{Harness, Shape, devices};

use super::{bump, dry_graph, order, plus};

/// Chains of three maps, declared one after another or step by step.
fn chains(count: usize, len: u32, is_interleaved: bool) -> Plan {
    let mut graph = dry_graph();
    let mut ends = vec![graph.input::<u32>("input", len).unwrap(); count];
    let mut nodes: Vec<_> = (0..count).flat_map(|chain| (0..3).map(move |step| (chain, step))).collect();
    nodes.sort_by_key(|&(chain, step)| if is_interleaved { step } else { chain });
    for (chain, step) in nodes {
        ends[chain] = plus(&mut graph, &format!("{chain}.{step}"), ends[chain], 1u32).store().unwrap();
        if step == 2 {
            graph.export(ends[chain]).unwrap();
        }
    }
    graph.compile().unwrap()
}

#[test]
fn small_chains_advance_together_and_share_no_buffer_within_a_wave() {
    let plan = chains(3, 256, false);
    assert_eq!(order(&plan), ["0.0", "1.0", "2.0", "0.1", "1.1", "2.1", "0.2", "1.2", "2.2"]);
    assert_eq!(plan.schedule().waves(), [0..3, 3..6, 6..9]);
    assert_eq!(plan.schedule().buffer_statistics().physical, 6);
}

#[test]
fn large_chains_run_one_at_a_time_however_they_were_declared() {
    let plan = chains(3, 1 << 18, true);
    assert_eq!(order(&plan), ["0.0", "0.1", "0.2", "1.0", "1.1", "1.2", "2.0", "2.1", "2.2"]);
    assert!(plan.schedule().waves().is_empty());
    assert_eq!(plan.schedule().buffer_statistics().physical_bytes, 2 << 20);
}

#[test]
fn a_few_lookups_in_a_large_table_are_small() {
    let mut graph = dry_graph::<()>();
    let table = graph.input::<u32>("table", 1 << 22).unwrap();
    for _ in 0..3 {
        let map = graph.map::<u32>(r#"{{ table("t", 1) }} fn map(row: u32) -> u32 { return load_t(row); }"#);
        let found = map.bind("t", table).over(4096).store().unwrap();
        graph.export(found).unwrap();
    }
    assert_eq!(graph.compile().unwrap().schedule().waves(), std::slice::from_ref(&(0..3)));
}

#[test]
fn a_small_node_does_not_bring_the_scratch_of_large_work_forward() {
    let mut graph = dry_graph::<()>();
    for _ in 0..4 {
        let scratch = graph.transient::<u32>("scratch", 1 << 19).unwrap();
        let [head, rest] = [0..4, 4..1 << 19].map(|rows| graph.slice(scratch, rows).unwrap());
        graph.fill(head, 0).and(graph.fill(rest, 1)).unwrap();
        plus(&mut graph, "use", scratch, 1u32).store().and_then(|rows| graph.export(rows)).unwrap();
    }
    assert_eq!(graph.compile().unwrap().schedule().buffer_statistics().physical, 1);
}

#[test]
fn the_memory_spent_on_overlap_is_bounded() {
    let mut graph = dry_graph::<()>();
    for _ in 0..4 {
        let mut rows = graph.input::<u32>("input", 1 << 16).unwrap();
        for _ in 0..100 {
            rows = plus(&mut graph, "step", rows, 1u32).store().unwrap();
        }
        graph.export(rows).unwrap();
    }
    assert!(graph.compile().unwrap().schedule().buffer_statistics().physical_bytes <= (8 + 2) << 20);
}

#[test]
fn waves_give_the_right_rows_in_one_pass_or_in_place_in_one_each() {
    for device in devices().into_iter().take(2) {
        for (is_in_place, passes) in [(false, 1), (true, 3)] {
            let mut test = Harness::new(device);
            let ends = [0u32, 1, 2, 3, 4, 5, 6, 7].map(|chain| {
                let mut rows = test.in_out(&[chain; 300], &Shape::offset());
                for _ in 0..3 {
                    match is_in_place {
                        true => bump(&mut test, rows, 10u32).unwrap(),
                        false => rows = plus(&mut test, "step", rows, 10u32).store().unwrap(),
                    }
                }
                (test.export(rows).unwrap(), chain + 30)
            });
            let mut run = test.run();
            ends.iter().for_each(|&(rows, expected)| assert_eq!(run.read(rows), [expected; 300]));
            assert_eq!(run.plan.encoding().compute_passes, passes);

            run.plan.instrument(Instruments { share_passes: false, ..Instruments::default() }).unwrap();
            let encoding = run.again(&()).plan.encoding();
            assert_eq!((encoding.compute_passes, encoding.shared_passes), (24, 0));
        }
    }
}

#[test]
fn running_out_of_memory_fails_the_compile_and_the_next_one_works() {
    let gpu = Context::request_blocking().unwrap();
    let compile = |side: u32| {
        let mut graph = Graph::<()>::new(&gpu, "test");
        graph.persistent::<u32>("made first", 1 << 18)?;
        let size = wgpu::Extent3d { width: side, height: side, depth_or_array_layers: side };
        let info = TextureInfo {
            size,
            dimension: wgpu::TextureDimension::D3,
            ..TextureInfo::new_2d(1, 1, wgpu::TextureFormat::Rgba32Float)
        };
        graph.transient_texture("volume", info).and_then(|volume| graph.export_texture(volume))?;
        graph.compile()?.submit(&())
    };
    let refused = compile(gpu.capabilities().limits.max_texture_dimension_3d.min(4096));
    assert!(matches!(&refused, Err(Error::Device { what, .. }) if &**what == "volume"), "{refused:?}");
    let left = gpu.device().generate_allocator_report().map_or(Vec::new(), |report| report.allocations);
    assert!(left.iter().all(|allocation| allocation.name != "made first"));
    assert_eq!(compile(4), Ok(()));
}

#[test]
fn runs_of_like_nodes_give_the_same_rows_with_and_without_debug_groups() {
    for device in devices().into_iter().take(2) {
        let mut test = Harness::<u32>::with_parameters(device);
        let (rows, given) =
            (test.in_out(&[0u32; 300], &Shape::offset()), test.uniform("given", |given| *given));
        let thrice = |graph: &mut gpu_core_exec::Builder, added: gpu_core_exec::Binding| {
            graph.repeat("thrice", 3, |graph, _| bump(graph, rows, added.clone()))
        };
        thrice(&mut test, 1u32.into()).unwrap();
        test.when(given, |graph| thrice(graph, 10u32.into())).unwrap();
        thrice(&mut test, 10u32.into()).and(thrice(&mut test, given.into())).unwrap();
        let (mut run, mut expected) = (test.compile(), 0);
        for (debug_groups, given, added) in [(false, 0, 33), (false, 100, 363), (true, 100, 363)] {
            run.plan.instrument(Instruments { debug_groups, ..Instruments::default() }).unwrap();
            expected += added;
            assert_eq!(run.again(&given).read(rows), [expected; 300]);
        }
    }
}
