//! The page's WebAssembly: the demo on a canvas, and checks of the primitives against their CPU references.

#![cfg(target_arch = "wasm32")]

// The references take their random numbers from the testkit, the rest of which is native.
extern crate self as gpu_testkit;

mod canvas;
mod checks;
mod reference;

use std::{fmt::Display, sync::Arc};

use anyhow::{Context as _, Result};
use gpu_demo::data::*;
use gpu_primitives::{Context, device_descriptor, wgpu};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// Raises the window's `error` event.
    #[wasm_bindgen(js_name = reportError)]
    fn report_error(error: JsValue);
}

fn to_js(error: impl Display) -> JsValue {
    JsError::new(&format!("{error:#}")).into()
}

#[wasm_bindgen(start)]
fn show_panics() {
    std::panic::set_hook(Box::new(|panic| report_error(to_js(panic))));
}

/// A new device: the fastest that the browser offers, or one with default limits and no features.
async fn open(instance: &wgpu::Instance, is_fastest: bool) -> Result<Context> {
    let power_preference = wgpu::PowerPreference::HighPerformance;
    // In a browser an adapter gives only one device.
    let adapter =
        instance.request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() });
    let adapter = adapter.await.context("this browser offers no WebGPU adapter")?;
    let descriptor = if is_fastest { device_descriptor(&adapter) } else { Default::default() };
    let (device, queue) = adapter.request_device(&descriptor).await?;
    device.on_uncaptured_error(Arc::new(|error| report_error(to_js(error))));
    device.set_device_lost_callback(|reason, message| {
        if reason != wgpu::DeviceLostReason::Destroyed {
            report_error(to_js(format!("the device is lost: {message}")));
        }
    });
    Ok(Context::new(&device, &queue))
}
