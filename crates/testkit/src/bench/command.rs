//! The command line of a benchmark program.

use std::{collections::BTreeSet, fs::File, path::PathBuf, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use clap::Parser;
use gpu_core_exec::{Context, device_descriptor, wgpu};

use super::{Bench, Bound, Case, Outcome, Timing};

/// Times operations through the public API, and checks each result.
#[derive(Parser)]
#[command(name = "cargo xtask bench")]
struct Arguments {
    /// The cases to run; all by default
    #[arg(long, value_delimiter = ',', value_name = "OP,...")]
    only: Vec<String>,
    /// Sizes as powers of two; by default each case's own
    #[arg(long, value_delimiter = ',', value_name = "LOG2,...", value_parser = clap::value_parser!(u32).range(0..=30))]
    sizes: Vec<u32>,
    /// Sizes as they are
    #[arg(long, value_delimiter = ',', value_name = "N,...", value_parser = clap::value_parser!(u32).range(1..=1 << 30))]
    rows: Vec<u32>,
    /// Use default WebGPU limits, and no feature but timestamps
    #[arg(long)]
    portable: bool,
    /// Also time each case's graph as a stage of a pipeline, in a row whose peer is `pipeline`
    #[arg(long)]
    pipeline: bool,
    /// Try each value of tuning constants, as in `threads/items=256/31,512/15`. Repeat it for all combinations
    #[arg(long, value_name = "NAME=VALUE,...", value_parser = parse_sweep)]
    tune: Vec<Sweep>,
    /// Also print each node's GPU time, to stderr
    #[arg(long)]
    nodes: bool,
    /// Add the columns `bound,bound_ms,ratio`: each case against its memory floor, or against a bare kernel
    #[arg(long)]
    floors: bool,
    /// The memory bandwidth that floors are reckoned at; by default an H100's
    #[arg(long, value_name = "TB/s", default_value_t = 2.9, value_parser = parse_bandwidth)]
    bandwidth: f64,
    /// Warm up for 10 ms and not 250, for a card whose clock stays up
    #[arg(long)]
    quick: bool,
    /// Take turns on the GPU with other runs that name this lock file, so that their CPU work overlaps
    #[arg(long, value_name = "FILE")]
    turns: Option<PathBuf>,
    /// Print the names of the cases
    #[arg(long)]
    list: bool,
}

/// Alternative settings of some constants.
type Sweep = Vec<Vec<(String, u32)>>;

fn parse_bandwidth(text: &str) -> Result<f64> {
    let bandwidth: f64 = text.parse()?;
    ensure!(bandwidth > 0.0 && bandwidth.is_finite(), "expected a positive number");
    Ok(bandwidth)
}

fn parse_sweep(text: &str) -> Result<Sweep> {
    let (names, choices) = text.split_once('=').context("expected NAME=VALUE,...")?;
    let parse = |choice: &str| {
        ensure!(
            choice.split('/').count() == names.split('/').count(),
            "`{choice}` is not one value for each of `{names}`"
        );
        names
            .split('/')
            .zip(choice.split('/'))
            .map(|(name, value)| Ok((name.to_owned(), value.parse()?)))
            .collect()
    };
    choices.split(',').map(parse).collect()
}

fn open(portable: bool) -> Result<Context> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle().with_env());
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        ..Default::default()
    };
    let adapter = pollster::block_on(instance.request_adapter(&options))?;
    let mut descriptor = if portable { Default::default() } else { device_descriptor(&adapter) };
    descriptor.required_features |= adapter.features()
        & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
    let info = adapter.get_info();
    eprintln!("# {} ({:?}, {} {})", info.name, info.backend, info.driver, info.driver_info);
    Ok(Context::new(&device, &queue))
}

