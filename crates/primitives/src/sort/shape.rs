//! The sizes of the sort's workgroups on one device.

use gpu_core_exec::{Builder, Kernel};

/// Past this capacity, throughput matters more than the latency of each dispatch.
const MANY_ROWS: u32 = 1 << 22;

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
    /// The most workgroups of a partition.
    pub partition_groups: u32,
    /// A partition loads the next tile while it works on this one.
    pub loads_ahead: bool,
    pub finish: Group,
    /// These finish buckets of well-spread keys faster than `finish` does, and the smaller one fastest.
    pub spread: [Group; 2],
    /// For many short segments.
    pub small: Group,
    /// For a few thousand rows, where the barriers of `finish` would be most of the time.
    pub medium: Group,
}

impl Shape {
    /// The roomy shapes were the best of about thirty on an H100, from 2^10 to 2^27 rows.
    pub fn new(graph: &Builder, key_words: u32, is_stable: bool, capacity: u32) -> Self {
        let capabilities = graph.capabilities();
        let widest = capabilities.subgroup_sizes.as_ref().map_or(0, |sizes| *sizes.end());
        let small = Group::new(widest.max(64), 8);
        let has_memory = capabilities.limits.max_compute_workgroup_storage_size >= 48 << 10;
        // Without subgroups, the scan of a workgroup takes memory that the largest tiles need.
        if !has_memory || capabilities.max_threads() < 1024 || capabilities.subgroup_sizes.is_none() {
            let (partition, finish) = (Group::new(256, 12), Group::new(256, 8));
            return Self {
                count: partition,
                partition,
                partition_groups: 512,
                loads_ahead: false,
                finish,
                spread: [Group::new(128, 17); 2],
                small,
                medium: finish,
            };
        }
        let partition = match (key_words, capacity > MANY_ROWS, is_stable) {
            (1, true, true) => Group::new(512, 22),
            // It has one set of counters.
            (1, true, false) => Group { radix_bits: 8, ..Group::new(1024, 11) },
            (1, false, _) => Group::new(512, 17),
            _ => Group::new(512, 16),
        };
        Self {
            count: Group::new(512, 8),
            partition,
            // One runs on each of about 128 cores. More balance better, once each has enough tiles to repay its start.
            partition_groups: if capacity <= 1 << 26 { 128 } else { 512 },
            loads_ahead: key_words == 1,
            finish: Group::new(1024, 8),
            spread: [Group::new(128, 17), Group::new(256, 17)],
            small,
            medium: Group::new(512, 4),
        }
    }

    /// The width of each level's digit, and which of `spread` suits the buckets that they leave of even keys.
    ///
    /// A narrower digit is faster, so the first two take no more than even keys need.
    pub fn digit_bits(&self, key_bits: u32, capacity: u32, has_spread: bool) -> (Vec<u32>, Group) {
        let widest = self.partition.radix_bits;
        let bits_for = |bucket_rows: u32| capacity.div_ceil(bucket_rows).next_power_of_two().ilog2();
        // Buckets are uneven, so they get room: a quarter where too large a one costs a level, and otherwise a twentieth.
        let fewest = bits_for(self.finish.rows() / 4 * 3);
        let spread_bits = self.spread.map(|spread| bits_for(spread.rows() / 20 * 19));
        let needed = if has_spread { spread_bits[1].max(fewest) } else { fewest };
        let mut digits = match fewest > widest {
            true => [needed / 2, needed.div_ceil(2)].map(|bits| bits.clamp(7, widest)).to_vec(),
            false => vec![widest],
        };
        // After one level, the time is that of a workgroup and not of their number.
        let suits_smaller = digits.len() == 2 && digits[0] + digits[1] >= spread_bits[0];
        digits.truncate(if key_bits <= digits[0] { 1 } else { 2 });
        while digits.iter().sum::<u32>() < key_bits {
            digits.push(widest);
        }
        (digits, self.spread[usize::from(!suits_smaller)])
    }
}
