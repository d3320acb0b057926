//! Indirect draws for the visible records.

use gpu_primitives::{
    Binding, Builder, Commands, Contributor, Draw, DrawIndexed, Param, Result, Row, Rows, Shader, wgpu,
};

use super::SceneRows;
use crate::steps::{function, given, is_above};

/// [`Draw`] or [`DrawIndexed`].
pub trait DrawCommand: Row {
    /// The instance count and the first instance of every command.
    fn instance_columns(commands: &Commands<Self>, graph: &mut Builder) -> Result<[Rows<u32>; 2]>;
}

macro_rules! draw_commands {
    ($($command:ty),*) => {$(
        impl DrawCommand for $command {
            fn instance_columns(commands: &Commands<Self>, graph: &mut Builder) -> Result<[Rows<u32>; 2]> {
                Ok([commands.instance_counts(graph)?, commands.first_instances(graph)?])
            }
        }
    )*};
}

draw_commands!(Draw, DrawIndexed);

/// Gives each command slot to the lowest active, visible record that asks for it.
///
/// A command that is won draws one instance, whose number is the record's slot in the scene. All
/// others draw none. Their geometry fields are untouched. The device needs
/// [`wgpu::Features::INDIRECT_FIRST_INSTANCE`].
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut scene = Scene::new(&gpu, 10)?;
/// let object = |id| SceneRecord { command_slot: 1 - id, ..SceneRecord::new(id, [0.0; 3], [1.0; 3]) };
/// scene.mutate(&SceneMutation { insert: vec![object(0), object(1)], ..Default::default() })?;
/// let buffer = DrawCommandBuffer::new(&gpu, "draws", 3, &[Draw::new(36); 3])?;
///
/// let mut graph = Graph::<()>::new(&gpu, "frame");
/// let (rows, commands) = (scene.import(&mut graph, "objects")?, buffer.import(&mut graph, "draws")?);
/// graph.add(SceneDrawGeneration::new(rows, commands))?;
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(commands.words)?, [36, 1, 0, 1, 36, 1, 0, 0, 36, 0, 0, 0]);
/// # Ok::<(), SceneError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct SceneDrawGeneration<C> {
    scene: SceneRows,
    commands: Commands<C>,
    visibility: Option<Rows<u32>>,
}

/// The outputs of a [`SceneDrawGeneration`].
#[derive(Clone, Copy, Debug)]
pub struct GeneratedDraws {
    /// The records that asked for a slot.
    pub required: Param<u32>,
    /// The slots that were won.
    pub published: Param<u32>,
    /// 1 if a request collided or was out of range.
    pub overflow: Param<u32>,
}

impl<C: DrawCommand> SceneDrawGeneration<C> {
    /// Examines every slot of `scene`, so later insertions need no new graph.
    pub fn new(scene: SceneRows, commands: Commands<C>) -> Self {
        Self { scene, commands, visibility: None }
    }

    /// Only the records where `mask` is true ask. It covers the scene's whole capacity, and may be lazy.
    pub fn visibility(self, mask: Rows<u32>) -> Self {
        Self { visibility: Some(mask), ..self }
    }
}

impl<C: DrawCommand> Contributor for SceneDrawGeneration<C> {
    type Output = GeneratedDraws;

    fn name(&self) -> &str {
        "scene draws"
    }

    fn contribute(self, graph: &mut Builder) -> Result<GeneratedDraws> {
        if !graph.capabilities().features.contains(wgpu::Features::INDIRECT_FIRST_INSTANCE) {
            let reason = "lacks `Features::INDIRECT_FIRST_INSTANCE`; request it, or draw a list from `VisibilityWorkflow`";
            return Err(graph.invalid("device", reason));
        }
        let SceneRows { flags, command_slots, .. } = self.scene;
        graph.common_len(
            [("scene", flags.len())]
                .into_iter()
                .chain(self.visibility.map(|mask| ("visibility", mask.len()))),
        )?;
        let columns = C::instance_columns(&self.commands, graph)?.map(Rows::erase);
        graph.check_disjoint(&given([Some(flags), Some(command_slots), self.visibility]), &columns)?;
        let requests =
            function::<u32>(graph, "scene/draws", "request").bind("flags", flags).bind("slot", command_slots);
        let requests = requests.bind("is_visible", Binding::or(self.visibility, 1u32)).lazy()?;

        let (winners, totals) =
            (graph.transient("winners", columns[0].capacity())?, graph.transient("totals", 2)?);
        graph.fill(winners, 0u32)?;
        graph.fill(totals, 0u32)?;
        let (required, published) = (graph.slice(totals, ..1)?, graph.slice(totals, 1..)?);
        let (shader, instances) = (Shader::bundled("scene/claim.wgsl"), graph.zip(&columns)?);
        let claim = graph.kernel("claim", &shader).entry("claim");
        claim.bind("requests", requests).bind("claims", winners).bind("total", required).dispatch()?;
        let publish = graph.kernel("publish", shader).entry("publish");
        publish.bind("winners", winners).bind("instances", instances).bind("total", published).dispatch()?;

        let (required, published) = (required.first(), published.first());
        Ok(GeneratedDraws { required, published, overflow: is_above(graph, required, published)? })
    }
}
