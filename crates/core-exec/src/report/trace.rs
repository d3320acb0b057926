//! A report in Chrome's trace event format.

use super::{Report, bytes, escape};

/// A JSON string, which may also sit inside a `<script>` element.
fn string(text: &str) -> String {
    let escaped = escape(text, |c| match c {
        '"' => Some("\\\""),
        '\\' => Some("\\\\"),
        '<' => Some("\\u003c"),
        _ => None,
    });
    format!("\"{escaped}\"")
}

impl Report {
    /// A trace for Perfetto or `chrome://tracing`: a track of nodes, and one of residents for each allocation.
    ///
    /// With no timings at all, each node is drawn 1 µs long.
    pub fn chrome_trace(&self) -> String {
        let untimed_ns = if self.gpu_time().is_some() { 0 } else { 1000 };
        let mut starts_ns = vec![0u128];
        for line in self.lines() {
            starts_ns.push(
                starts_ns[line.position] + line.duration.map_or(untimed_ns, |duration| duration.as_nanos()),
            );
        }
        let name = |what: &str, track: usize, name: &str| {
            format!(
                r#"{{"ph":"M","pid":0,"tid":{track},"name":"{what}_name","args":{{"name":{}}}}}"#,
                string(name)
            )
        };
        let span = |track: usize, name: &str, first: usize, last: usize, args: String| {
            let (start, end) = (starts_ns[first], *starts_ns.get(last + 1).unwrap_or(&0));
            let (start, length) = (start as f64 / 1e3, (end - start) as f64 / 1e3);
            format!(
                r#"{{"ph":"X","pid":0,"tid":{track},"name":{},"ts":{start},"dur":{length},"args":{{{args}}}}}"#,
                string(name)
            )
        };
        let mut events = vec![name("process", 0, &self.label), name("thread", 0, "nodes")];
        for line in self.lines() {
            let mut args =
                format!(r#""kind":"{:?}","notes":{}"#, line.node.kind, string(&line.notes().join(", ")));
            if let Some(cost) = line.node.cost {
                args += &format!(
                    r#","rows":{},"bytes read":{},"bytes written":{}"#,
                    cost.invocations, cost.bytes_read, cost.bytes_written
                );
            }
            args.extend(line.gigabytes_per_second().map(|rate| format!(r#","GB/s":{rate:.2}"#)));
            events.push(span(0, &line.node.label, line.position, line.position, args));
        }
        for (index, allocation) in self.schedule.allocations().iter().enumerate() {
            events.push(name(
                "thread",
                index + 1,
                &format!("memory {index}, {}", bytes(allocation.size_bytes)),
            ));
            for (resource, lifetime) in self.residents(index) {
                let args = format!(r#""bytes":{},"storage":"{:?}""#, resource.size_bytes, resource.storage);
                events.push(span(index + 1, &resource.label, *lifetime.start(), *lifetime.end(), args));
            }
        }
        format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
    }
}
