//! Checking generated draws against the pipelines that will run them.

use gpu_primitives::{
    Builder, Commands, Contributor, Histogram, Mask, Param, Reduction, Result, Rows, Shader,
};

use super::{DrawCommand, SceneRows};
use crate::steps::{is_above, row_count};

/// A window of commands that one pipeline and one set of bindings draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResourceGroup {
    /// What records name it by.
    pub id: u32,
    /// Its first command.
    pub first_command: u32,
    /// Its number of commands, which may be 0.
    pub command_count: u32,
    /// The geometry that all its records must have, if any.
    pub geometry: Option<u32>,
}

/// Counts the draws of each group, and finds those that its pipeline could not draw. It changes no command.
///
/// Each command with instances is traced to a record by its first instance. One that lies outside
/// the window of that record's group, or has the wrong geometry, sets the group's overflow and the
/// global one. One with no such record or group sets only the global one.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut scene = Scene::new(&gpu, 3)?;
/// let object = |id| SceneRecord { group: 7, command_slot: id, ..SceneRecord::new(id, [0.0; 3], [1.0; 3]) };
/// scene.mutate(&SceneMutation { insert: (0..3).map(object).collect(), ..Default::default() })?;
/// let buffer = DrawCommandBuffer::new(&gpu, "draws", 3, &[Draw::new(36); 3])?;
///
/// let mut graph = Graph::<()>::new(&gpu, "frame");
/// let (rows, commands) = (scene.import(&mut graph, "objects")?, buffer.import(&mut graph, "draws")?);
/// graph.add(SceneDrawGeneration::new(rows, commands))?;
/// // The third object's command lies outside its group's window.
/// let opaque = ResourceGroup { id: 7, first_command: 0, command_count: 2, geometry: None };
/// let checked = graph.add(SceneResourceGroups::new(rows, commands, &[opaque]))?;
/// let (counts, overflows) = (graph.export(checked.counts)?, graph.export(checked.overflows)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(counts)?, [2]);
/// assert_eq!(plan.read(overflows)?, [1]);
/// # Ok::<(), SceneError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct SceneResourceGroups<C> {
    scene: SceneRows,
    commands: Commands<C>,
    groups: Vec<ResourceGroup>,
}

/// The outputs of [`SceneResourceGroups`].
#[derive(Clone, Copy, Debug)]
pub struct CheckedGroups {
    /// The good draws of each group, in the given order.
    pub counts: Rows<u32>,
    /// 1 for each group that has a bad one.
    pub overflows: Rows<u32>,
    /// 1 if any draw is bad.
    pub overflow: Param<u32>,
}

impl<C: DrawCommand> SceneResourceGroups<C> {
    /// The groups need distinct ids, and disjoint windows within the commands.
    pub fn new(scene: SceneRows, commands: Commands<C>, groups: &[ResourceGroup]) -> Self {
        Self { scene, commands, groups: groups.to_vec() }
    }

    /// The groups as `scene/groups.wgsl` reads them.
    fn table(&self, graph: &Builder) -> Result<Vec<[u32; 6]>> {
        let end = |group: &ResourceGroup| u64::from(group.first_command) + u64::from(group.command_count);
        let (last, commands) =
            (self.groups.iter().map(end).max().unwrap_or(0), self.commands.records.capacity());
        graph.check_limit(
            "groups",
            last,
            commands.into(),
            "commands",
            "keep every window within the commands",
        )?;
        let mut windows: Vec<_> = self.groups.iter().filter(|group| group.command_count > 0).collect();
        windows.sort_unstable_by_key(|group| group.first_command);
        if let Some(pair) = windows.windows(2).find(|pair| end(pair[0]) > pair[1].first_command.into()) {
            return Err(graph
                .invalid("groups", format!("{} and {} have overlapping windows", pair[0].id, pair[1].id)));
        }
        let row = |(position, &ResourceGroup { id, first_command, command_count, geometry })| {
            [id, position, first_command, command_count, geometry.is_some().into(), geometry.unwrap_or(0)]
        };
        let mut table: Vec<_> = (0..).zip(&self.groups).map(row).collect();
        table.sort_unstable();
        match table.windows(2).find(|pair| pair[0][0] == pair[1][0]) {
            Some(pair) => Err(graph.invalid("groups", format!("has the id {} twice", pair[0][0]))),
            None => Ok(table),
        }
    }
}

impl<C: DrawCommand> Contributor for SceneResourceGroups<C> {
    type Output = CheckedGroups;

    fn name(&self) -> &str {
        "resource groups"
    }

    fn contribute(self, graph: &mut Builder) -> Result<CheckedGroups> {
        let table = self.table(graph).and_then(|table| graph.upload("groups", &table))?;
        let (groups, [instance_counts, records]) =
            (table.capacity(), C::instance_columns(&self.commands, graph)?);
        let verdicts = (graph.map(Shader::bundled("scene/groups.wgsl")).label("verdict"))
            .define("SEARCH_BITS", u32::BITS - groups.saturating_sub(1).leading_zeros())
            .bind("instance_count", instance_counts)
            .bind("first_instance", records)
            .bind("groups", table)
            .bind("group_ids", self.scene.groups)
            .bind("geometries", self.scene.geometries)
            .lazy()?;
        let bins = row_count(graph, "groups", 2 * u64::from(groups) + 1)?;
        let tally = graph.add(Histogram::indices(verdicts, bins))?;
        let (of_groups, all) = (graph.slice(tally, groups..2 * groups)?, graph.slice(tally, groups..)?);
        let worst = graph.add(Reduction::max(all))?.value;
        let (overflows, overflow) = (graph.add(Mask::and([of_groups]))?, is_above(graph, worst, 0u32)?);
        Ok(CheckedGroups { counts: graph.slice(tally, ..groups)?, overflows, overflow })
    }
}
