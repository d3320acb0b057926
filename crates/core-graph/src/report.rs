//! A schedule as text.

use std::fmt;

use crate::{Hazard, Reason, Schedule, Statistics};

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ReadAfterWrite => "RAW",
            Self::WriteAfterRead => "WAR",
            Self::WriteAfterWrite => "WAW",
        })
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} imported ({} B), ", self.imported, self.imported_bytes)?;
        write!(f, "{} retained ({} B), ", self.retained, self.retained_bytes)?;
        write!(f, "{} transient ({} B) ", self.logical, self.logical_bytes)?;
        write!(f, "in {} ({} B), {:.0}% saved", self.physical, self.physical_bytes, self.saved_percent())
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (nodes, resources) = (self.graph().nodes(), self.graph().resources());
        let mut scheduled = vec![false; nodes.len()];
        for (step, &id) in self.order().iter().enumerate() {
            let node = &nodes[id.index()];
            scheduled[id.index()] = true;
            writeln!(f, "{step:>3} {:?} `{}`", node.kind, node.label)?;
            for edge in self.dependencies_of(id) {
                write!(f, "      after `{}`", nodes[edge.predecessor.index()].label)?;
                match edge.reason {
                    Reason::Hazard(hazard, on) => {
                        writeln!(f, " ({hazard} on `{}`)", resources[on.index()].label)?
                    }
                    Reason::Explicit => writeln!(f, " (explicit)")?,
                }
            }
        }
        for (node, _) in nodes.iter().zip(scheduled).filter(|(_, scheduled)| !scheduled) {
            writeln!(f, "dropped `{}`", node.label)?;
        }
        for (index, allocation) in self.allocations().iter().enumerate() {
            write!(f, "memory {index}, {} B:", allocation.size_bytes)?;
            for &resident in &allocation.residents {
                write!(f, " `{}`", resources[resident.index()].label)?;
                if let Some(lifetime) = self.lifetime(resident) {
                    write!(f, " {lifetime:?}")?;
                }
            }
            writeln!(f)?;
        }
        writeln!(f, "buffers: {}", self.buffer_statistics())?;
        writeln!(f, "textures: {}", self.texture_statistics())
    }
}
