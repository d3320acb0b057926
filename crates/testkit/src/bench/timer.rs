//! Timing recorded work.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gpu_core_exec::{Context, wgpu};

const SAMPLES: u32 = 21;

/// The clock may still be rising after the warm-up, so the samples are taken again until two rounds agree.
const MAX_ROUNDS: u32 = 5;

/// Median times of one run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// Between timestamps before and after the work.
    pub gpu_ms: f64,
    /// From creating the encoder to finishing it.
    pub cpu_encode_us: f64,
}

/// The middle one of `values`, which must not be empty.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Keeps the queue full with `record` for `warm_up`, then submits the samples back to back.
pub(super) fn time(
    gpu: &Context,
    warm_up: Duration,
    mut record: impl FnMut(&mut wgpu::CommandEncoder) -> Result<()>,
) -> Result<Timing> {
    let (device, queue) = (gpu.device(), gpu.queue());
    ensure!(
        device.features().contains(wgpu::Features::TIMESTAMP_QUERY),
        "this adapter has no timestamp queries"
    );
    let count = 2 * SAMPLES;
    let queries = device.create_query_set(&wgpu::QuerySetDescriptor {
        label: None,
        ty: wgpu::QueryType::Timestamp,
        count,
    });
    let stamp = |encoder: &mut wgpu::CommandEncoder, index: u32| {
        if device.features().contains(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS) {
            return encoder.write_timestamp(&queries, index);
        }
        let writes = wgpu::ComputePassTimestampWrites {
            query_set: &queries,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(index),
        };
        encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes: Some(writes) });
    };
    let mut encode = |sample: Option<u32>| -> Result<wgpu::CommandBuffer> {
        let mut encoder = device.create_command_encoder(&Default::default());
        sample.inspect(|sample| stamp(&mut encoder, 2 * sample));
        record(&mut encoder)?;
        sample.inspect(|sample| stamp(&mut encoder, 2 * sample + 1));
        Ok(encoder.finish())
    };

    let (mut cpu_us, mut in_flight) = (Vec::new(), std::collections::VecDeque::new());
    let mut warm_from = None::<Instant>;
    while warm_from.is_none_or(|start| start.elapsed() < warm_up) || cpu_us.len() < 3 {
        let start = Instant::now();
        let commands = encode(None)?;
        cpu_us.push(start.elapsed().as_secs_f64() * 1e6);
        #[allow(clippy::useless_conversion, reason = "wgpu 30 returns the index, and 31 an `Option` of it")]
        in_flight.push_back(Option::from(queue.submit([commands])));
        // The first run also zeroes the buffers, and a software adapter needs no queue.
        if in_flight.len() > 8 || warm_from.is_none() || gpu.capabilities().is_software {
            device.poll(wgpu::PollType::Wait {
                submission_index: in_flight.pop_front().flatten(),
                timeout: None,
            })?;
            warm_from.get_or_insert_with(Instant::now);
        }
    }
    let samples = if gpu.capabilities().is_software { 3 } else { SAMPLES };
    let mut round = || {
        queue.submit((0..samples).map(|sample| encode(Some(sample))).collect::<Result<Vec<_>>>()?);
        median_ms(gpu, &queries, samples)
    };
    let mut gpu_ms = round()?;
    for _ in 1..if gpu.capabilities().is_software { 1 } else { MAX_ROUNDS } {
        let earlier = std::mem::replace(&mut gpu_ms, round()?);
        if (gpu_ms - earlier).abs() <= 0.02 * earlier {
            break;
        }
    }
    Ok(Timing { gpu_ms, cpu_encode_us: median(cpu_us) })
}

/// Waits for the first `samples` pairs of timestamps.
fn median_ms(gpu: &Context, queries: &wgpu::QuerySet, samples: u32) -> Result<f64> {
    let (device, queue) = (gpu.device(), gpu.queue());
    let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
    let resolved = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 16 * u64::from(samples),
        usage,
        mapped_at_creation: false,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.resolve_query_set(queries, 0..2 * samples, &resolved, 0);
    queue.submit([encoder.finish()]);
    let period_ms = f64::from(queue.get_timestamp_period()) / 1e6;
    let gpu_ms = gpu
        .read::<[u64; 2]>(&resolved)?
        .into_iter()
        .map(|[start, end]| end.wrapping_sub(start) as f64 * period_ms);
    Ok(median(gpu_ms.collect()))
}
