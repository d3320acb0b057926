//! Nested spans and their dependencies, from Chrome trace events.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use bytemuck::{Pod, Zeroable};
use gpu_primitives_scene::INVALID;
use gpu_testkit::random_word;
use serde::Deserialize;
use serde_json::Value;

/// A span, with its times in microseconds from the start of the trace.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    pub start: f32,
    pub end: f32,
    /// The position of its event in the file.
    pub id: u32,
    pub thread: u32,
    pub depth: u32,
    /// The row of the span around it.
    pub parent: u32,
}

/// Spans by thread and then by time.
#[derive(Default)]
pub struct Trace {
    pub spans: Vec<Span>,
    /// Process `p` has the threads from entry `p` up to the next.
    pub thread_offsets: Vec<u32>,
    /// `[from, to]`, as rows.
    pub dependencies: Vec<[u32; 2]>,
}

/// A process, thread or flow id. `7`, `7.0` and `"7"` are the same one.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(from = "Value")]
enum Key {
    Number(i128),
    Text(String),
}

impl From<Value> for Key {
    fn from(value: Value) -> Self {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        text.strip_suffix(".0").unwrap_or(&text).parse().map_or(Self::Text(text), Self::Number)
    }
}

/// Microseconds, as a number or in quotes. It is NaN for anything else, which only matters in an event that is shown.
fn microseconds<'de, D: serde::Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    let value = Value::deserialize(from)?;
    Ok(value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).unwrap_or(f64::NAN))
}

fn no_time() -> f64 {
    f64::NAN
}

/// What the viewer uses of an event. It shows complete (`X`) and paired (`B`, `E`) ones, and follows flows (`s`, `t`, `f`).
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    ph: char,
    pub name: String,
    cat: String,
    #[serde(default = "no_time", deserialize_with = "microseconds")]
    ts: f64,
    #[serde(deserialize_with = "microseconds")]
    dur: f64,
    pid: Option<Key>,
    tid: Option<Key>,
    id: Option<Key>,
    bp: Option<char>,
}

/// Parses either form of a trace file: a list of events, or an object with `traceEvents`.
pub fn parse(json: &str) -> Result<Vec<Event>> {
    #[derive(Deserialize)]
    struct File {
        #[serde(rename = "traceEvents")]
        events: Vec<Event>,
    }
    let json = json.trim_start_matches('\u{feff}');
    ensure!(!json.trim().is_empty(), "it is empty");
    let events = if json.trim_start().starts_with('[') {
        // The format lets a list stay open, so that a program which is killed still leaves a trace.
        let open = json.trim_end().strip_suffix(']').unwrap_or(json).trim_end().trim_end_matches(',');
        serde_json::from_str(&format!("{open}]"))
    } else {
        serde_json::from_str(json).map(|file: File| file.events)
    };
    events.context("it is not a Chrome trace in JSON")
}

/// `spans` spans on 24 threads, nested four deep, and a flow for every twentieth.
pub fn generate(spans: u32) -> Vec<Event> {
    let span = |id: u32| {
        // A task has 3 children, 9 grandchildren and 27 leaves.
        let (task, mut place) = (id / 40, id % 40);
        let mut ts = f64::from(task / 24 * 1000 + random_word(1, task) % 200);
        let mut dur = f64::from(400 + random_word(2, task) % 400);
        for family in [13, 4, 1] {
            let Some(within) = place.checked_sub(1) else { break };
            (ts, dur, place) =
                (ts + dur * (0.02 + 0.33 * f64::from(within / family)), 0.28 * dur, within % family);
        }
        let [pid, tid] = [task % 24 / 4, task % 4].map(|key| Some(Key::Number(key.into())));
        Event { ph: 'X', ts, dur, pid, tid, ..Event::default() }
    };
    let flow = |from: u32| {
        let ends = [('s', from), ('f', (from + 20 * (1 + random_word(3, from) % 60)).min(spans - 1))];
        ends.map(|(ph, end)| Event { ph, id: Some(Key::Number(from.into())), bp: Some('e'), ..span(end) })
    };
    (0..spans).map(span).chain((0..spans).step_by(20).flat_map(flow)).collect()
}

