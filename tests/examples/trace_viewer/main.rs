//! Draws nested spans with collapsed rows, a time window, dependency highlighting and picking.

#[path = "../scene/picture.rs"]
mod picture;
mod trace;
mod viewer;

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context as _, Result, ensure};
use clap::{Parser, value_parser};
use gpu_primitives_scene::{Context, Graph, INVALID};
use trace::Trace;
use viewer::{MAX_HOPS, SIZE, View};

/// Draws a trace, selects the span under the cursor, and highlights what it is linked to.
#[derive(Parser)]
struct Arguments {
    /// A Chrome trace; a generated one by default
    #[arg(value_name = "TRACE.json")]
    trace: Option<PathBuf>,
    /// How many spans to generate
    #[arg(long, default_value_t = 1_000_000, conflicts_with = "trace", value_parser = value_parser!(u32).range(1..=4_000_000))]
    spans: u32,
    /// The times to show, in microseconds from the start; by default all of a file, and a little of a generated trace
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"])]
    window: Vec<f32>,
    /// Processes to collapse, counted from 0
    #[arg(long, value_delimiter = ',', value_name = "N,...")]
    collapse_processes: Vec<u32>,
    /// Threads to collapse, counted from 0 through all processes
    #[arg(long, value_delimiter = ',', value_name = "N,...")]
    collapse_threads: Vec<u32>,
    /// The pixel to pick
    #[arg(long, num_args = 2, value_names = ["X", "Y"], default_values_t = [SIZE[0] / 2, 2])]
    cursor: Vec<u32>,
    /// The id of the span to select; by default the picked one
    #[arg(long, value_name = "ID")]
    select: Option<u32>,
    /// How many dependencies to follow
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u32).range(..=i64::from(MAX_HOPS)))]
    hops: u32,
    /// Where to write the picture
    #[arg(long, value_name = "FILE.png", default_value = "trace.png")]
    out: PathBuf,
}

fn expanded(what: &str, len: u32, collapsed: &[u32]) -> Result<Vec<u32>> {
    ensure!(
        collapsed.iter().all(|&number| number < len),
        "cannot collapse {collapsed:?}: the trace has {len} {what}"
    );
    Ok((0..len).map(|number| u32::from(!collapsed.contains(&number))).collect())
}

fn run(arguments: Arguments) -> Result<()> {
    let events = match &arguments.trace {
        Some(path) => (fs::read_to_string(path).map_err(Into::into).and_then(|json| trace::parse(&json)))
            .with_context(|| format!("cannot read {}", path.display()))?,
        None => trace::generate(arguments.spans),
    };
    let trace = Trace::new(&events)?;
    let end = trace.spans.iter().map(|span| span.end).fold(1e-3, f32::max);
    let window = arguments
        .window
        .try_into()
        .unwrap_or([0.0, if arguments.trace.is_some() { end } else { end.min(5000.0) }]);
    ensure!(window[0] < window[1] && (window[1] - window[0]).is_finite(), "--window must be finite and rise");
    if let Some(id) = arguments.select {
        ensure!(trace.spans.iter().any(|span| span.id == id), "no span has the id {id}");
    }
    let process_count = trace.thread_offsets.len() - 1;
    let processes = expanded("processes", process_count as u32, &arguments.collapse_processes)?;
    let threads = expanded("threads", trace.thread_offsets[process_count], &arguments.collapse_threads)?;

    let mut graph = Graph::new(&Context::request_blocking()?, "trace viewer");
    let (processes, threads) = (graph.upload("processes", &processes)?, graph.upload("threads", &threads)?);
    let frame = viewer::declare(&mut graph, &trace, processes, threads)?;
    let mut plan = graph.compile()?;
    let view = View {
        window,
        selected: INVALID,
        hops: arguments.hops,
        cursor: [arguments.cursor[0], arguments.cursor[1]],
    };
    plan.submit(&view)?;
    let picked = plan.read(frame.under_cursor)?[0].object();
    plan.submit(&View { selected: arguments.select.or(picked).unwrap_or(INVALID), ..view })?;

    println!(
        "spans: {} of {} drawn, {} highlighted",
        plan.read(frame.visible)?.len(),
        trace.spans.len(),
        plan.read(frame.highlighted)?.len()
    );
    println!(
        "under the cursor: {}",
        picked.map_or("nothing".into(), |id| format!("span {id} {:?}", events[id as usize].name))
    );
    picture::save(&plan, frame.picture, &arguments.out)
}

fn main() -> ExitCode {
    gpu_tests::exit_code(run(Arguments::parse()))
}
