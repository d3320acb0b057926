//! One encoding's bindings for imports.

use gpu_core_graph::{ResourceId, Storage};

use super::{Frozen, memory::Memory};
use crate::{Error, Result, Rows, Texture, declare::Physical, handles::OperandId, operand::Source};

/// Buffers and textures that stand in for imports in one encoding.
///
/// A buffer needs at least the size of its import, and a texture the same description. Both must be
/// of the plan's device and have the usages that the graph makes of them.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    entries: Vec<(Handle, Physical)>,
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
    pub fn buffer<T>(mut self, rows: Rows<T>, buffer: &wgpu::Buffer) -> Self {
        self.entries.push((Handle::Rows(rows.id), Physical::Buffer(buffer.clone())));
        self
    }

    /// Binds the import that `handle` is part of.
    pub fn texture(mut self, handle: Texture, texture: &wgpu::Texture) -> Self {
        self.entries.push((Handle::Texture(handle), Physical::Texture(texture.clone())));
        self
    }

    /// A binding for each import in use: the last override, or else the default.
    pub(super) fn select(&self, frozen: &Frozen, memory: &Memory) -> Result<Vec<Physical>> {
        let mut chosen: Vec<_> =
            memory.imports.iter().map(|id| frozen.backings[id.index()].default.as_ref()).collect();
        for (handle, physical) in &self.entries {
            if let Ok(position) = memory.imports.binary_search(&handle.import(frozen)?) {
                chosen[position] = Some(physical);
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
        resource
            .filter(|&id| frozen.resource(id).storage == Storage::Imported)
            .ok_or_else(|| not_an_import(label))
    }
}

fn not_an_import(label: &str) -> Error {
    Error::IncompatibleImport {
        resource: label.into(),
        reason: "the handle is not of one import; declare it with `import` or `input`".into(),
    }
}
