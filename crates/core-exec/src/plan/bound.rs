//! The GPU objects that depend on which imports are bound.

use rustc_hash::FxHashMap;

use super::{
    Overrides, Plan, Resources,
    memory::Selection,
    resources::create_view,
    steps::{Ingredient, Recipe},
};
use crate::{
    Error, Result,
    declare::Physical,
    nodes::{Recorder, Work},
};

/// A plan keeps the bind groups, and so the imports, of this many sets of bindings: enough for a ring of frames.
const REMEMBERED_SETS: usize = 8;

pub(super) struct Bound {
    pub selection: Selection,
    /// One for each recipe.
    pub groups: Vec<wgpu::BindGroup>,
    /// By texture handle.
    pub attachments: FxHashMap<u32, wgpu::TextureView>,
    /// By node index.
    pub recorders: FxHashMap<usize, Recorder>,
}

impl<P> Plan<P> {
    /// Puts the objects for these bindings first in `self.bound`, and returns whether they are new.
    /// If it fails, nothing has changed.
    pub(super) fn bind(&mut self, overrides: &Overrides, is_odd: bool) -> Result<bool> {
        let selection = Selection { imports: overrides.select(&self.frozen, &self.memory)?, is_odd };
        if let Some(position) = self.bound.iter().position(|bound| bound.selection == selection) {
            self.bound[..=position].rotate_right(1);
            return Ok(false);
        }
        self.memory.check(&self.frozen, &selection.imports)?;
        let bound = self.frozen.context.catching(&self.frozen.label, || self.create_bound(selection))??;
        self.bound.insert(0, bound);
        self.bound.truncate(REMEMBERED_SETS << usize::from(self.memory.has_twins));
        Ok(true)
    }

    fn create_bound(&self, selection: Selection) -> Result<Bound> {
        let mut groups = Vec::with_capacity(self.steps.recipes.len());
        for (index, recipe) in self.steps.recipes.iter().enumerate() {
            let is_same = |other: &Selection| {
                recipe.places().all(|place| {
                    self.memory.at(place, &other.imports, other.is_odd)
                        == self.memory.at(place, &selection.imports, selection.is_odd)
                })
            };
            groups.push(match self.bound.iter().find(|bound| is_same(&bound.selection)) {
                Some(bound) => bound.groups[index].clone(),
                None => self.create_group(recipe, &selection)?,
            });
        }
        let (mut attachments, mut recorders) = (FxHashMap::default(), FxHashMap::default());
        for step in &self.steps.steps {
            let (work, node) = (
                &self.frozen.work[step.node.index()],
                &self.frozen.schedule.graph().nodes()[step.node.index()],
            );
            let resources =
                Resources { frozen: &self.frozen, memory: &self.memory, selection: &selection, node };
            for texture in work.attachments().into_iter().flat_map(|attachments| attachments.textures()) {
                attachments.insert(texture.index, resources.view(texture)?);
            }
            if let Work::Raw(prepare, _) = work {
                recorders.insert(step.node.index(), prepare(&resources)?);
            }
        }
        Ok(Bound { selection, groups, attachments, recorders })
    }

    fn create_group(&self, recipe: &Recipe, selection: &Selection) -> Result<wgpu::BindGroup> {
        let physical = |place| self.memory.at(place, &selection.imports, selection.is_odd);
        let missing = || Error::foreign(&self.frozen.label);
        let views: Vec<_> = (recipe.entries.iter())
            .filter_map(|(_, ingredient)| match ingredient {
                Ingredient::Texture(place, view, dimension) => {
                    Some(create_view(physical(*place)?.texture()?, view, Some(*dimension)))
                }
                _ => None,
            })
            .collect();
        let mut views = views.iter();
        let entries = recipe.entries.iter().map(|(binding, ingredient)| {
            let resource = match ingredient {
                &Ingredient::Buffer { place, offset_bytes, size_bytes } => {
                    wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                        buffer: physical(place).and_then(Physical::buffer).ok_or_else(missing)?,
                        offset: offset_bytes,
                        size: wgpu::BufferSize::new(size_bytes),
                    })
                }
                Ingredient::Block(place) => wgpu::BindingResource::Buffer(self.constants.binding(*place)?),
                Ingredient::Texture(place, ..) => match physical(*place) {
                    Some(Physical::External(texture, _)) => wgpu::BindingResource::ExternalTexture(texture),
                    _ => wgpu::BindingResource::TextureView(views.next().ok_or_else(missing)?),
                },
                Ingredient::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
            };
            Ok(wgpu::BindGroupEntry { binding: *binding, resource })
        });
        let entries = &entries.collect::<Result<Vec<_>>>()?;
        Ok(self.frozen.context.device().create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &recipe.layout,
            entries,
        }))
    }
}
