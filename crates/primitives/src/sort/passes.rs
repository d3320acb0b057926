//! One sort's choices, and the kernels that sort within a workgroup.

use gpu_core_exec::{Builder, Kernel, Layout, Result, Rows, Shader};

use super::{
    key::Comparison,
    shape::{Group, Shape},
};

/// From here on, the buckets of even keys differ in few enough bits for the tags of `sort/finish_spread.wgsl`.
const MIN_SPREAD_ROWS: u32 = 1 << 19;

/// A finisher may find no jobs, and starting this many threads takes 7 µs on an H100. Half as many are slower when it does.
const MAX_FINISHING_THREADS: u32 = 1 << 20;

/// Keys, and perhaps a word of payload for each.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub keys: Rows,
    pub values: Option<Rows>,
}

impl Columns {
    pub fn transient(self, graph: &mut Builder, label: &str) -> Result<Self> {
        let mut like = |name: &str, rows: Rows| {
            graph.transient_like(&format!("{label} {name}"), rows, self.keys.capacity())
        };
        Ok(Self {
            keys: like("keys", self.keys)?,
            values: self.values.map(|values| like("values", values)).transpose()?,
        })
    }

    pub fn all(self) -> Vec<Rows> {
        [self.keys].into_iter().chain(self.values).collect()
    }
}

/// Whether kernels can bind `rows` as they lie.
pub(super) fn is_in_one_piece(graph: &Builder, rows: Rows) -> Result<bool> {
    Ok(graph.grid(rows.capacity(), u32::MAX, 1, &[rows])?.pieces() == 1)
}

/// One sort being added to a graph.
pub(super) struct Passes {
    pub comparison: Comparison,
    pub shape: Shape,
    pub capacity: u32,
    pub is_stable: bool,
    /// The workgroups of `sort/finish_spread.wgsl`, if buckets go there first.
    pub spread: Option<Group>,
    /// The width of each level's digit.
    pub digit_bits: Vec<u32>,
}

impl Passes {
    pub fn new(graph: &Builder, comparison: Comparison, input: Columns, is_whole: bool) -> Result<Self> {
        let capacity = input.keys.capacity();
        let (needed, limit) =
            (u64::from(capacity) * 4 * u64::from(comparison.words), graph.capabilities().max_binding_bytes());
        let advice = "sort fewer rows at a time, or request a larger `max_storage_buffer_binding_size`";
        graph.check_limit("keys", needed, limit, "bytes in one binding", advice)?;
        let is_stable = input.values.is_some() || !comparison.sees_all_bits();
        let shape = Shape::new(graph, comparison.words, is_stable, capacity);
        let tries_spread = is_whole && comparison.words == 1 && capacity >= MIN_SPREAD_ROWS;
        let (digit_bits, spread) = shape.digit_bits(comparison.bits, capacity, tries_spread);
        Ok(Self {
            comparison,
            shape,
            capacity,
            is_stable,
            spread: tries_spread.then_some(spread),
            digit_bits,
        })
    }

    pub fn job_list(graph: &mut Builder, jobs: u32) -> Result<Rows<u32>> {
        graph.transient("jobs", jobs.saturating_add(1).saturating_mul(2))
    }

    /// A kernel that starts a workgroup for every `job_rows` of the capacity, and finds its work in a list.
    pub fn listed<'a>(
        &self,
        graph: &'a mut Builder,
        label: &'a str,
        group: Group,
        job_rows: u32,
        max_groups: u32,
    ) -> Kernel<'a> {
        let kernel =
            graph.kernel(label, Shader::bundled(&format!("sort/{label}.wgsl"))).define("JOB_ROWS", job_rows);
        group.define(self.comparison.bind(kernel)).over(self.capacity).max_groups(max_groups)
    }

    fn finisher<'a>(
        &self,
        graph: &'a mut Builder,
        label: &'a str,
        group: Group,
        job_rows: u32,
        from: Columns,
        to: Columns,
    ) -> Kernel<'a> {
        (self.listed(graph, label, group, job_rows, MAX_FINISHING_THREADS / group.threads))
            .define("HAS_VALUES", from.values.is_some())
            .bind("keys", from.keys)
            .bind("values", from.values)
            .bind("sorted_keys", to.keys)
            .bind("sorted_values", to.values)
    }

    /// Sorts each run of as many rows as `group` holds.
    pub fn sort_runs(&self, graph: &mut Builder, group: Group, from: Columns, to: Columns) -> Result<()> {
        let kernel = self.finisher(graph, "finish", group, group.rows(), from, to).define("SOURCE", "runs");
        kernel.over(from.keys).dispatch().map(drop)
    }

    /// Sorts runs into scratch, and merges them all at once.
    pub fn merge(&self, graph: &mut Builder, group: Group, from: Columns, to: Columns) -> Result<()> {
        let runs = from.transient(graph, "runs")?;
        self.sort_runs(graph, group, from, runs)?;
        let kernel = graph.kernel("merge", Shader::bundled("sort/merge.wgsl")).over(from.keys);
        (self.comparison.bind(kernel).define("RUN_ROWS", group.rows()))
            .bind("keys", runs.keys)
            .bind("values", runs.values)
            .bind("sorted_keys", to.keys)
            .bind("sorted_values", to.values)
            .dispatch()
            .map(drop)
    }

    /// A kernel that sorts the `jobs`.
    pub fn job_sorter<'a>(
        &self,
        graph: &'a mut Builder,
        label: &'a str,
        group: Group,
        [from, to]: [Columns; 2],
        jobs: Rows<u32>,
    ) -> Result<Kernel<'a>> {
        let jobs = graph.view::<[u32; 2], _>(jobs, Layout::new(jobs.capacity() / 2))?;
        let most = jobs.capacity().min(MAX_FINISHING_THREADS / group.threads);
        Ok(self.finisher(graph, label, group, group.rows() / 2, from, to).max_groups(most).bind("jobs", jobs))
    }

    /// Sorts the `jobs`, which lie in `from`.
    pub fn finish(
        &self,
        graph: &mut Builder,
        group: Group,
        from: Columns,
        to: Columns,
        jobs: Rows<u32>,
    ) -> Result<()> {
        self.job_sorter(graph, "finish", group, [from, to], jobs)?
            .define("SOURCE", "listed")
            .dispatch()
            .map(drop)
    }
}
