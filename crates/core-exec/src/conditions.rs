//! Work that runs only sometimes, or several times.

use gpu_core_graph::{Condition, Decider, Format, Node, Usage, View};
use rustc_hash::FxHashMap;

use crate::{
    Builder, Len, Param, Result, Rows, Shader,
    handles::OperandId,
    nodes::{Size, Work},
};

/// Each repetition is declared in full, so this bounds the size of the graph.
const MAX_REPEATS: u32 = 1 << 16;

/// A condition's value and threshold.
type Test = (u32, u32);

/// The conditions that a builder is under, and was under.
#[derive(Default)]
pub(crate) struct Conditions {
    open: Vec<Condition>,
    /// (first operand, the conditions from that one on)
    history: Vec<(usize, Vec<Condition>)>,
    /// The indirect command for each list of tests and size of dispatch.
    gates: FxHashMap<(Vec<Test>, [u32; 3]), View>,
    /// The nodes being added write such a command, so they have to run whatever the GPU decides.
    is_gating: bool,
}

impl Conditions {
    pub fn checkpoint(&self) -> usize {
        self.history.len()
    }

    pub fn rewind(&mut self, checkpoint: usize, resources: usize) {
        self.history.truncate(checkpoint);
        self.gates.retain(|_, command| command.buffer.index() < resources);
    }
}

impl Builder {
    /// Runs what `declare` adds only when `flag` is not 0, as it is now. Conditions nest.
    ///
    /// A flag from [`Graph::condition`](crate::Graph::condition) or any other uniform is decided at each
    /// encoding, and skipped nodes record nothing. A GPU-resident flag covers kernels and maps alone:
    /// their dispatches become indirect, which costs a few microseconds each.
    ///
    /// A skipped node leaves its outputs as they were, and later nodes still run. So a transient that
    /// is written only under a condition may be read only under it, or compiling fails. Lazy rows are
    /// computed wherever they are read.
    ///
    /// ```
    /// # use gpu_core_exec::{Context, Graph};
    /// # let gpu = Context::request_blocking()?;
    /// let mut graph = Graph::<bool>::new(&gpu, "reset");
    /// let rows = graph.upload("rows", &[1u32, 2])?;
    /// let asked = graph.condition("asked", |asked| *asked);
    /// graph.when(asked, |graph| graph.fill(rows, 0))?;
    ///
    /// let mut plan = graph.compile()?;
    /// plan.submit(&false)?;
    /// assert_eq!(plan.read(rows)?, [1, 2]);
    /// plan.submit(&true)?;
    /// assert_eq!(plan.read(rows)?, [0, 0]);
    /// # Ok::<(), gpu_core_exec::Error>(())
    /// ```
    pub fn when<T>(&mut self, flag: Param<u32>, declare: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.transaction(|graph| {
            let condition = graph.condition_on(flag)?;
            graph.under([&graph.conditions.open[..], &[condition]].concat(), declare)
        })
    }

    /// Declares `body` once for each number below the capacity of `times`, at most 65,536, for substeps.
    ///
    /// The repetitions share pipelines and scratch memory. If `times` has a count, each runs
    /// [`when`](Self::when) its number is below the count as it is now. State that outlives the
    /// last one must then be updated in place.
    pub fn repeat(
        &mut self,
        label: &str,
        times: impl Into<Len>,
        mut body: impl FnMut(&mut Self, u32) -> Result<()>,
    ) -> Result<()> {
        let times = times.into();
        self.scope(label, |graph| {
            let advice = "encode the plan several times";
            graph.check_limit("times", times.capacity.into(), MAX_REPEATS.into(), "repetitions", advice)?;
            let counted = times.count().map(|count| graph.condition_on(count)).transpose()?;
            graph.limit_count(times)?;
            (0..times.capacity).try_for_each(|index| {
                let own = counted.clone().map(|counted| Condition { above: index, ..counted });
                let conditions = graph.conditions.open.iter().cloned().chain(own).collect();
                graph.under(conditions, |graph| graph.scope(&index.to_string(), |graph| body(graph, index)))
            })
        })
    }

