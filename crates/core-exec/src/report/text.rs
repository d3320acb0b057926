//! A report as a table.

use std::fmt;

use super::{Report, bytes, escape, time};

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |text: &str| escape(text, |_| None);
        let mut table = vec![["#", "node", "rows", "bytes", "time", "GB/s", "after"].map(String::from)];
        for line in self.lines() {
            let edges = self.schedule.dependencies_of(line.id);
            let mut after: Vec<_> = edges
                .iter()
                .take(3)
                .map(|edge| format!("{} ({})", self.position(edge.predecessor), self.reason(edge)))
                .collect();
            after.extend((edges.len() > 3).then(|| format!("{} more", edges.len() - 3)));
            let label = line
                .notes()
                .iter()
                .fold(line.node.label.to_string(), |label, note| format!("{label}, {note}"));
            let [rows, size, duration, rate] = line.figures();
            table.push([
                line.position.to_string(),
                plain(&label),
                rows,
                size,
                duration,
                rate,
                plain(&after.join(", ")),
            ]);
        }
        let (none, total) = (String::new, self.total());
        let duration = self.gpu_time().map(time).unwrap_or_default();
        table.push([
            none(),
            "total".into(),
            total.invocations.to_string(),
            bytes(total.bytes()),
            duration,
            none(),
            none(),
        ]);

        // One long label must not pad every line.
        let widths: [usize; 6] = std::array::from_fn(|column| {
            table.iter().map(|row| row[column].chars().count().min(80)).max().unwrap_or(0)
        });
        writeln!(f, "graph `{}`", plain(&self.label))?;
        for row in &table {
            let cell = |(column, width): (usize, &usize)| match column {
                1 => format!("{:<width$}  ", row[column]),
                _ => format!("{:>width$}  ", row[column]),
            };
            writeln!(
                f,
                "{}",
                (widths.iter().enumerate().map(cell).collect::<String>() + &row[6]).trim_end()
            )?;
        }
        for node in self.dropped() {
            writeln!(f, "dropped `{}`", plain(&node.label))?;
        }
        writeln!(f, "buffers: {}", self.schedule.buffer_statistics())?;
        writeln!(f, "textures: {}", self.schedule.texture_statistics())
    }
}
