//! Times lampshade 0.13 on GPU-resident data.
//!
//! Usage: `lampshade-bench LOG2_N...`. `ONLY=a,b` keeps the ops whose names contain `a` or `b`.
//! Prints `peer,op,n,gpu_ms,cpu_encode_us,ok`; lines starting with `#` are notes.

mod frame;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use lampshade::{
    ArgminByKey, Compactor, Context, Histogram, KeyValueSoaSorter, KeyValueSorter, MaskGenerator, Reducer,
    RunLengthEncoder, RunLengthOutputBuffers, Scanner, Sorter, U32Predicate, U32Reduction,
};
use wgpu::{Buffer, BufferUsages as Usage, CommandEncoder, Features};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Case = fn(&Gpu, u32) -> Result<(Timing, bool)>;

const SAMPLES: usize = 15;
const WARM_UP_RUNS: usize = 3;
const WARM_UP_TIME: Duration = Duration::from_millis(50);

const CASES: &[(&str, Case)] = &[
    ("scan_exclusive", |g, n| scan(g, n, Scanner::from_context(&g.cx))),
    ("scan_exclusive_portable", |g, n| scan(g, n, Scanner::new(&g.cx.device, &g.cx.queue))),
    ("reduce_sum", reduce),
    ("compact_50", |g, n| compact(g, n, Compactor::from_context(&g.cx))),
    ("compact_50_portable", |g, n| compact(g, n, Compactor::new(&g.cx.device, &g.cx.queue))),
    ("histogram_256_uniform", |g, n| histogram(g, n, |i| key(i) & 255)),
    ("histogram_256_equal", |g, n| histogram(g, n, |_| 7)),
    ("rle_mean8", run_length),
    ("argmin_by_key", argmin),
    ("predicate_mask", predicate),
    ("sort_keys", |g, n| sort_keys(g, n, Sorter::from_context(&g.cx))),
    ("sort_pairs_aos", |g, n| sort_aos(g, n, KeyValueSorter::from_context(&g.cx))),
    ("sort_pairs_soa", sort_soa),
    ("frame", |g, n| frame::frame(g, n, true)),
    ("frame_without_draw", |g, n| frame::frame(g, n, false)),
    ("sort_keys_portable", |g, n| sort_keys(g, n, Sorter::new(&g.cx.device, &g.cx.queue))),
    ("sort_pairs_portable", |g, n| sort_aos(g, n, KeyValueSorter::new(&g.cx.device, &g.cx.queue))),
];

/// The splitmix64 finalizer.
fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Random input element `i`; a pure function, so that checks need no random memory access.
fn key(i: u32) -> u32 {
    mix(i.into()) as u32
}

/// Random bits independent of `key(i)`.
fn coin(i: u32) -> u32 {
    (mix(i.into()) >> 32) as u32
}

struct Timing {
    gpu_ms: f64,
    cpu_us: f64,
}

struct Gpu {
    cx: Context,
}

