//! Budgets, overlap, reuse and readback. A figure that has no column is printed on a `#` line of stderr.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, ensure};
use gpu_primitives::{
    Budget, BudgetController, Builder, GpuTimes, Graph, Nodes, PendingTimings, Plan, ReadbackRing, Rows,
    Scan, Sort, Step, Ticket,
};
use gpu_testkit::{
    bench::{Bench, Case, Outcome, Timing, median},
    random_u32,
};

pub(super) const CASES: &[Case] = &[
    Case { op: "sort_pairs_budgeted", log2_sizes: &[27], run: budgeted_sort },
    Case { op: "ten_chains", log2_sizes: &[12], run: |bench, n| chains(bench, n, false) },
    Case { op: "ten_chains_in_sequence", log2_sizes: &[12], run: |bench, n| chains(bench, n, true) },
    Case { op: "eight_sorts", log2_sizes: &[22], run: eight_sorts },
    Case { op: "readback_frames", log2_sizes: &[17], run: readback_frames },
];

type Pair = [Rows<u32>; 2];

fn pairs(bench: &Bench, graph: &mut Builder, n: u32) -> Result<Pair> {
    Ok([
        bench.input(graph, "keys", || random_u32(1, n))?.0,
        bench.input(graph, "values", || (0..n).collect())?.0,
    ])
}

fn exported_sort(graph: &mut Builder, [keys, values]: Pair) -> gpu_primitives::Result<Pair> {
    let sorted = graph.add(Sort::pairs(keys, values))?;
    Ok([graph.export(sorted.keys)?, graph.export(sorted.values)?])
}

fn read(plan: &Plan, [keys, values]: Pair) -> Result<[Vec<u32>; 2]> {
    Ok([plan.read(keys)?, plan.read(values)?])
}

/// Sorts again and again in steps of 1 ms, as a controller directs. The time is the sum of one sort's steps.
fn budgeted_sort(bench: &Bench, n: u32) -> Result<Outcome> {
    const TARGET: Duration = Duration::from_millis(1);
    let (settling, measured) = if bench.gpu.capabilities().is_software { (1, 1) } else { (40, 40) };
    let declare = |slice_rows| {
        let mut graph = bench.graph();
        let input = pairs(bench, &mut graph, n)?;
        let output = graph.sliced(slice_rows, |graph| exported_sort(graph, input))?;
        anyhow::Ok((graph, output))
    };
    bench.floor(16 * u64::from(n));
    // Each slice ends with part of the GPU idle. At 2^27 on an H200, 4, 8 and 16 cost 1.17, 1.33 and 1.69 times one.
    let (graph, output) = declare(n.div_ceil(bench.gpu.tuning("slices", 4).max(1)))?;
    if bench.is_dry_run() {
        return bench.measure(graph, |_| Ok(true));
    }
    let (whole, whole_output) = declare(u32::MAX)?;
    let (mut plan, mut whole) = (graph.compile()?, whole.compile()?);
    let one_shot_ms = bench.time(|encoder| Ok(whole.encode(encoder, &())?))?.gpu_ms;

    plan.instrument(GpuTimes::Total)?;
    let mut controller = BudgetController::new(Budget::invocations(n.into()), TARGET)?;
    let (mut step_ms, mut sort_ms, mut cpu_us) = (Vec::new(), Vec::new(), Vec::new());
    // A few steps stay queued, so that the GPU does not idle.
    let mut queued = VecDeque::<(Step, PendingTimings)>::new();
    let mut timed = Vec::new();
    while sort_ms.len() < settling + measured {
        let mut execution = plan.start(&(), controller.budget())?;
        while !execution.is_finished() {
            let start = Instant::now();
            let step = plan.submit_next(&mut execution)?;
            cpu_us.push(start.elapsed().as_secs_f64() * 1e6);
            queued.push_back((step, plan.take_timings().context("a step was not timed")?));
            let Some((step, timings)) = (queued.len() > 8).then(|| queued.pop_front()).flatten() else {
                continue;
            };
            let is_last = step.is_publishable;
            timed.push((step, timings.read()?.total().context("the device gave no time")?));
            if is_last {
                controller.observe_slowest(&timed)?;
                let own: Vec<_> = timed.drain(..).map(|(_, duration)| duration.as_secs_f64() * 1e3).collect();
                sort_ms.push(own.iter().sum());
                step_ms.extend(own.into_iter().filter(|_| sort_ms.len() > settling));
            }
        }
    }
    step_ms.sort_by(f64::total_cmp);
    let (gpu_ms, p95) =
        (median(sort_ms.split_off(settling)), step_ms[(95 * step_ms.len()).div_ceil(100) - 1]);
    eprintln!(
        "# {:.2}x the one-shot {one_shot_ms:.3} ms; {:.1} steps a sort, p95 {p95:.3} ms, slowest {:.3} ms; budget {} rows",
        gpu_ms / one_shot_ms,
        step_ms.len() as f64 / measured as f64,
        step_ms[step_ms.len() - 1],
        controller.budget().invocations,
    );
    let is_right =
        read(&plan, output)? == *bench.keep("one-shot", || read(&whole, whole_output).unwrap_or_default());
    Ok(Outcome { timing: Timing { gpu_ms, cpu_encode_us: median(cpu_us) }, is_right })
}

