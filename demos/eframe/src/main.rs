//! The demo inside an eframe application. One graph on egui's own device culls, sorts, draws and picks.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use eframe::{
    egui::{self, Rect, Sense, TextureId},
    egui_wgpu::{RenderState, WgpuSetup, WgpuSetupCreateNew},
};
use gpu_demo::{Outcome, Pending, Point, Viewer, mesh::Mesh};
use gpu_primitives::{Context, TextureInfo, device_descriptor, wgpu};

fn main() -> eframe::Result {
    let mut options = eframe::NativeOptions::default();
    options.viewport = options.viewport.with_inner_size([1200.0, 640.0]);
    // Any device would do. This one has timestamps, and what makes the primitives faster.
    options.wgpu_options.wgpu_setup = WgpuSetup::CreateNew(WgpuSetupCreateNew {
        device_descriptor: Arc::new(device_descriptor),
        ..WgpuSetupCreateNew::without_display_handle()
    });
    eframe::run_native("gpu-primitives", options, Box::new(|creation| Ok(Box::new(App::new(creation)?))))
}

struct App {
    egui: RenderState,
    mesh: Mesh,
    points: Vec<Point>,
    /// What the slider shows. The points follow when it is let go.
    count: u32,
    viewer: Viewer,
    /// What the graph draws into, and egui's name for it.
    picture: Option<(wgpu::Texture, TextureId)>,
    /// The frames that the GPU has yet to finish, oldest first.
    pending: VecDeque<Pending>,
    latest: Option<Outcome>,
    error: Option<anyhow::Error>,
}

impl App {
    fn new(creation: &eframe::CreationContext) -> Result<Self> {
        let egui = creation.wgpu_render_state.clone().context("eframe does not draw with wgpu")?;
        let gpu = Context::new(&egui.device, &egui.queue);
        let (mesh, count) = (Mesh::knot(), if gpu.capabilities().is_software { 50_000 } else { 500_000 });
        let points = gpu_demo::scatter(&mesh, count);
        let viewer = Viewer::new(&gpu, &points)?;
        let pending = VecDeque::new();
        Ok(Self { egui, mesh, points, count, viewer, picture: None, pending, latest: None, error: None })
    }

    /// Takes the results of the frames that have finished, and waits for none.
    fn collect(&mut self) -> Result<()> {
        while let Some(frame) = self.pending.pop_front_if(|frame| frame.is_ready()) {
            self.latest = Some(pollster::block_on(frame.read())?);
        }
        Ok(())
    }

    fn controls(&mut self, ui: &mut egui::Ui) -> Result<()> {
        ui.label(self.egui.adapter.get_info().name);
        ui.weak("Drag to orbit, scroll to zoom, click to pick.");
        ui.separator();
        let slider = egui::Slider::new(&mut self.count, 1000..=4_000_000).logarithmic(true).text("points");
        let slider = ui.add(slider.update_while_editing(false));
        if self.count as usize != self.points.len() && !slider.dragged() {
            self.points = gpu_demo::scatter(&self.mesh, self.count);
            self.viewer.replace_points(&self.points)?;
            // Those results name the old points.
            self.pending.clear();
            self.latest = None;
        }

        let Some(outcome) = &self.latest else { return Ok(()) };
        ui.label(format!("Visible: {} of {}", outcome.visible, self.points.len()));
        ui.label(match outcome.picked {
            Some(id) => format!("Picked: {id}, at {:.2?}", self.points[id as usize].position),
            None => "Picked: nothing".into(),
        });
        ui.separator();
        egui::ScrollArea::vertical().show(ui, |ui| timings(ui, outcome));
        Ok(())
    }

    fn scene(&mut self, ui: &mut egui::Ui) -> Result<()> {
        let (area, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
        if !area.is_positive() {
            return Ok(());
        }
        self.viewer.orbit.turn((response.drag_delta() / area.height()).into());
        if response.hovered() {
            self.viewer.orbit.zoom(-ui.input(|input| input.smooth_scroll_delta.y));
        }
        if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.clicked()) {
            self.viewer.click(((pointer - area.min) / area.size()).into());
        }

        let pixels = (area.size() * ui.pixels_per_point()).ceil();
        let (texture, id) = self.picture(pixels.x as u32, pixels.y as u32);
        let mut encoder = self.egui.device.create_command_encoder(&Default::default());
        let frame = self.viewer.encode(&mut encoder, &texture)?;
        // egui submits later to the same queue, so it sees the finished picture.
        self.egui.queue.submit([encoder.finish()]);
        self.pending.extend(frame);

        let whole = Rect::from_min_max(egui::Pos2::ZERO, egui::pos2(1.0, 1.0));
        ui.painter().image(id, area, whole, egui::Color32::WHITE);
        // The timings are live, so there is always another frame.
        ui.request_repaint();
        Ok(())
    }

    /// A texture of this size that egui can show.
    fn picture(&mut self, width: u32, height: u32) -> (wgpu::Texture, TextureId) {
        let info = TextureInfo::new_2d(width, height, wgpu::TextureFormat::Rgba8Unorm);
        let RenderState { device, renderer, .. } = &self.egui;
        if let Some((_, id)) = self.picture.take_if(|(texture, _)| TextureInfo::of(texture) != info) {
            renderer.write().free_texture(&id);
        }
        let create = || {
            let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING;
            let texture = device.create_texture(&info.descriptor("picture", usage));
            let view = texture.create_view(&Default::default());
            (texture, renderer.write().register_native_texture(device, &view, wgpu::FilterMode::Nearest))
        };
        self.picture.get_or_insert_with(create).clone()
    }

    fn show(&mut self, ui: &mut egui::Ui) -> Result<()> {
        self.collect()?;
        egui::Panel::left("controls").exact_size(280.0).show(ui, |ui| self.controls(ui)).inner?;
        egui::CentralPanel::no_frame().show(ui, |ui| self.scene(ui)).inner
    }
}

fn timings(ui: &mut egui::Ui, outcome: &Outcome) {
    egui::Grid::new("timings").striped(true).show(ui, |ui| {
        let mut row = |label: &str, time: Option<Duration>| {
            ui.label(label);
            ui.monospace(
                time.map_or("no timer".into(), |time| format!("{:8.3} ms", 1e3 * time.as_secs_f64())),
            );
            ui.end_row();
        };
        row("CPU, encoding", outcome.encode_time);
        row("GPU, all nodes", outcome.timings.as_ref().and_then(|timings| timings.total()));
        for node in outcome.timings.iter().flat_map(|timings| timings.nodes()) {
            row(&node.label, node.duration);
        }
    });
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        match &self.error {
            Some(error) => _ = ui.colored_label(ui.visuals().error_fg_color, format!("{error:#}")),
            None => self.error = self.show(ui).inspect_err(|_| ui.request_repaint()).err(),
        }
    }
}
