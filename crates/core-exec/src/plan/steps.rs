//! Each scheduled node with its pipeline, and the distinct bind groups that they need.

use std::sync::Arc;

use gpu_core_graph::{NodeId, NodeKind, TextureView};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Frozen,
    barriers::{Lead, lead_waves},
    constants::{BlockPlace, Layout},
    memory::{Memory, Place},
};
use crate::{
    Error, Result,
    link::{Pipeline, Slot, compile_all},
    nodes::{Size, Work},
};

pub(super) struct Steps {
    pub steps: Vec<Step>,
    pub recipes: Vec<Recipe>,
}

pub(super) struct Step {
    pub node: NodeId,
    pub kind: NodeKind,
    /// Whether it has a condition, or is an indirect dispatch.
    pub is_conditional: bool,
    pub lead: Option<Box<Lead>>,
    /// Its workgroups, if it always runs with the pipeline and immediates that the step before left.
    /// Encoding it then reads nothing but this step.
    pub follows_with: Option<[u32; 3]>,
    /// `None` for a raw node.
    pub pipeline: Option<Pipeline>,
    /// For each bind group, its position in [`Steps::recipes`].
    pub groups: SmallVec<[usize; 2]>,
}

/// A bind group, but for the imports' bindings.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    pub layout: wgpu::BindGroupLayout,
    pub entries: SmallVec<[(u32, Ingredient); 4]>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Ingredient {
    Buffer { place: Place, offset_bytes: u64, size_bytes: u64 },
    Block(BlockPlace),
    Texture(Place, TextureView, wgpu::TextureViewDimension),
    Sampler(wgpu::Sampler),
}

impl Recipe {
    pub fn places(&self) -> impl Iterator<Item = Place> + '_ {
        self.entries.iter().filter_map(|(_, ingredient)| match ingredient {
            Ingredient::Buffer { place, .. } | Ingredient::Texture(place, ..) => Some(*place),
            _ => None,
        })
    }
}

impl Steps {
    #[allow(clippy::mutable_key_type, reason = "wgpu's handles hash by identity")]
    pub fn new<'a>(frozen: &'a Frozen, memory: &Memory, constants: &mut Layout<'a>) -> Result<Self> {
        let (mut steps, mut recipes) =
            (Vec::<Step>::with_capacity(frozen.schedule.order().len()), Vec::new());
        let program =
            |node: &NodeId| Some((&*frozen.work[node.index()].linked()?.program, &*frozen.node(*node).label));
        compile_all(&frozen.context, frozen.schedule.order().iter().filter_map(program));
        let mut positions = FxHashMap::default();
        for &node in frozen.schedule.order() {
            let (declared, work) = (frozen.node(node), &frozen.work[node.index()]);
            let is_conditional =
                !declared.conditions.is_empty() || matches!(work, Work::Dispatch(_, Size::Indirect(_)));
            let mut step = Step {
                node,
                kind: declared.kind,
                is_conditional,
                lead: None,
                follows_with: None,
                pipeline: None,
                groups: SmallVec::new(),
            };
            if let Some(linked) = work.linked() {
                let label = &declared.label;
                let compiled = linked.program.compile(&frozen.context, label)?;
                step.pipeline = Some(compiled.pipeline.clone());
                for (group, layout) in (0..).zip(&compiled.layouts) {
                    let slots = linked
                        .program
                        .linkage
                        .layout
                        .iter()
                        .zip(&linked.slots)
                        .filter(|((own, _), _)| *own == group);
                    let entries = slots.map(|((_, entry), slot)| {
                        Some((entry.binding, ingredient(slot, memory, constants)?))
                    });
                    let entries = entries.collect::<Option<_>>().ok_or_else(|| Error::foreign(label))?;
                    step.groups.push(
                        *positions.entry(Recipe { layout: layout.clone(), entries }).or_insert_with_key(
                            |recipe| {
                                recipes.push(recipe.clone());
                                recipes.len() - 1
                            },
                        ),
                    );
                }
            }
            if let (Work::Dispatch(own, Size::Direct(groups)), Some(before)) = (work, steps.last())
                && let Work::Dispatch(theirs, _) = &frozen.work[before.node.index()]
                && !(is_conditional || before.is_conditional)
                && Arc::ptr_eq(&own.program, &theirs.program)
                && own.immediates == theirs.immediates
            {
                step.follows_with = Some(*groups);
            }
            steps.push(step);
        }
        lead_waves(frozen, memory, &mut steps);
        Ok(Self { steps, recipes })
    }
}

fn ingredient<'a>(slot: &'a Slot, memory: &Memory, constants: &mut Layout<'a>) -> Option<Ingredient> {
    Some(match slot {
        &Slot::Buffer { resource, offset_bytes, size_bytes } => {
            Ingredient::Buffer { place: memory.place(resource)?, offset_bytes, size_bytes }
        }
        Slot::Uniform(block) => Ingredient::Block(constants.place(block)),
        Slot::Texture(view, dimension) => {
            Ingredient::Texture(memory.place(view.texture)?, view.clone(), *dimension)
        }
        Slot::Sampler(sampler) => Ingredient::Sampler(sampler.clone()),
    })
}
