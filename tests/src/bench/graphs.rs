//! The cost of the graph itself. Here `n` counts nodes, and the CPU column is the figure of interest.

use std::time::Instant;

use anyhow::{Result, ensure};
use gpu_primitives::{
    Format, Graph, Options, Rows, Usage,
    core_graph::{self, Node, NodeKind, Storage},
    wgpu,
};
use gpu_testkit::bench::{Bench, Case, Outcome, Timing, median};

pub(super) const CASES: &[Case] = &[
    Case {
        op: "chain_declare",
        log2_sizes: &[10],
        run: |bench, n| on_cpu(bench, || Ok(()), |()| chain(bench, n)),
    },
    Case {
        op: "chain_compile",
        log2_sizes: &[10],
        run: |bench, n| on_cpu(bench, || chain(bench, n), |(graph, _)| Ok(graph.compile()?)),
    },
    Case {
        op: "chunks_declare",
        log2_sizes: &[14],
        run: |bench, n| on_cpu(bench, || chunks(bench, n), rewrite),
    },
    Case { op: "chain_encode", log2_sizes: &[10], run: encode },
    Case { op: "chain_encode_by_hand", log2_sizes: &[10], run: encode_by_hand },
    Case {
        op: "schedule",
        log2_sizes: &[17],
        run: |bench, n| on_cpu(bench, || tangle(n), |graph| Ok(graph.schedule(Options::default())?)),
    },
];

const ROWS: u32 = 256;

/// Each node takes host memory, so sizes that suit rows are refused.
fn check_nodes(n: u32, most: u32) -> Result<()> {
    ensure!(n <= most, "n counts nodes here, and may be at most {most}");
    Ok(())
}

/// Times `run`, but not making its input or dropping its result.
fn on_cpu<I, O>(
    bench: &Bench,
    prepare: impl Fn() -> Result<I>,
    run: impl Fn(I) -> Result<O>,
) -> Result<Outcome> {
    if bench.is_dry_run() {
        return Ok(Outcome { timing: Timing::default(), is_right: true });
    }
    let sample = |_| {
        let (input, start) = (prepare()?, Instant::now());
        run(input).map(|_output| start.elapsed().as_secs_f64() * 1e6)
    };
    let cpu_encode_us = median((0..5).map(sample).collect::<Result<_>>()?);
    Ok(Outcome { timing: Timing { gpu_ms: 0.0, cpu_encode_us }, is_right: true })
}

/// Each node adds 1 to the last one's transient.
fn chain(bench: &Bench, n: u32) -> Result<(Graph, Rows<u32>)> {
    check_nodes(n, 1 << 14)?;
    let mut graph = bench.graph();
    let mut rows = graph.upload("zeros", &[0u32; ROWS as usize])?;
    for _ in 0..n {
        rows = graph.map("fn map(x: u32) -> u32 { return x + 1; }").bind("x", rows).store()?;
    }
    let rows = graph.export(rows)?;
    Ok((graph, rows))
}

/// A graph with `n` chunks of one row each, half of them in buffers of their own, and a lazy reader of others there.
fn chunks(bench: &Bench, n: u32) -> Result<(Graph, [Rows<u32>; 2])> {
    check_nodes(n, 1 << 18)?;
    let mut graph = bench.graph();
    let shared = graph.input::<u32>("shared", 2 * n)?;
    let (mut read, mut written) = (Vec::new(), Vec::new());
    for chunk in 0..n {
        let (buffer, first) = if chunk % 2 == 0 { (shared, 2 * chunk) } else { (graph.input("own", 2)?, 0) };
        read.push(graph.slice(buffer, first..=first)?);
        written.push(graph.slice(buffer, first + 1..=first + 1)?);
    }
    let (read, written) = (graph.concat(&read)?, graph.concat(&written)?);
    let read = graph.map("fn map(x: u32) -> u32 { return x + 1; }").bind("x", read).lazy()?;
    Ok((graph, [read, written]))
}

fn rewrite((mut graph, [read, written]): (Graph, [Rows<u32>; 2])) -> Result<Graph> {
    graph.copy(read, written)?;
    Ok(graph)
}

fn encode(bench: &Bench, n: u32) -> Result<Outcome> {
    let (graph, rows) = chain(bench, n)?;
    bench.measure(graph, |plan| Ok(plan.read(rows)? == [n; ROWS as usize]))
}

/// The same chain in plain wgpu: one pass, one pipeline, and bind groups made beforehand.
fn encode_by_hand(bench: &Bench, n: u32) -> Result<Outcome> {
    const WGSL: &str = "
        @group(0) @binding(0) var<storage> input: array<u32>;
        @group(0) @binding(1) var<storage, read_write> output: array<u32>;
        @compute @workgroup_size(256)
        fn main(@builtin(global_invocation_id) id: vec3u) { output[id.x] = input[id.x] + 1; }";
    check_nodes(n, 1 << 14)?;
    if bench.is_dry_run() {
        return encode(bench, n);
    }
    let device = bench.gpu.device();
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(WGSL.into()),
    });
    let descriptor = wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    };
    let pipeline = device.create_compute_pipeline(&descriptor);
    let buffers = ["zeros", "even", "odd"]
        .into_iter()
        .map(|label| bench.gpu.zeroed::<u32>(label, ROWS))
        .collect::<Result<Vec<_>, _>>()?;
    let groups = [(0, 1), (1, 2), (2, 1)].map(|(from, to)| {
        let entries = &[(0, from), (1, to)].map(|(binding, index)| wgpu::BindGroupEntry {
            binding,
            resource: buffers[index].as_entire_binding(),
        });
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries,
        })
    });
    let timing = bench.time(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        for node in 0..n as usize {
            pass.set_bind_group(0, &groups[if node == 0 { 0 } else { 2 - node % 2 }], &[]);
            pass.dispatch_workgroups(1, 1, 1);
        }
        Ok(())
    })?;
    Ok(Outcome {
        timing,
        is_right: bench.gpu.read::<u32>(&buffers[2 - n as usize % 2])? == [n; ROWS as usize],
    })
}

/// Each node reads the last one's transient and a random earlier one, and writes its own part of a shared result.
fn tangle(n: u32) -> Result<core_graph::Graph> {
    check_nodes(n, 1 << 20)?;
    let mut graph = core_graph::Graph::new();
    let mut buffer = |storage, len: u32| {
        let buffer = graph.add_buffer("buffer", storage, 4 * u64::from(len))?;
        graph.view(buffer, Format::U32, len)
    };
    let result = buffer(Storage::Imported, n)?;
    let storage = |node| if node == 0 { Storage::Imported } else { Storage::Transient };
    let views = (0..=n).map(|node| buffer(storage(node), 64 << (node % 5))).collect::<Result<Vec<_>, _>>()?;
    for node in 0..n {
        let earlier = gpu_testkit::random_word(1, node) % (node + 1);
        let reads =
            Node::new("node", NodeKind::Compute).with("last", views[node as usize], Usage::StorageRead);
        let reads = reads.with("earlier", views[earlier as usize], Usage::StorageRead);
        let writes = reads.with("own", views[node as usize + 1], Usage::StorageWrite);
        graph.add_node(writes.with("result", result.slice(node..node + 1), Usage::StorageWrite))?;
    }
    Ok(graph)
}
