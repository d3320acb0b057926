//! The demo, on a canvas.

use anyhow::{Result, bail};
use gpu_demo::{Pending, Viewer, mesh::Mesh};
use gpu_primitives::{Context, wgpu};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{future_to_promise, js_sys::Promise};
use web_sys::HtmlCanvasElement;

use crate::to_js;

#[wasm_bindgen]
pub struct Demo {
    gpu: Context,
    surface: wgpu::Surface<'static>,
    mesh: Mesh,
    viewer: Viewer,
}

/// What a frame found.
#[wasm_bindgen]
pub struct Shown {
    pub visible: u32,
    pub picked: Option<u32>,
    pub milliseconds: Option<f64>,
}

#[wasm_bindgen]
impl Demo {
    /// Takes the canvas, at the size that it has now. There are no points yet.
    pub async fn open(canvas: HtmlCanvasElement) -> Result<Self, JsValue> {
        Self::new(canvas).await.map_err(to_js)
    }

    pub fn is_software(&self) -> bool {
        self.gpu.capabilities().is_software
    }

    pub fn scatter(&mut self, count: u32) -> Result<(), JsValue> {
        self.viewer.replace_points(&gpu_demo::scatter(&self.mesh, count)).map_err(to_js)
    }

    pub fn turn(&mut self, right: f32, down: f32) {
        self.viewer.orbit.turn([right, down]);
    }

    pub fn zoom(&mut self, pixels: f32) {
        self.viewer.orbit.zoom(pixels);
    }

    pub fn click(&mut self, x: f32, y: f32) {
        self.viewer.click([x, y]);
    }

    /// Submits a frame, and promises its [`Shown`]. Wait for that before the next.
    pub fn frame(&mut self) -> Promise {
        let pending = self.submit();
        future_to_promise(async move {
            let outcome = pending.map_err(to_js)?.read().await.map_err(to_js)?;
            let time = outcome.timings.and_then(|timings| timings.total());
            let milliseconds = time.map(|time| 1e3 * time.as_secs_f64());
            Ok(Shown { visible: outcome.visible, picked: outcome.picked, milliseconds }.into())
        })
    }
}

impl Demo {
    async fn new(canvas: HtmlCanvasElement) -> Result<Self> {
        let instance = wgpu::Instance::default();
        let gpu = crate::open(&instance, true).await?;
        let configuration = wgpu::SurfaceConfiguration {
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            // Every browser has it.
            format: wgpu::TextureFormat::Rgba8Unorm,
            color_space: Default::default(),
            width: canvas.width(),
            height: canvas.height(),
            present_mode: wgpu::PresentMode::Fifo,
            desired_maximum_frame_latency: 2,
            alpha_mode: wgpu::CompositeAlphaMode::Opaque,
            view_formats: Vec::new(),
        };
        let surface = instance.create_surface(wgpu::SurfaceTarget::Canvas(canvas))?;
        surface.configure(gpu.device(), &configuration);
        Ok(Self { viewer: Viewer::new(&gpu, &[])?, gpu, surface, mesh: Mesh::knot() })
    }

    fn submit(&mut self) -> Result<Pending> {
        let image = match self.surface.get_current_texture() {
            wgpu::CurrentSurfaceTexture::Success(image) => image,
            other => bail!("the canvas gives no texture: {other:?}"),
        };
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        let pending = self.viewer.encode(&mut encoder, &image.texture)?;
        self.gpu.queue().submit([encoder.finish()]);
        self.gpu.queue().present(image);
        pending.ok_or_else(|| anyhow::anyhow!("too many frames are unread"))
    }
}