impl Gpu {
    fn new() -> Result<Self> {
        // No instance flags: this also drops wgpu's validation pass before indirect dispatches,
        // which WGPU_VALIDATION_INDIRECT_CALL=1 restores.
        let descriptor = wgpu::InstanceDescriptor {
            backends: wgpu::Backends::VULKAN,
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        };
        let instance = wgpu::Instance::new(descriptor.with_env());
        let adapter = pollster::block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        }))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: Features::TIMESTAMP_QUERY
                | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
                | (adapter.features() & Features::SUBGROUP),
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::Performance,
            ..Default::default()
        }))?;
        let (info, limits) = (adapter.get_info(), device.limits());
        println!(
            "# {} ({:?}, {} {}) subgroups={} width={}..{} max_binding={} max_groups={} fast_8bit_sort={}",
            info.name,
            info.device_type,
            info.driver,
            info.driver_info,
            device.features().contains(Features::SUBGROUP),
            info.subgroup_min_size,
            info.subgroup_max_size,
            limits.max_storage_buffer_binding_size,
            limits.max_compute_workgroups_per_dimension,
            KeyValueSoaSorter::requirements(&adapter).accelerated,
        );
        Ok(Self { cx: Context { adapter_info: info, device, queue } })
    }

    fn buffer(&self, words: u32, usage: Usage) -> Buffer {
        self.cx.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(words) * 4,
            usage,
            mapped_at_creation: false,
        })
    }

    fn storage(&self, words: u32) -> Buffer {
        self.buffer(words, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)
    }

    fn upload(&self, words: u32, element: impl FnMut(u32) -> u32) -> Buffer {
        let data: Vec<u32> = (0..words).map(element).collect();
        let buffer = self.storage(words);
        self.cx.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(&data));
        buffer
    }

    fn encoder(&self) -> CommandEncoder {
        self.cx.device.create_command_encoder(&Default::default())
    }

    fn wait(&self) -> Result<()> {
        let timeout = Some(Duration::from_secs(20));
        self.cx.device.poll(wgpu::PollType::Wait { submission_index: None, timeout })?;
        Ok(())
    }

    fn read(&self, source: &Buffer) -> Result<Vec<u32>> {
        let staging = self.buffer((source.size() / 4) as u32, Usage::MAP_READ | Usage::COPY_DST);
        let mut encoder = self.encoder();
        encoder.copy_buffer_to_buffer(source, 0, &staging, 0, source.size());
        self.cx.queue.submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., |_| {});
        self.wait()?;
        let view = staging.get_mapped_range(..)?;
        Ok(bytemuck::cast_slice(&view).to_vec())
    }

    /// Median GPU and CPU time of `record`. Each `(from, to)` of `restore` is copied, untimed,
    /// before every run.
    fn time(
        &self,
        restore: &[(&Buffer, &Buffer)],
        mut record: impl FnMut(&mut CommandEncoder) -> std::result::Result<(), lampshade::Error>,
    ) -> Result<Timing> {
        let queries = self.cx.device.create_query_set(&wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2,
        });
        let resolved = self.buffer(4, Usage::QUERY_RESOLVE | Usage::COPY_SRC);
        let mut run = || -> Result<Timing> {
            let mut encoder = self.encoder();
            for (from, to) in restore {
                encoder.copy_buffer_to_buffer(from, 0, to, 0, from.size());
            }
            self.cx.queue.submit([encoder.finish()]);
            self.wait()?;

            let start = Instant::now();
            let mut encoder = self.encoder();
            encoder.write_timestamp(&queries, 0);
            record(&mut encoder)?;
            encoder.write_timestamp(&queries, 1);
            let commands = encoder.finish();
            let cpu_us = start.elapsed().as_secs_f64() * 1e6;
            self.cx.queue.submit([commands]);
            self.wait()?;

            let mut encoder = self.encoder();
            encoder.resolve_query_set(&queries, 0..2, &resolved, 0);
            self.cx.queue.submit([encoder.finish()]);
            let words = self.read(&resolved)?;
            let [begin, end] = [0, 2].map(|i| u64::from(words[i]) | u64::from(words[i + 1]) << 32);
            let period = f64::from(self.cx.queue.get_timestamp_period());
            Ok(Timing { gpu_ms: end.wrapping_sub(begin) as f64 * period / 1e6, cpu_us })
        };

        for _ in 0..WARM_UP_RUNS {
            run()?;
        }
        let start = Instant::now();
        while start.elapsed() < WARM_UP_TIME {
            run()?;
        }
        let runs = (0..SAMPLES).map(|_| run()).collect::<Result<Vec<_>>>()?;
        let median = |field: fn(&Timing) -> f64| {
            let mut values: Vec<f64> = runs.iter().map(field).collect();
            values.sort_by(f64::total_cmp);
            values[SAMPLES / 2]
        };
        Ok(Timing { gpu_ms: median(|t| t.gpu_ms), cpu_us: median(|t| t.cpu_us) })
    }
}