/// Runs those of `cases` that the program's arguments ask for, and prints `peer,op,n,gpu_ms,cpu_encode_us,ok` for each.
///
/// Fails, once all have run, if any was wrong or if none read a constant that `--tune` set.
pub fn main(cases: &[&Case]) -> Result<()> {
    let (arguments, cases) = (Arguments::parse(), || cases.iter());
    if let Some(unknown) = arguments.only.iter().find(|op| cases().all(|case| case.op != *op)) {
        bail!("there is no case `{unknown}`; see --list");
    }
    if arguments.list {
        cases().for_each(|case| println!("{}", case.op));
        return Ok(());
    }
    let combine = |all: Sweep, sweep: &Sweep| {
        all.iter().flat_map(|so_far| sweep.iter().map(move |next| [&so_far[..], next].concat())).collect()
    };
    let settings = arguments.tune.iter().fold(vec![Vec::new()], combine);
    let asked: Vec<_> = arguments.sizes.iter().map(|log2| 1 << log2).chain(arguments.rows).collect();
    let gpu = open(arguments.portable)?;
    let mut bench = Bench {
        prints_nodes: arguments.nodes,
        times_bare_kernels: arguments.floors,
        ..Bench::new(gpu.clone())
    };
    if arguments.quick {
        bench.warm_up = Duration::from_millis(10);
    }
    if let Some(path) = &arguments.turns {
        let file = File::options().append(true).create(true).open(path);
        bench.turns = Some(file.with_context(|| format!("cannot open {}", path.display()))?);
    }
    let against = |bound: Option<Bound>, gpu_ms: f64| {
        let (kind, bound_ms) = match bound {
            _ if !arguments.floors => return String::new(),
            None => return ",,,".to_owned(),
            Some(Bound::Bytes(bytes)) => ("floor", bytes as f64 / (arguments.bandwidth * 1e9)),
            Some(Bound::BareMs(bare_ms)) => ("bare", bare_ms),
        };
        format!(",{kind},{bound_ms:.4},{:.2}", gpu_ms / bound_ms)
    };
    let mut all_right = true;
    let mut unread: BTreeSet<_> = settings.iter().flatten().map(|(name, _)| name.as_str()).collect();
    println!(
        "peer,op,n,gpu_ms,cpu_encode_us,ok{}",
        if arguments.floors { ",bound,bound_ms,ratio" } else { "" }
    );
    for case in
        cases().filter(|case| arguments.only.is_empty() || arguments.only.iter().any(|op| op == case.op))
    {
        // A software adapter's times say nothing, and its large cases take minutes.
        let largest = if gpu.capabilities().is_software { 1 << 20 } else { u32::MAX };
        let mut own: Vec<_> = case.rows().map(|n| n.min(largest)).collect();
        own.dedup();
        for &n in if asked.is_empty() { &own } else { &asked } {
            for setting in &settings {
                bench.gpu =
                    setting.iter().fold(gpu.clone(), |gpu, (name, value)| gpu.with_tuning(name, *value));
                let op = setting
                    .iter()
                    .fold(case.op.to_owned(), |op, (name, value)| format!("{op} {name}={value}"));
                let (plain, staged) =
                    if arguments.pipeline { bench.both_ways(case, n) } else { ((case.run)(&bench, n), None) };
                let bound = bench.bound.take();
                unread.retain(|name| bench.gpu.unread_tuning().contains(name));
                for (peer, outcome) in
                    [("ours", plain)].into_iter().chain(staged.map(|staged| ("pipeline", staged)))
                {
                    all_right &= outcome.as_ref().is_ok_and(|outcome| outcome.is_right);
                    match outcome {
                        Ok(Outcome { timing: Timing { gpu_ms, cpu_encode_us }, is_right }) => {
                            println!(
                                "{peer},{op},{n},{gpu_ms:.4},{cpu_encode_us:.1},{is_right}{}",
                                against(bound, gpu_ms)
                            )
                        }
                        Err(error) => {
                            println!(
                                "{peer},{op},{n},,,ERROR: {}",
                                error.to_string().replace([',', '\n'], ";")
                            )
                        }
                    }
                }
            }
            bench.forget();
        }
    }
    ensure!(all_right, "some cases failed");
    ensure!(unread.is_empty(), "no case read the tuning constants {unread:?}");
    Ok(())
}
