//! The buffers and textures that a plan owns, and the checks on those that it borrows.

use gpu_core_graph::{ResourceId, Storage, Usage, Usages};
use rustc_hash::FxHashMap;
use wgpu::{BufferUsages, TextureUsages};

use super::Frozen;
use crate::{Error, Result, TextureInfo, declare::Physical, error::flag_names, transfer::ANY_USE};

pub(super) struct Memory {
    /// One for each of the schedule's allocations.
    owned: Vec<Physical>,
    /// The imports that scheduled nodes use.
    pub imports: Vec<ResourceId>,
    /// By resource index.
    places: Vec<Option<Place>>,
    pub has_twins: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Owned(usize),
    /// The allocation in even encodings, and that in odd ones.
    Alternating([usize; 2]),
    Import(usize),
}

/// All that differs between one encoding's resources and another's.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Selection {
    /// One for each of [`Memory::imports`].
    pub imports: Vec<Physical>,
    pub is_odd: bool,
}

impl Memory {
    pub fn new(frozen: &Frozen) -> Result<Self> {
        let schedule = &frozen.schedule;
        let mut owned = Vec::with_capacity(schedule.allocations().len());
        for allocation in schedule.allocations() {
            let first = allocation.residents[0];
            let (label, is_reachable) =
                (&*frozen.resource(first).label, frozen.resource(first).storage.is_result());
            owned.push(match frozen.backings[first.index()].texture {
                Some(info) => {
                    let mut usage = texture_usages(allocation.usages) | TextureUsages::TEXTURE_BINDING;
                    usage.set(
                        TextureUsages::COPY_SRC,
                        usage.contains(TextureUsages::COPY_SRC) || (is_reachable && info.samples == 1),
                    );
                    if info.samples > 1 {
                        usage |= TextureUsages::RENDER_ATTACHMENT;
                    }
                    let create = || frozen.context.device().create_texture(&info.descriptor(label, usage));
                    Physical::Texture(frozen.context.catching(label, create)?)
                }
                None => {
                    let usage = if is_reachable {
                        ANY_USE
                    } else {
                        buffer_usages(allocation.usages) | BufferUsages::COPY_DST
                    };
                    Physical::Buffer(frozen.context.allocate(label, allocation.size_bytes, usage, false)?)
                }
            });
        }
        let mut memory = Self { owned, imports: Vec::new(), places: Vec::new(), has_twins: false };
        for id in schedule.graph().resource_ids() {
            let twin = frozen.backings[id.index()].twin.and_then(|twin| schedule.allocation_of(twin));
            memory.has_twins |= twin.is_some();
            memory.places.push(match (schedule.allocation_of(id), twin) {
                (Some(own), Some(twin)) => Some(Place::Alternating([own, twin])),
                (Some(own), None) => Some(Place::Owned(own)),
                (None, _) if schedule.lifetime(id).is_some() => {
                    memory.imports.push(id);
                    Some(Place::Import(memory.imports.len() - 1))
                }
                (None, _) => None,
            });
        }
        Ok(memory)
    }

    /// `None` for a resource that no scheduled node uses and no result needs.
    pub fn place(&self, resource: ResourceId) -> Option<Place> {
        self.places[resource.index()]
    }

    pub fn at<'a>(&'a self, place: Place, imports: &'a [Physical], is_odd: bool) -> Option<&'a Physical> {
        match place {
            Place::Owned(index) => self.owned.get(index),
            Place::Alternating(pair) => self.owned.get(pair[usize::from(is_odd)]),
            Place::Import(index) => imports.get(index),
        }
    }

    pub fn scratch_buffers(&self, frozen: &Frozen) -> Vec<wgpu::Buffer> {
        let all = frozen.schedule.allocations().iter().zip(&self.owned);
        let scratch =
            all.filter(|(allocation, _)| !frozen.resource(allocation.residents[0]).storage.is_initialized());
        scratch.filter_map(|(_, physical)| physical.buffer().cloned()).collect()
    }

    pub fn workspaces<'a>(&'a self, frozen: &'a Frozen) -> impl Iterator<Item = &'a wgpu::Buffer> {
        let all = frozen.schedule.allocations().iter().zip(&self.owned);
        let own = all
            .filter(|(allocation, _)| frozen.resource(allocation.residents[0]).storage == Storage::Workspace);
        own.filter_map(|(_, physical)| physical.buffer())
    }

