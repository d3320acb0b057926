//! One encoding's bindings for imports.

use gpu_core_graph::ResourceId;

use super::{Frozen, memory::Memory};
use crate::{
    Error, Result, Rows, Texture,
    declare::{Physical, Supply},
    handles::OperandId,
    operand::Source,
};

/// Buffers and textures that stand in for imports in one encoding.
///
/// A buffer needs at least the size of its import, and a texture the same description. Both must be
/// of the plan's device and have the usages that the graph makes of them.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
struct Entry {
    handle: Handle,
    physical: Physical,
    frame: Option<u64>,
    /// It must be of another import than the entry before it.
    is_paired: bool,
}

#[derive(Clone, Copy, Debug)]
enum Handle {
    Rows(OperandId),
    Texture(Texture),
}

impl Overrides {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds the import that `rows` lie in.
    pub fn buffer<T>(self, rows: Rows<T>, buffer: &wgpu::Buffer) -> Self {
        self.with(Handle::Rows(rows.id), Physical::Buffer(buffer.clone()), None)
    }

    /// Binds the import that `handle` is part of.
    pub fn texture(self, handle: Texture, texture: &wgpu::Texture) -> Self {
        self.with(Handle::Texture(handle), Physical::Texture(texture.clone()), None)
    }

    /// Binds a [frame texture](crate::Builder::frame_texture).
    ///
    /// All frame ids of one encoding must be equal, and greater than the last that the plan accepted.
    /// That catches a stale image. An encoding that fails does not use its id up.
    pub fn frame(self, handle: Texture, texture: &wgpu::Texture, frame: u64) -> Self {
        self.with(Handle::Texture(handle), Physical::Texture(texture.clone()), Some(frame))
    }

    /// Binds an [external texture](crate::Builder::external_texture) of this width and height. `frame` is as in [`Self::frame`].
    pub fn external(
        self,
        handle: Texture,
        texture: &wgpu::ExternalTexture,
        size: [u32; 2],
        frame: u64,
    ) -> Self {
        self.with(Handle::Texture(handle), Physical::External(texture.clone(), size), Some(frame))
    }

    fn with(mut self, handle: Handle, physical: Physical, frame: Option<u64>) -> Self {
        self.entries.push(Entry { handle, physical, frame, is_paired: false });
        self
    }

    pub(crate) fn keep_last_two_apart(mut self) -> Self {
        self.entries.last_mut().into_iter().for_each(|entry| entry.is_paired = true);
        self
    }

    /// The id of the frame, if that is sound and follows `latest`. Without one it is `latest`.
    pub(super) fn frame_after(&self, frozen: &Frozen, latest: Option<u64>) -> Result<Option<u64>> {
        let mut common = None;
        for (entry, frame) in self.entries.iter().filter_map(|entry| Some((entry, entry.frame?))) {
            let reason = match (*common.get_or_insert(frame), latest) {
                (other, _) if other != frame => {
                    format!("another texture is for frame {other}; give all the same id")
                }
                (_, Some(latest)) if latest >= frame => {
                    format!("frame {latest} has been encoded; give each a greater id")
                }
                _ => continue,
            };
            let resource = frozen.resource(entry.handle.import(frozen)?).label.clone();
            return Err(Error::Frame { resource, frame, reason });
        }
        Ok(common.or(latest))
    }

    /// A binding for each import in use: the last override, or else the default.
    pub(super) fn select(&self, frozen: &Frozen, memory: &Memory) -> Result<Vec<Physical>> {
        let mut chosen: Vec<_> =
            memory.imports.iter().map(|id| frozen.backings[id.index()].default.as_ref()).collect();
        let mut before = None;
        for entry in &self.entries {
            let import = entry.handle.import(frozen)?;
            entry.check(frozen, import, before.replace(import))?;
            if let Ok(position) = memory.imports.binary_search(&import) {
                chosen[position] = Some(&entry.physical);
            }
        }
        let unbound = |id: ResourceId| Error::UnboundImport { resource: frozen.resource(id).label.clone() };
        chosen
            .into_iter()
            .zip(&memory.imports)
            .map(|(physical, &id)| physical.cloned().ok_or_else(|| unbound(id)))
            .collect()
    }
}

impl Entry {
    fn check(&self, frozen: &Frozen, import: ResourceId, before: Option<ResourceId>) -> Result<()> {
        let given = match (&self.physical, self.frame) {
            (Physical::External(..), _) => Supply::External,
            (_, Some(_)) => Supply::Frame,
            (_, None) => Supply::Ordinary,
        };
        let reason = match frozen.backings[import.index()].supply {
            _ if self.is_paired && before == Some(import) => "a history needs two different imports",
            declared if declared == given => return Ok(()),
            Supply::Ordinary => "it is an ordinary import, which takes no frame id; use `Overrides::texture`",
            Supply::Frame => "it is a frame texture; use `Overrides::frame`",
            Supply::External => "it is an external texture; use `Overrides::external`",
        };
        Err(Error::IncompatibleImport {
            resource: frozen.resource(import).label.clone(),
            reason: reason.into(),
        })
    }
}

impl Handle {
    fn import(self, frozen: &Frozen) -> Result<ResourceId> {
        let (resource, label) = match self {
            Self::Texture(texture) => {
                let resource = frozen.texture(texture)?.texture;
                (Some(resource), &frozen.resource(resource).label)
            }
            Self::Rows(id) => {
                let operand = frozen.operand(id)?;
                let Source::Stored(chunks) = &operand.source else {
                    return Err(not_an_import(&operand.label));
                };
                let first = chunks.views().next().map(|view| view.buffer);
                (first.filter(|&first| chunks.views().all(|view| view.buffer == first)), &operand.label)
            }
        };
        resource.filter(|&id| frozen.resource(id).storage.is_borrowed()).ok_or_else(|| not_an_import(label))
    }
}

fn not_an_import(label: &str) -> Error {
    Error::IncompatibleImport {
        resource: label.into(),
        reason: "the handle is not of one import; declare it with `import` or `input`".into(),
    }
}