/// Ten chains that each map and scan `n` rows four times. In sequence, each is ordered after the one before.
fn chains(bench: &Bench, n: u32, is_in_sequence: bool) -> Result<Outcome> {
    let (mut graph, mut before, mut checks) = (bench.graph(), Nodes::default(), Vec::new());
    bench.floor(10 * 8 * u64::from(n));
    for chain in 0..10 {
        let mut expected = random_u32(chain, n);
        let mut rows = graph.upload("input", &expected)?;
        let ((), nodes) = graph.track(|graph| {
            for _ in 0..4 {
                rows = graph.map("fn map(x: u32) -> u32 { return x ^ (x >> 7); }").bind("x", rows).store()?;
                rows = graph.add(Scan::sum(rows))?.rows;
                let mut sum = 0u32;
                for x in &mut expected {
                    (*x, sum) = (sum, sum.wrapping_add(*x ^ (*x >> 7)));
                }
            }
            Ok(())
        })?;
        if is_in_sequence {
            graph.order(&before, &nodes)?;
        }
        checks.push((graph.export(rows)?, expected));
        before = nodes;
    }
    bench.measure(graph, |plan| {
        checks.iter().try_fold(true, |all, (rows, expected)| Ok(all && plan.read(*rows)? == *expected))
    })
}

/// Eight sorts whose results are all kept. Scratch is all the memory that the plan owns besides those.
fn eight_sorts(bench: &Bench, n: u32) -> Result<Outcome> {
    let declare = |sorts: usize| {
        let mut graph = bench.graph();
        let input = pairs(bench, &mut graph, n)?;
        let outputs = (0..sorts).map(|_| exported_sort(&mut graph, input)).collect::<Result<Vec<_>, _>>()?;
        anyhow::Ok((graph, outputs))
    };
    let scratch_bytes = |plan: &Plan, sorts: u64| {
        let buffers = plan.schedule().buffer_statistics();
        buffers.physical_bytes + buffers.retained_bytes - sorts * 8 * u64::from(n)
    };
    let (graph, outputs) = declare(8)?;
    bench.floor(8 * 16 * u64::from(n));
    bench.measure(graph, |plan| {
        let (eight, one) = (scratch_bytes(plan, 8), scratch_bytes(&declare(1)?.0.compile()?, 1));
        eprintln!(
            "# scratch: {eight} bytes for eight, {one} for one: {:.3}x",
            eight as f64 / one.max(1) as f64
        );
        let mut expected: Vec<_> = random_u32(1, n).into_iter().zip(0..n).collect();
        expected.sort_unstable();
        let expected: [Vec<u32>; 2] = expected.into_iter().unzip::<_, _, Vec<_>, Vec<_>>().into();
        outputs.iter().try_fold(true, |all, &output| Ok(all && read(plan, output)? == expected))
    })
}

/// The process's resident memory, where the system tells it, and the device's allocations, where wgpu does.
fn memory(bench: &Bench) -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or("unknown").trim();
    let device = bench.gpu.device().generate_allocator_report().map_or("unknown".into(), |report| {
        format!("{} bytes in {}", report.total_allocated_bytes, report.allocations.len())
    });
    format!("{resident} resident; device allocations: {device}")
}

/// `n` frames that each read a result back, three in flight. The CPU column is the wall time of a frame.
fn readback_frames(bench: &Bench, n: u32) -> Result<Outcome> {
    ensure!(n <= 1 << 17, "n counts frames here, and may be at most {}", 1 << 17);
    let mut graph = Graph::<u32>::new(&bench.gpu, "frames");
    let frame = graph.uniform("frame", |frame| *frame);
    let rows = graph.constant(frame, 256)?;
    let total = graph.add(Scan::sum(rows))?.total;
    let total = graph.export(total.row())?;
    if bench.is_dry_run() {
        return bench.measure_with(graph, &0, |_| Ok(true));
    }
    let (mut plan, ring) = (graph.compile()?, ReadbackRing::new(&bench.gpu, "totals", 4)?);
    let (mut in_flight, mut is_right, start) = (VecDeque::new(), true, Instant::now());
    let is_own = |(frame, ticket): (u32, Ticket)| {
        anyhow::Ok(ticket.read()?.rows::<u32>()? == [frame.wrapping_mul(256)])
    };
    for frame in 0..n {
        let mut ticket = ring.try_acquire()?.context("the ring lost a slot")?;
        let mut encoder = bench.gpu.device().create_command_encoder(&Default::default());
        plan.encode(&mut encoder, &frame)?;
        ensure!(!plan.encoding().has_new_bindings, "frame {frame} made GPU objects");
        ticket.copy_range(&mut encoder, &plan.buffer(total)?)?;
        bench.gpu.queue().submit([encoder.finish()]);
        in_flight.push_back((frame, ticket));
        if in_flight.len() == 3 {
            is_right &= in_flight.pop_front().map_or(Ok(false), is_own)?;
        }
        if [n / 100, n / 2, n - 1].contains(&frame) {
            eprintln!("# frame {frame}: {}", memory(bench));
        }
    }
    is_right &= in_flight.into_iter().try_fold(true, |all, last| is_own(last).map(|own| all && own))?;
    let cpu_encode_us = start.elapsed().as_secs_f64() * 1e6 / f64::from(n);
    Ok(Outcome { timing: Timing { gpu_ms: 0.0, cpu_encode_us }, is_right })
}