impl Trace {
    pub fn new(events: &[Event]) -> Result<Self> {
        let mut threads = BTreeMap::<_, Vec<_>>::new();
        for (id, event) in (0..).zip(events).filter(|(_, event)| "XBEstf".contains(event.ph)) {
            ensure!(event.ts.abs() < 1e30, "event {id} needs a number of microseconds as its `ts`");
            ensure!((0.0..1e30).contains(&event.dur), "event {id} has a `dur` that is negative or no number");
            threads.entry((&event.pid, &event.tid)).or_default().push((id, event));
        }
        let times = threads.values().flatten().map(|(_, event)| (event.ts, event.ts + event.dur));
        let extent = times.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).context("the trace has no spans")?;
        let (mut trace, mut flows, mut process) = (Self::default(), Vec::new(), None);
        for (thread, ((pid, _), events)) in (0..).zip(&mut threads) {
            if process.replace(*pid) != Some(*pid) {
                trace.thread_offsets.push(thread);
            }
            events.sort_by(|a, b| a.1.ts.total_cmp(&b.1.ts));
            let first = trace.spans.len();
            trace.nest(thread, intervals(events, extent.1)?, extent.0);
            let own = events.iter().map(|(_, event)| *event).filter(|event| "stf".contains(event.ph));
            flows.extend(own.filter_map(|event| Some((event, trace.bound_span(first, event, extent.0)?))));
        }
        ensure!(!trace.spans.is_empty(), "the trace has no spans");
        trace.thread_offsets.push(threads.len() as u32);
        let order = |event: &Event| "stf".find(event.ph);
        flows.sort_by(|(a, _), (b, _)| {
            (&a.cat, &a.id).cmp(&(&b.cat, &b.id)).then(a.ts.total_cmp(&b.ts)).then(order(a).cmp(&order(b)))
        });
        let is_link =
            |(a, b): (&Event, &Event)| (&a.cat, &a.id) == (&b.cat, &b.id) && a.ph != 'f' && b.ph != 's';
        trace.dependencies = flows
            .windows(2)
            .filter(|pair| is_link((pair[0].0, pair[1].0)))
            .map(|pair| [pair[0].1, pair[1].1])
            .collect();
        Ok(trace)
    }

    /// Adds a thread's `(start, end, id)`, each inside the latest span that has not ended.
    fn nest(&mut self, thread: u32, mut intervals: Vec<(f64, f64, u32)>, origin: f64) {
        intervals.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1)));
        let mut open = Vec::<(f64, u32)>::new();
        for (start, end, id) in intervals {
            // Files round to nanoseconds, so a neighbour may seem to start just before this one ends.
            while open.pop_if(|(until, _)| *until <= start + 1e-4).is_some() {}
            let (depth, parent) = (open.len() as u32, open.last().map_or(INVALID, |&(_, row)| row));
            open.push((end, self.spans.len() as u32));
            self.spans.push(Span {
                start: (start - origin) as f32,
                end: (end - origin) as f32,
                id,
                thread,
                depth,
                parent,
            });
        }
    }

    /// The row, from `first` on, that a flow event belongs to: the innermost span around it, or for a plain `f` the next.
    fn bound_span(&self, first: usize, event: &Event, origin: f64) -> Option<u32> {
        let (time, own) = ((event.ts - origin) as f32, &self.spans[first..]);
        if event.ph == 'f' && event.bp.is_none() {
            let next = own.partition_point(|span| span.start < time);
            return (next < own.len()).then_some((first + next) as u32);
        }
        let mut row = (first + own.partition_point(|span| span.start <= time).checked_sub(1)?) as u32;
        while self.spans.get(row as usize)?.end < time {
            row = self.spans[row as usize].parent;
        }
        Some(row)
    }
}

/// A thread's `(start, end, id)`, from its events in time order. A span that never ends lasts until `last`.
fn intervals(events: &[(u32, &Event)], last: f64) -> Result<Vec<(f64, f64, u32)>> {
    let (mut intervals, mut open) = (Vec::new(), Vec::new());
    for &(id, event) in events {
        match event.ph {
            'X' => intervals.push((event.ts, event.ts + event.dur, id)),
            'B' => {
                open.push(intervals.len());
                intervals.push((event.ts, last, id));
            }
            'E' => {
                intervals[open.pop().with_context(|| format!("event {id} ends a span that never began"))?].1 =
                    event.ts
            }
            _ => {}
        }
    }
    Ok(intervals)
}
