//! What a render node draws into.

use gpu_core_graph::{Node, Usage};

use crate::{Builder, Result, Texture, link::RenderState};

/// A colour attachment. A [`Texture`] converts to one that keeps its contents and is not blended.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub(crate) texture: Texture,
    pub(crate) clear: Option<wgpu::Color>,
    pub(crate) resolve: Option<Texture>,
    blend: Option<wgpu::BlendState>,
}

impl Target {
    /// Draws over what `texture` holds.
    pub fn new(texture: Texture) -> Self {
        Self { texture, clear: None, resolve: None, blend: None }
    }

    /// Clears it first.
    pub fn clear(self, color: wgpu::Color) -> Self {
        Self { clear: Some(color), ..self }
    }

    /// Blends each fragment with what is there.
    pub fn blend(self, blend: wgpu::BlendState) -> Self {
        Self { blend: Some(blend), ..self }
    }

    /// Resolves the samples into a single-sampled `texture` of the same format and size.
    pub fn resolve(self, texture: Texture) -> Self {
        Self { resolve: Some(texture), ..self }
    }
}

impl From<Texture> for Target {
    fn from(texture: Texture) -> Self {
        Self::new(texture)
    }
}

/// A depth or depth-stencil attachment. A [`Texture`] converts to one that keeps its contents.
#[derive(Clone, Copy, Debug)]
pub struct Depth {
    pub(crate) texture: Texture,
    pub(crate) clear: Option<f32>,
    compare: wgpu::CompareFunction,
    writes: bool,
}

impl Depth {
    /// Keeps and writes fragments that are nearer (`Less`) than what `texture` holds.
    pub fn new(texture: Texture) -> Self {
        Self { texture, clear: None, compare: wgpu::CompareFunction::Less, writes: true }
    }

    /// Clears depth to this value first, and stencil to 0.
    pub fn clear(self, depth: f32) -> Self {
        Self { clear: Some(depth), ..self }
    }

    /// Keeps fragments that pass `compare`.
    pub fn compare(self, compare: wgpu::CompareFunction) -> Self {
        Self { compare, ..self }
    }

    /// Tests depth without writing it.
    pub fn test_only(self) -> Self {
        Self { writes: false, ..self }
    }
}

impl From<Texture> for Depth {
    fn from(texture: Texture) -> Self {
        Self::new(texture)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Attachments {
    pub colors: Vec<Target>,
    pub depth: Option<Depth>,
}

impl Attachments {
    pub fn is_empty(&self) -> bool {
        self.colors.is_empty() && self.depth.is_none()
    }

    pub fn textures(&self) -> impl Iterator<Item = Texture> + '_ {
        let colors = self.colors.iter().flat_map(|target| [target.texture].into_iter().chain(target.resolve));
        colors.chain(self.depth.map(|depth| depth.texture))
    }

    /// Checks that they fit together, adds them to `node`, and returns what a pipeline must know of them.
    pub fn declare(
        &self,
        graph: &Builder,
        node: &mut Node,
        primitive: wgpu::PrimitiveState,
    ) -> Result<RenderState> {
        let most = graph.capabilities().limits.max_color_attachments;
        graph.check_limit(
            "target",
            self.colors.len() as u64,
            most.into(),
            "colour attachments",
            "draw in several passes",
        )?;
        let mut size = None;
        let mut attach = |name: &str, texture, is_cleared: bool| {
            let (view, info) = graph.texture_view(texture)?;
            let own = info.size.mip_level_size(view.mips.start, info.dimension);
            let (own, is_depth) = ((own.width, own.height), info.format.is_depth_stencil_format());
            let reason = if view.mips.len() != 1
                || view.layers.len() != 1
                || info.dimension != wgpu::TextureDimension::D2
            {
                "must be one mip and one layer of a 2D texture; take `subresources`".into()
            } else if view.aspect != gpu_core_graph::Aspect::All {
                "must cover both depth and stencil; take `subresources` with `Aspect::All`".into()
            } else if is_depth != (name == "depth") {
                format!("cannot have the format {:?}", info.format)
            } else if *size.get_or_insert(own) != own {
                format!("is {own:?} texels, but the first attachment is {:?}", size.unwrap_or(own))
            } else {
                let usage = if is_cleared { Usage::ClearedAttachment } else { Usage::Attachment };
                node.uses.push(gpu_core_graph::Use { operand: name.into(), region: view.into(), usage });
                return Ok(info);
            };
            Err(graph.invalid(name, reason))
        };
        let (mut colors, mut samples) = (Vec::new(), Vec::new());
        for target in &self.colors {
            let info = attach("target", target.texture, target.clear.is_some())?;
            if let Some(resolved) =
                target.resolve.map(|texture| attach("resolve", texture, true)).transpose()?
                && (info.samples == 1 || resolved.samples != 1 || resolved.format != info.format)
            {
                return Err(graph.invalid(
                    "resolve",
                    "must have one sample and the format of its target, which must have several",
                ));
            }
            let features = graph.capabilities().features;
            let flags = info.format.guaranteed_format_features(features).flags;
            if target.resolve.is_some()
                && !flags.contains(wgpu::TextureFormatFeatureFlags::MULTISAMPLE_RESOLVE)
                && !features.contains(wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
            {
                return Err(graph.invalid(
                    "resolve",
                    format!("has the format {:?}, which cannot be resolved", info.format),
                ));
            }
            colors.push(Some(wgpu::ColorTargetState {
                format: info.format,
                blend: target.blend,
                write_mask: wgpu::ColorWrites::ALL,
            }));
            samples.push(info.samples);
        }
        let depth = self.depth.map(|depth| {
            if depth.clear.is_some_and(|clear| !(0.0..=1.0).contains(&clear)) {
                return Err(graph.invalid("depth", "must be cleared to a value from 0 to 1"));
            }
            let info = attach("depth", depth.texture, depth.clear.is_some())?;
            samples.push(info.samples);
            let has_depth = info.format.has_depth_aspect();
            Ok(wgpu::DepthStencilState {
                format: info.format,
                depth_write_enabled: has_depth.then_some(depth.writes),
                depth_compare: has_depth.then_some(depth.compare),
                stencil: Default::default(),
                bias: Default::default(),
            })
        });
        let depth = depth.transpose()?;
        match samples[..] {
            [] => {
                Err(graph.invalid("target", "is missing; a render node needs a colour or a depth attachment"))
            }
            [first, ..] if samples.iter().all(|&own| own == first) => {
                Ok(RenderState { colors, depth, primitive, samples: first })
            }
            _ => Err(graph.invalid(
                "target",
                format!("and the other attachments have different sample counts: {samples:?}"),
            )),
        }
    }
}