    fn condition_on(&mut self, flag: Param<u32>) -> Result<Condition> {
        self.check_has_row(self.known(flag.id)?)?;
        let frozen = self.snapshot(Len::counted(flag, 1)).count.unwrap_or(flag.id);
        let decider = if self.is_host_value(frozen) { Decider::Cpu } else { Decider::Gpu };
        Ok(Condition { label: self.operand(flag.id).label.clone(), decider, value: frozen.index, above: 0 })
    }

    fn under<T>(&mut self, conditions: Vec<Condition>, declare: impl FnOnce(&mut Self) -> T) -> T {
        if conditions == self.conditions.open {
            return declare(self);
        }
        let switch = |graph: &mut Self, conditions: Vec<Condition>| {
            graph.conditions.history.push((graph.operands.len(), conditions.clone()));
            std::mem::replace(&mut graph.conditions.open, conditions)
        };
        let outer = switch(self, conditions);
        let result = declare(self);
        switch(self, outer);
        result
    }

    /// Runs `store` free of the conditions that `lazy` was not declared under, since it may be read outside them.
    pub(crate) fn as_declared<T>(&mut self, lazy: OperandId, store: impl FnOnce(&mut Self) -> T) -> T {
        let Conditions { open, history, .. } = &self.conditions;
        let earlier = &history[..history.partition_point(|(first, _)| *first <= lazy.index as usize)];
        let declared = earlier.last().map_or(&[][..], |(_, conditions)| conditions);
        // A later repetition implies an earlier one, so either list may hold the weaker condition.
        let own = open.iter().filter(|condition| condition.follows_from(declared));
        let weaker =
            declared.iter().filter(|condition| condition.follows_from(open) && !open.contains(condition));
        self.under(own.chain(weaker).cloned().collect(), store)
    }

    /// Puts a new node under the present conditions.
    pub(crate) fn apply_conditions(&mut self, node: &mut Node, work: &mut Work) -> Result<()> {
        node.conditions.clone_from(&self.conditions.open);
        let Some(on_gpu) = node.conditions.iter().find(|condition| condition.decider == Decider::Gpu) else {
            return Ok(());
        };
        let Work::Dispatch(_, size) = work else {
            let reason = "is GPU-resident, so it can skip only kernels and maps; \
                          use a CPU condition, or a count or an indirect command that is 0";
            return Err(self.invalid(&on_gpu.label, reason));
        };
        if !self.conditions.is_gating {
            let command = self.gate(*size)?;
            node.uses.retain(|used| used.usage != Usage::Indirect);
            node.uses.push(gpu_core_graph::Use {
                operand: "condition".into(),
                region: command.into(),
                usage: Usage::Indirect,
            });
            *size = Size::Indirect(command);
        }
        Ok(())
    }

    /// A command that holds `size` if the GPU conditions hold, and zeros otherwise.
    fn gate(&mut self, size: Size<3>) -> Result<View> {
        let open = self.conditions.open.clone();
        let tests = open.iter().map(|condition| (condition.value, condition.above)).collect();
        let key = if let Size::Direct(groups) = size { Some((tests, groups)) } else { None };
        if let Some(&command) = key.as_ref().and_then(|key| self.conditions.gates.get(key)) {
            return Ok(command);
        }
        self.conditions.is_gating = true;
        let command = self.scope("condition", |graph| {
            let format = <[u32; 3] as crate::Row>::format();
            let mut size: Rows<[u32; 3]> = match size {
                Size::Direct(groups) => graph.literal(groups).row(),
                Size::Indirect(view) => graph.push_view("command".into(), View { format, ..view }),
            };
            for condition in open.iter().filter(|condition| condition.decider == Decider::Gpu) {
                let value = Rows::<u32>::new(
                    OperandId { graph: graph.core.id(), index: condition.value },
                    1.into(),
                    Format::U32,
                );
                let gated = graph.map(Shader::bundled("core/gate.wgsl")).bind("value", value.first());
                size = gated.bind("above", condition.above).bind("size", size.first()).over(1).lazy()?;
            }
            let view = graph.add_buffer("command", gpu_core_graph::Storage::Transient, format, 1, None)?;
            let command = graph.push_view("command".into(), view);
            graph.copy_kernel(size.erase(), command).dispatch_in_scope().map(|()| view)
        });
        self.conditions.is_gating = false;
        let command = command?;
        self.conditions.gates.extend(key.map(|key| (key, command)));
        Ok(command)
    }
}
