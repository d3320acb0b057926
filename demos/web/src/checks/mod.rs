//! Running operations on the browser's device, and comparing them with the CPU.

mod crates;
mod primitives;

use std::{fmt::Debug, pin::Pin};

use anyhow::{Result, bail, ensure};
use gpu_primitives::{Context, Graph, Plan, Row, Rows, wgpu};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{future_to_promise, js_sys::Promise};

use crate::to_js;

type Check = fn(&Context) -> Pin<Box<dyn Future<Output = Result<()>> + '_>>;

const CHECKS: &[(&str, Check)] = &[
    ("Scan", |gpu| Box::pin(primitives::scan(gpu))),
    ("Reduction", |gpu| Box::pin(primitives::reduction(gpu))),
    ("Compaction", |gpu| Box::pin(primitives::compaction(gpu))),
    ("Sort of 1,000 keys", |gpu| Box::pin(primitives::sort(gpu, 1000))),
    ("Sort of 70,000 keys", |gpu| Box::pin(primitives::sort(gpu, 70_000))),
    ("Histogram", |gpu| Box::pin(primitives::histogram(gpu))),
    ("BVH build and neighbours", |gpu| Box::pin(primitives::bvh(gpu))),
    ("Table: hash join", |gpu| Box::pin(crates::hash_join(gpu))),
    ("Field: 2D FFT", |gpu| Box::pin(crates::fft(gpu))),
    ("Scene: grid binning", |gpu| Box::pin(crates::grid_binning(gpu))),
    ("Image: Sobel", |gpu| Box::pin(crates::sobel(gpu))),
    ("Pipeline: a stream of edge maps", |gpu| Box::pin(crates::pipeline(gpu))),
    ("Demo: cull, sort, draw and pick", |gpu| Box::pin(crates::demo(gpu))),
    ("Device errors reach the caller", |gpu| Box::pin(device_errors(gpu))),
];

/// A device to run the checks on.
#[wasm_bindgen]
pub struct Checks(Context);

#[wasm_bindgen]
impl Checks {
    pub fn names() -> Vec<String> {
        CHECKS.iter().map(|(name, _)| name.to_string()).collect()
    }

    pub async fn open(is_fastest: bool) -> Result<Self, JsValue> {
        crate::open(&wgpu::Instance::default(), is_fastest).await.map(Self).map_err(to_js)
    }

    pub fn has_subgroups(&self) -> bool {
        self.0.capabilities().subgroup_sizes.is_some()
    }

    /// Runs the check at this position of [`Self::names`]. The promise fails if it does.
    pub fn run(&self, position: usize) -> Promise {
        let (gpu, (_, check)) = (self.0.clone(), CHECKS[position]);
        future_to_promise(async move {
            let scope = gpu.device().push_error_scope(wgpu::ErrorFilter::Validation);
            let outcome = check(&gpu).await;
            // A wrong result follows from what the device refused, so that comes first.
            match scope.pop().await {
                Some(refusal) => Err(to_js(refusal)),
                None => outcome.map(|()| JsValue::UNDEFINED).map_err(to_js),
            }
        })
    }
}

/// The other checks rely on this.
async fn device_errors(gpu: &Context) -> Result<()> {
    let scope = gpu.device().push_error_scope(wgpu::ErrorFilter::Validation);
    let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::STORAGE;
    let descriptor = wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false };
    let created = gpu.catching("a mappable storage buffer", || gpu.device().create_buffer(&descriptor));
    ensure!(scope.pop().await.is_some() || created.is_err(), "nobody heard that a buffer was refused");
    Ok(())
}

/// Runs `graph` twice, so that the second time finds its scratch dirty.
fn run(graph: Graph<()>) -> Result<Plan<()>> {
    let mut plan = graph.compile()?;
    plan.submit(&())?;
    plan.submit(&())?;
    Ok(plan)
}

/// Runs `graph`, and reads its one result.
async fn result<T: Row>(mut graph: Graph<()>, rows: Rows<T>) -> Result<Vec<T>> {
    let rows = graph.export(rows)?;
    Ok(run(graph)?.read_async(rows).await?)
}

/// An error where the testkit would panic, since a panic ends the whole module.
fn same<T: PartialEq + Debug>(got: &[T], want: &[T]) -> Result<()> {
    if let Some(row) = got.iter().zip(want).position(|(got, want)| got != want) {
        bail!("row {row} of {} is {:?}, not {:?}", want.len(), got[row], want[row]);
    }
    ensure!(got.len() == want.len(), "there are {} rows, not {}", got.len(), want.len());
    Ok(())
}
