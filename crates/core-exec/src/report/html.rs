//! A report as one web page, with no script and nothing to fetch.

use gpu_core_graph::{Hazard, Reason, Storage};

use super::{Line, Report, bytes, escape, time};

/// Text for an element or a quoted attribute.
fn text(text: &str) -> String {
    escape(text, |c| match c {
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        '"' => Some("&quot;"),
        '\'' => Some("&#39;"),
        _ => None,
    })
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.3}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}

impl Report {
    /// A self-contained page: the schedule on a timeline, each dependency with its reason, and what shares memory.
    pub fn html(&self) -> String {
        let dropped: Vec<_> = self.dropped().map(|node| text(&node.label)).collect();
        let dropped = match dropped.len() {
            0 => String::new(),
            _ => format!("<p>Dropped, since nothing reads what they write: {}.</p>", dropped.join(", ")),
        };
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            title = text(&self.label),
            adapter = text(&self.adapter),
            tiles = self.tiles(),
            axis = if self.gpu_time().is_some() { "Timeline" } else { "Order" },
            nodes = self.node_rows(),
            dropped = dropped,
            last = self.durations.len().saturating_sub(1),
            memory = self.memory_rows(),
        )
    }

    fn tiles(&self) -> String {
        let all = [self.schedule.buffer_statistics(), self.schedule.texture_statistics()];
        let sum = |figure: fn(&gpu_core_graph::Statistics) -> u64| {
            bytes(all.iter().map(figure).fold(0, u64::saturating_add))
        };
        let tiles = [
            ("nodes", self.durations.len().to_string()),
            ("on the GPU", self.gpu_time().map_or("not timed".into(), time)),
            ("read and written", bytes(self.total().bytes())),
            ("of scratch", sum(|own| own.physical_bytes)),
            ("saved by reuse", sum(|own| own.saved_bytes())),
            ("kept between runs", sum(|own| own.retained_bytes)),
            ("imported", sum(|own| own.imported_bytes)),
        ];
        tiles.map(|(name, figure)| format!("<div><b>{figure}</b>{name}</div>")).concat()
    }

    fn node_rows(&self) -> String {
        let is_timed = self.gpu_time().is_some();
        let length =
            |line: &Line| if is_timed { line.duration.unwrap_or_default().as_secs_f64() } else { 1.0 };
        let (whole, mut start) = (self.lines().map(|line| length(&line)).sum(), 0.0);
        let mut waves = self.schedule.waves().iter().peekable();
        let mut rows = String::new();
        for line in self.lines() {
            let (position, kind, label) = (line.position, line.node.kind, text(&line.node.label));
            waves.next_if(|wave| wave.end <= position);
            let wave = waves
                .peek()
                .filter(|wave| wave.contains(&position))
                .map(|wave| format!("overlaps in {} to {}", wave.start, wave.end - 1));
            let notes: String = line
                .notes()
                .iter()
                .chain(&wave)
                .map(|note| format!(" <small>{}</small>", text(note)))
                .collect();
            let figures = line.figures().map(|figure| format!("<td class=figure>{figure}")).concat();
            let (left, width) = (percent(start, whole), percent(length(&line), whole));
            start += length(&line);
            rows += &format!(
                "<tr id=n{position}><td class=figure>{position}<td>{label}{notes}\
                 <td><div class=lane><i class={kind:?} title={kind:?} style=\"left:{left};width:{width}\"></i></div>{figures}<td>{}\n",
                self.reasons(&line)
            );
        }
        rows
    }

    /// A long list is folded.
    fn reasons(&self, line: &Line) -> String {
        let edges = self.schedule.dependencies_of(line.id);
        let links = edges.iter().map(|edge| {
            let class = if matches!(edge.reason, Reason::Hazard(Hazard::ReadAfterWrite, _)) {
                "data"
            } else {
                "order"
            };
            let (position, reason) = (self.position(edge.predecessor), text(&self.reason(edge)));
            format!("<a class={class} href=\"#n{position}\"><b>{position}</b> {reason}</a>")
        });
        match (edges.len(), links.collect::<String>()) {
            (..=4, links) => links,
            (count, links) => format!("<details><summary>{count} nodes</summary>{links}</details>"),
        }
    }

    fn memory_rows(&self) -> String {
        let (whole, mut rows) = (self.durations.len().max(1) as f64, String::new());
        for (index, allocation) in self.schedule.allocations().iter().enumerate() {
            let first = &self.schedule.graph().resources()[allocation.residents[0].index()];
            let what =
                format!("{:?} {}", first.storage, if first.texture.is_some() { "texture" } else { "buffer" });
            rows += &format!(
                "<tr><td class=figure>{index}<td>{what}<td class=figure>{}<td><div class=\"lane tall\">",
                bytes(allocation.size_bytes)
            );
            for (resource, lifetime) in self.residents(index) {
                let (label, (from, to)) = (text(&resource.label), lifetime.into_inner());
                let class = if resource.storage == Storage::Transient { "transient" } else { "kept" };
                let (left, width) = (percent(from as f64, whole), percent((to + 1 - from) as f64, whole));
                rows += &format!(
                    "<a class={class} href=\"#n{from}\" style=\"left:{left};width:{width}\" title=\"{label}: {}, nodes {from} to {to}\">{label}</a>",
                    bytes(resource.size_bytes)
                );
            }
            rows += "</div>\n";
        }
        rows
    }
}