fn scan(g: &Gpu, n: u32, mut scanner: Scanner) -> Result<(Timing, bool)> {
    let (input, output) = (g.upload(n, key), g.storage(n));
    let timing = g.time(&[], |e| scanner.record_exclusive_scan(e, &input, &output, n))?;
    let expected = (0..n).scan(0u32, |sum, i| Some(std::mem::replace(sum, sum.wrapping_add(key(i)))));
    Ok((timing, g.read(&output)?.into_iter().eq(expected)))
}

fn reduce(g: &Gpu, n: u32) -> Result<(Timing, bool)> {
    let (input, output) = (g.upload(n, key), g.storage(1));
    let mut reducer = Reducer::from_context(&g.cx);
    let timing = g.time(&[], |e| reducer.record_reduce(e, &input, &output, n, U32Reduction::Sum))?;
    Ok((timing, g.read(&output)? == [(0..n).map(key).fold(0, u32::wrapping_add)]))
}

fn compact(g: &Gpu, n: u32, mut compactor: Compactor) -> Result<(Timing, bool)> {
    let (input, mask) = (g.upload(n, key), g.upload(n, |i| coin(i) & 1));
    let (output, count) = (g.storage(n), g.storage(1));
    let timing = g.time(&[], |e| compactor.record_compact(e, &input, &mask, &output, &count, n))?;
    let kept = g.read(&output)?.into_iter().take(g.read(&count)?[0] as usize);
    Ok((timing, kept.eq((0..n).filter(|&i| coin(i) & 1 == 1).map(key))))
}

fn histogram(g: &Gpu, n: u32, bin: impl Fn(u32) -> u32) -> Result<(Timing, bool)> {
    let (input, output) = (g.upload(n, &bin), g.storage(256));
    let histogram = Histogram::from_context(&g.cx);
    let timing = g.time(&[], |e| histogram.record_histogram(e, &input, &output, n, 256))?;
    let mut expected = [0; 256];
    (0..n).for_each(|i| expected[bin(i) as usize] += 1);
    Ok((timing, g.read(&output)? == expected))
}

/// Runs have geometrically distributed lengths of mean 8; run `r` holds the value `r`.
fn run_length(g: &Gpu, n: u32) -> Result<(Timing, bool)> {
    let mut expected: Vec<u32> = Vec::new();
    let input = g.upload(n, |i| {
        match expected.last_mut() {
            Some(length) if coin(i) & 7 != 0 => *length += 1,
            _ => expected.push(1),
        }
        expected.len() as u32 - 1
    });
    let (values, lengths, count) = (g.storage(n), g.storage(n), g.storage(1));
    let mut encoder = RunLengthEncoder::from_context(&g.cx);
    let timing = g.time(&[], |e| {
        encoder.record_encode(e, &input, RunLengthOutputBuffers::new(&values, &lengths, &count), n)
    })?;
    let runs = expected.len();
    let ok = g.read(&count)? == [runs as u32]
        && g.read(&lengths)?[..runs] == expected
        && g.read(&values)?.into_iter().take(runs).eq(0..runs as u32);
    Ok((timing, ok))
}

/// Interleaved `(key(i), i)` records.
fn upload_pairs(g: &Gpu, n: u32) -> Buffer {
    g.upload(2 * n, |w| if w % 2 == 0 { key(w / 2) } else { w / 2 })
}

fn argmin(g: &Gpu, n: u32) -> Result<(Timing, bool)> {
    let (input, output) = (upload_pairs(g, n), g.storage(2));
    let mut argmin = ArgminByKey::from_context(&g.cx);
    let timing = g.time(&[], |e| argmin.record_argmin(e, &input, &output, n))?;
    let (k, v) = (0..n).map(|i| (key(i), i)).min().ok_or("empty input")?;
    Ok((timing, g.read(&output)? == [k, v]))
}

fn predicate(g: &Gpu, n: u32) -> Result<(Timing, bool)> {
    let (input, mask) = (g.upload(n, key), g.storage(n));
    let generator = MaskGenerator::from_context(&g.cx);
    let test = U32Predicate::GreaterThanOrEqual(1 << 31);
    let timing = g.time(&[], |e| generator.record_mask(e, &input, &mask, n, test))?;
    Ok((timing, g.read(&mask)?.into_iter().eq((0..n).map(|i| key(i) >> 31))))
}