    /// Checks each import's binding against its declaration and its uses, and against the others.
    #[allow(clippy::mutable_key_type, reason = "wgpu's handles hash by identity")]
    pub fn check(&self, frozen: &Frozen, imports: &[Physical]) -> Result<()> {
        let own = frozen
            .schedule
            .allocations()
            .iter()
            .zip(&self.owned)
            .map(|(allocation, owned)| (owned, allocation.residents[0]));
        let mut seen: FxHashMap<_, _> =
            own.filter(|(_, id)| frozen.resource(*id).storage != Storage::Transient).collect();
        for (&id, physical) in self.imports.iter().zip(imports) {
            let (resource, usages) = (frozen.resource(id), frozen.schedule.usages(id));
            if let Some(reason) =
                mismatch(physical, resource.size_bytes, frozen.backings[id.index()].texture, usages)
            {
                return Err(Error::IncompatibleImport { resource: resource.label.clone(), reason });
            }
            if let Some(other) = seen.insert(physical, id) {
                let (written, other) = if usages.writes() { (id, other) } else { (other, id) };
                if frozen.schedule.usages(written).writes() {
                    let [written, other] = [written, other].map(|id| frozen.resource(id).label.clone());
                    return Err(Error::AliasedImports { written, other });
                }
            }
        }
        Ok(())
    }
}

fn mismatch(
    physical: &Physical,
    size_bytes: u64,
    info: Option<TextureInfo>,
    usages: Usages,
) -> Option<String> {
    match (physical, info) {
        (Physical::Buffer(buffer), None) if buffer.size() < size_bytes => {
            Some(format!("it needs {size_bytes} bytes, but the buffer has {}", buffer.size()))
        }
        (Physical::Buffer(buffer), None) => Some(buffer_usages(usages) - buffer.usage())
            .filter(|missing| !missing.is_empty())
            .map(|missing| format!("the buffer lacks the usage {}", flag_names(missing.iter_names()))),
        (Physical::Texture(texture), Some(info)) if TextureInfo::of(texture) != info => {
            Some(format!("it is declared as {info:?}, but the texture is {:?}", TextureInfo::of(texture)))
        }
        (Physical::Texture(texture), Some(_)) => Some(texture_usages(usages) - texture.usage())
            .filter(|missing| !missing.is_empty())
            .map(|missing| format!("the texture lacks the usage {}", flag_names(missing.iter_names()))),
        (Physical::External(_, size), Some(info)) => Some([info.size.width, info.size.height])
            .filter(|declared| declared != size)
            .map(|declared| format!("it is declared as {declared:?} texels, but the texture has {size:?}")),
        _ => Some("one is a buffer and the other a texture".into()),
    }
}

const USAGES: [(Usage, BufferUsages, TextureUsages); 12] = {
    use {BufferUsages as B, TextureUsages as T};
    [
        (Usage::StorageRead, B::STORAGE, T::STORAGE_BINDING),
        (Usage::StorageWrite, B::STORAGE, T::STORAGE_BINDING),
        (Usage::StorageReadWrite, B::STORAGE, T::STORAGE_BINDING),
        (Usage::Uniform, B::UNIFORM, T::empty()),
        (Usage::CopySource, B::COPY_SRC, T::COPY_SRC),
        (Usage::CopyDestination, B::COPY_DST, T::COPY_DST),
        (Usage::Indirect, B::INDIRECT, T::empty()),
        (Usage::Vertex, B::VERTEX, T::empty()),
        (Usage::Index, B::INDEX, T::empty()),
        (Usage::Sampled, B::empty(), T::TEXTURE_BINDING),
        (Usage::Attachment, B::empty(), T::RENDER_ATTACHMENT),
        (Usage::ClearedAttachment, B::empty(), T::RENDER_ATTACHMENT),
    ]
};

pub(crate) fn buffer_usages(usages: Usages) -> BufferUsages {
    USAGES
        .iter()
        .filter(|(usage, ..)| usages.contains(*usage))
        .fold(BufferUsages::empty(), |all, (_, flags, _)| all | *flags)
}

fn texture_usages(usages: Usages) -> TextureUsages {
    USAGES
        .iter()
        .filter(|(usage, ..)| usages.contains(*usage))
        .fold(TextureUsages::empty(), |all, (.., flags)| all | *flags)
}
