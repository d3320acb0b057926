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
        let is_roomy = capabilities.limits.max_compute_workgroup_storage_size >= 40 << 10
            && capabilities.max_threads() >= 512;
        let group = |name: &str, threads, items, radix_bits| Group {
            threads: context.tuning(&format!("{name}t"), threads),
            items: context.tuning(&format!("{name}i"), items),
            radix_bits,
        };
        let widest = capabilities.subgroup_sizes.as_ref().map_or(0, |sizes| *sizes.end());
        let small = group("s", widest.max(64), 8, 6);
        match is_roomy {
            true => Self {
                count: group("c", 256, 16, 8),
                partition: group("p", 512, 16, 8),
                finish: group("f", 512, 16, 8),
                small,
            },
            false => Self {
                count: group("c", 256, 12, 7),
                partition: group("p", 256, 12, 7),
                finish: group("f", 256, 8, 7),
                small,
            },
        }
    }
}
