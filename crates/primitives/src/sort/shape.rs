//! The sizes of the sort's workgroups on one device.

use gpu_core_exec::{Builder, Kernel};

/// A workgroup that ranks digits.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub threads: u32,
    pub items: u32,
    pub radix_bits: u32,
}

impl Group {
    /// With the widest digit whose counters, a set for every 16 threads, take no more room than the rows.
    fn new(threads: u32, items: u32) -> Self {
        Self { threads, items, radix_bits: (16 * items).ilog2().min(threads.ilog2()).min(8) }
    }

    pub fn rows(self) -> u32 {
        self.threads * self.items
    }

    pub fn define(self, kernel: Kernel<'_>) -> Kernel<'_> {
        kernel
            .define("THREADS", self.threads)
            .define("ITEMS", self.items)
            .define("RADIX_BITS", self.radix_bits)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub count: Group,
    pub partition: Group,
    pub finish: Group,
    /// For many short segments.
    pub small: Group,
}

impl Shape {
    pub fn new(graph: &Builder) -> Self {
        let (capabilities, context) = (graph.capabilities(), graph.context());
        let is_roomy = capabilities.limits.max_compute_workgroup_storage_size >= 48 << 10
            && capabilities.max_threads() >= 1024;
        let group = |name: &str, threads, items| {
            Group::new(
                context.tuning(&format!("{name}t"), threads),
                context.tuning(&format!("{name}i"), items),
            )
        };
        let widest = capabilities.subgroup_sizes.as_ref().map_or(0, |sizes| *sizes.end());
        let (count, small) = (group("c", 256, 16), group("s", widest.max(64), 8));
        let mut shape = match is_roomy {
            true => Self { count, partition: group("p", 512, 16), finish: group("f", 512, 16), small },
            false => Self { count, partition: group("p", 256, 12), finish: group("f", 256, 8), small },
        };
        shape.partition.radix_bits = context.tuning("pr", shape.partition.radix_bits);
        shape
    }
}
