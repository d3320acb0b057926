use gpu_primitives::{Domain, Histogram, Shader};
use gpu_testkit::{Harness, Shape, assert_same, check, fastest, proptest::prelude::*, random_u32, rules};

use super::{reference, refusal};

#[test]
fn histogram_follows_the_rules() {
    rules::check(|trial| {
        let (values, host) = trial.column(|random| random as i32);
        let (mask, host_mask) = trial.column(|random| random & 6);
        let (output, domain) = (trial.output(40), [-2_000_000_000, 1_000_000_007]);
        let resident = trial.resident(domain);
        trial.add(Histogram::new(values, 37, resident).mask(mask).output(output))?;
        let kept = host.iter().zip(&host_mask).filter(|(_, mask)| **mask != 0);
        trial.expect_in(
            output,
            reference::count(kept.map(|(&v, _)| reference::integer_bin(v, domain, 37)), 37),
        );
        Ok(())
    });
}

#[test]
fn more_bins_than_workgroup_memory_count_right_with_a_crowded_one() {
    rules::check(|trial| {
        let (values, host) = trial.column(|random| if random % 3 == 0 { 5 } else { random >> 18 });
        let counts = trial.add(Histogram::indices(values, 13_000))?;
        trial.expect(counts, reference::count(host.iter().map(|&v| (v < 13_000).then_some(v)), 13_000));
        Ok(())
    });
}

#[test]
fn integers_on_and_beside_every_edge_are_binned_exactly() {
    let width =
        prop_oneof![0..300u32, any::<u32>(), u32::MAX - 2..=u32::MAX, (0..32u32).prop_map(|bits| 1 << bits)];
    let bins = prop_oneof![1..300u32, Just(256), Just(65_536), 65_537..400_000u32];
    check(60, (width, any::<u32>(), bins), |(width, lo, bins)| {
        let lo = lo.min(u32::MAX - width);
        let domain = [lo, lo + width];
        let edges = random_u32(1, 500).into_iter().map(|random| random % (bins + 1)).chain([0, bins]);
        let near = edges.map(|edge| lo + (u64::from(edge) * u64::from(width) / u64::from(bins)) as u32);
        let host: Vec<_> = near.flat_map(|at| [at.wrapping_sub(1), at, at.wrapping_add(1)]).collect();
        let mut test = Harness::new(fastest());
        let values = test.input(&host, &Shape::packed());
        let counts = test.add(Histogram::new(values, bins, domain)).unwrap();
        let counts = test.export(counts).unwrap();
        let want = reference::count(host.iter().map(|&v| reference::integer_bin(v, domain, bins)), bins);
        assert_same(&test.run().read(counts), &want, (domain, bins));
    });
}

#[test]
fn axis_binning_is_monotone_and_within_its_tolerance_at_every_scale() {
    const BIN: &str = r#"{% include "lib/axis_bin.wgsl" %}
        fn map(value: f32, lo: f32, hi: f32, n: u32) -> u32 { return axis_bin(value, lo, hi, n); }"#;
    let tiny = f32::from_bits(1);
    let domains = [
        [0.0, 10.0],
        [-0.0, 0.0],
        [3.5, 3.5],
        [f32::MIN, f32::MAX],
        [0.0, f32::MAX],
        [-3.0 * tiny, 700.0 * tiny],
        [-1e-37, 1e-30],
        [1e6, 1e6 + 1.0],
        [1.0, 0.0],
        [0.0, f32::INFINITY],
        [f32::NAN, 1.0],
    ];
    for ([lo, hi], n) in domains.into_iter().flat_map(|domain| [1, 10, 4099].map(|n| (domain, n))) {
        let between =
            |k: u32| (f64::from(lo) + (f64::from(hi) - f64::from(lo)) * f64::from(k) / 1000.0) as f32;
        let mut host: Vec<_> =
            (0..=1000).map(between).flat_map(|v| [v.next_down(), v, v.next_up()]).collect();
        host.extend([f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0, tiny]);
        host.sort_by(f32::total_cmp);
        let mut test = Harness::new(fastest());
        let values = test.input(&host, &Shape::packed());
        let map = test.map::<u32>(Shader::from(BIN)).bind("value", values);
        let bins = map.bind("lo", lo).bind("hi", hi).bind("n", n).store().unwrap();
        let bins = test.export(bins).unwrap();
        let bins = test.run().read(bins);
        for (&value, &bin) in host.iter().zip(&bins) {
            let allowed = reference::axis_bins(value, [lo, hi], n).unwrap_or(u32::MAX..=u32::MAX);
            assert!(allowed.contains(&bin), "{value:e} is in bin {bin} of {n} over {lo:e}..={hi:e}");
        }
        assert!(bins.iter().filter(|&&bin| bin < n).is_sorted(), "{n} bins over {lo:e}..={hi:e}");
    }
}

#[test]
fn an_automatic_domain_ignores_the_mask_and_whole_floats_on_edges_go_up() {
    let host: Vec<_> = (0..=147).map(|v| v as f32).chain([f32::INFINITY, f32::NAN]).collect();
    let mut test = Harness::new(fastest());
    let values = test.input(&host, &Shape::strided());
    let mask = test.input(&host.iter().map(|&v| u32::from(v != 0.0)).collect::<Vec<_>>(), &Shape::packed());
    let counts = test.add(Histogram::new(values, 49, Domain::Auto).mask(mask)).unwrap();
    let counts = test.export(counts).unwrap();
    let counts = test.run().read(counts);
    assert_eq!(counts, [&[2][..], &[3; 47], &[4]].concat());
    assert!(reference::is_histogram_of(
        &counts,
        host[1..].iter().map(|&v| reference::axis_bins(v, [0.0, 147.0], 49))
    ));
}