/// Checked in linear time: sorted, with the same 64-bit multiset hash as the input.
fn sort_keys(g: &Gpu, n: u32, mut sorter: Sorter) -> Result<(Timing, bool)> {
    let (input, output) = (g.upload(n, key), g.storage(n));
    let timing = g.time(&[], |e| sorter.record_sort(e, &input, &output, n))?;
    let sorted = g.read(&output)?;
    let hash = |sum: u64, k: u32| sum.wrapping_add(mix(k.into()));
    let ok = sorted.is_sorted() && sorted.into_iter().fold(0, hash) == (0..n).map(key).fold(0, hash);
    Ok((timing, ok))
}

/// `n` strictly increasing pairs, each of them an input pair, are exactly the stable sort.
fn is_stable_sort(n: u32, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> bool {
    pairs.clone().all(|(k, v)| v < n && k == key(v)) && pairs.is_sorted_by(|a, b| a < b)
}

fn sort_aos(g: &Gpu, n: u32, mut sorter: KeyValueSorter) -> Result<(Timing, bool)> {
    let (input, output) = (upload_pairs(g, n), g.storage(2 * n));
    let timing = g.time(&[], |e| sorter.record_sort(e, &input, &output, n))?;
    Ok((timing, is_stable_sort(n, g.read(&output)?.chunks_exact(2).map(|p| (p[0], p[1])))))
}

fn sort_soa(g: &Gpu, n: u32) -> Result<(Timing, bool)> {
    let (keys, values) = (g.storage(n), g.storage(n));
    let mut sorter = KeyValueSoaSorter::from_context(&g.cx);
    sorter.prepare_sort(&keys, &values, n)?;
    let restore = [(&g.upload(n, key), &keys), (&g.upload(n, |i| i), &values)];
    let timing = g.time(&restore, |e| sorter.record_reserved_sort(e, &keys, &values, n))?;
    let (keys, values) = (g.read(&keys)?, g.read(&values)?);
    Ok((timing, is_stable_sort(n, keys.iter().copied().zip(values.iter().copied()))))
}

/// Runs and prints one case. Where lampshade refuses the size, runs it again at its stated limit.
fn report(g: &Gpu, op: &str, case: Case, n: u32) {
    // wgpu panics on validation and out-of-memory errors.
    let outcome = catch_unwind(AssertUnwindSafe(|| case(g, n)))
        .unwrap_or_else(|panic| Err(panic.downcast_ref::<String>().map_or("panic", String::as_str).into()));
    match outcome {
        Ok((t, ok)) => println!("lampshade,{op},{n},{:.4},{:.1},{ok}", t.gpu_ms, t.cpu_us),
        Err(error) => {
            println!("lampshade,{op},{n},,,ERROR: {}", error.to_string().replace([',', '\n'], ";"));
            if let Some(&lampshade::Error::RadixElementCountLimitExceeded { limit, .. }) =
                error.downcast_ref()
                && limit < n
            {
                report(g, op, case, limit);
            }
        }
    }
}

fn main() -> Result<()> {
    let mut sizes = Vec::new();
    for argument in std::env::args().skip(1) {
        match argument.parse() {
            Ok(log2 @ 0..=30u32) => sizes.push(1u32 << log2),
            _ => return Err(format!("{argument}: expected a log2 size from 0 to 30").into()),
        }
    }
    if sizes.is_empty() {
        return Err("usage: lampshade-bench LOG2_N...".into());
    }
    let only = std::env::var("ONLY").unwrap_or_default();
    let start = Instant::now();
    let gpu = Gpu::new()?;
    println!("peer,op,n,gpu_ms,cpu_encode_us,ok");
    for n in sizes {
        for &(op, case) in CASES {
            if only.split(',').any(|part| op.contains(part)) {
                report(&gpu, op, case, n);
            }
        }
    }
    println!("# total {:.1} s", start.elapsed().as_secs_f64());
    Ok(())
}
