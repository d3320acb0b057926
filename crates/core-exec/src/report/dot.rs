//! A report for Graphviz.

use gpu_core_graph::{Hazard, NodeKind, Reason};

use super::{Report, escape};

/// The inside of a quoted label. Graphviz also expands entities there.
fn text(text: &str) -> String {
    escape(text, |c| match c {
        '"' => Some("\\\""),
        '\\' => Some("\\\\"),
        '&' => Some("&amp;"),
        _ => None,
    })
}

impl Report {
    /// The nodes and their dependencies in Graphviz's DOT language. An edge that carries no data is dashed.
    pub fn dot(&self) -> String {
        let mut dot = format!(
            "digraph {{\n  label=\"{}\"; labelloc=t;\n  node [shape=box, style=\"rounded,filled\"];\n",
            text(&self.label)
        );
        for line in self.lines() {
            let [_, size, duration, _] = line.figures();
            let parts = [line.node.label.to_string()].into_iter().chain(line.notes()).chain([size, duration]);
            let label: Vec<_> = parts.filter(|part| !part.is_empty()).map(|part| text(&part)).collect();
            let color = match line.node.kind {
                NodeKind::Compute => "#dbe7fb",
                NodeKind::Render => "#fbe3d2",
                NodeKind::Copy => "#d8f0e0",
            };
            dot +=
                &format!("  n{} [label=\"{}\", fillcolor=\"{color}\"];\n", line.position, label.join("\\n"));
        }
        for edge in self.schedule.dependencies() {
            let style = if matches!(edge.reason, Reason::Hazard(Hazard::ReadAfterWrite, _)) {
                "solid"
            } else {
                "dashed"
            };
            let (from, to) = (self.position(edge.predecessor), self.position(edge.node));
            dot += &format!("  n{from} -> n{to} [label=\"{}\", style={style}];\n", text(&self.reason(edge)));
        }
        dot + "}\n"
    }
}