#[test]
fn explicit_edges_compare_exactly_and_bad_resident_ones_count_nothing() {
    let good = [-2.0, -0.0, f32::from_bits(1), 7.5];
    let host = [-2.1, -2.0, -0.0, 0.0, f32::from_bits(1), 7.5, 7.6, f32::NAN, -f32::NAN, f32::INFINITY];
    let want = reference::count(host.map(|v| reference::edge_bin(v, &good)), 3);
    assert_eq!(want, [1, 2, 2]);
    let mut test = Harness::new(fastest());
    let values = test.input(&host, &Shape::offset());
    let mut all = vec![test.add(Histogram::with_edges(values, &good)).unwrap()];
    for edges in [good, [-2.0, -0.0, 0.0, 7.5], [-2.0, 0.0, 1.0, f32::INFINITY]] {
        let edges = test.input(&edges, &Shape::packed());
        all.push(test.add(Histogram::with_resident_edges(values, edges)).unwrap());
    }
    let all: Vec<_> = all.into_iter().map(|counts| test.export(counts).unwrap()).collect();
    let run = test.run();
    let got: Vec<_> = all.into_iter().map(|counts| run.read(counts)).collect();
    assert_eq!(got, [want.clone(), want, vec![0; 3], vec![0; 3]]);
}

#[test]
fn values_on_and_beside_edges_are_binned_however_the_edges_crowd() {
    let spread =
        |bins: u32, from: u32, shift: u32| -> Vec<_> { (0..=bins).map(|k| from + (k << shift)).collect() };
    let crowded = [spread(700, 0, 0), spread(30, 1 << 31, 9), vec![u32::MAX]].concat();
    for edges in [spread(1, 5, 0), spread(1024, 9, 21), spread(1025, 9, 3), crowded] {
        let host: Vec<_> =
            edges.iter().flat_map(|&at| [at.wrapping_sub(1), at, at.wrapping_add(1)]).collect();
        let (mut test, bins) = (Harness::new(fastest()), edges.len() as u32 - 1);
        let values = test.input(&host, &Shape::packed());
        let counts = test.add(Histogram::with_edges(values, &edges)).unwrap();
        let counts = test.export(counts).unwrap();
        let want = reference::count(host.iter().map(|&v| reference::edge_bin(v, &edges)), bins);
        assert_same(&test.run().read(counts), &want, bins);
    }
}

#[test]
fn floats_on_and_beside_edges_are_binned_at_every_scale() {
    let tiny = f32::from_bits(1);
    let even = |[lo, hi]: [f32; 2]| -> Vec<_> {
        (0..=200)
            .map(|k| (f64::from(lo) + (f64::from(hi) - f64::from(lo)) * f64::from(k) / 200.0) as f32)
            .collect()
    };
    let domains = [
        [-1.0, 1.0],
        [0.0, 255.99],
        [f32::MIN, f32::MAX],
        [-300.0 * tiny, 1e-36],
        [-1e6 - 20.0, -1e6],
        [-9e9, 1e-9],
    ];
    let doubling = (-120..120).map(|power| 2f32.powi(power)).collect();
    for edges in domains.map(even).into_iter().chain([doubling]) {
        let mut host: Vec<_> = edges.iter().flat_map(|&at| [at.next_down(), at, at.next_up()]).collect();
        host.extend([f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0, tiny, -tiny]);
        let mut test = Harness::new(fastest());
        let values = test.input(&host, &Shape::offset());
        let counts = test.add(Histogram::with_edges(values, &edges)).unwrap();
        let counts = test.export(counts).unwrap();
        let want =
            reference::count(host.iter().map(|&v| reference::edge_bin(v, &edges)), edges.len() as u32 - 1);
        assert_same(&test.run().read(counts), &want, edges[0]);
    }
}

#[test]
fn bad_bins_are_refused_by_name() {
    let refused = |describe: fn(gpu_primitives::Rows<f32>) -> Histogram<f32>| {
        refusal(|graph| {
            let values = graph.upload("values", &[1.0f32])?;
            graph.add(describe(values))
        })
    };
    assert!(refused(|v| Histogram::new(v, 0, Domain::Auto)).contains("`bins` must be at least 1"));
    assert!(refused(|v| Histogram::new(v, 2, [1.0, 0.0])).contains("`domain`"));
    assert!(refused(|v| Histogram::new(v, 2, [0.0, f32::NAN])).contains("`domain`"));
    assert!(refused(|v| Histogram::with_edges(v, &[0.0])).contains("at least 2"));
    assert!(refused(|v| Histogram::with_edges(v, &[-1.0, -0.0, 0.0])).contains("edge 2"));
    assert!(refused(|v| Histogram::new(v, u32::MAX, [0.0, 1.0])).contains("limit"));
    let aliased = refusal(|graph| {
        let values = graph.upload("values", &[1u32, 2])?;
        graph.add(Histogram::indices(values, 2).output(values))
    });
    assert!(aliased.contains("overlap"), "{aliased}");
}
