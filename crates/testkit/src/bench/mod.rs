//! Benchmarks through the public API, each checked against the CPU.

mod command;
mod staged;
mod timer;

use std::{any::Any, cell::Cell, cell::RefCell, collections::HashMap, fs::File, rc::Rc, time::Duration};

use anyhow::{Result, ensure};
pub use command::main;
use gpu_core_exec::{Context, Graph, Plan, Row, Rows, wgpu};
use staged::Route;
pub use timer::{Timing, median};

/// One operation at any size.
pub struct Case {
    /// Its name in the CSV.
    pub op: &'static str,
    /// The sizes that it runs at unless others are asked for: powers of two, or above 30 the rows themselves.
    pub log2_sizes: &'static [u32],
    /// Times it on `n` rows.
    pub run: fn(&Bench, u32) -> Result<Outcome>,
}

impl Case {
    /// The sizes that it runs at unless others are asked for.
    pub fn rows(&self) -> impl Iterator<Item = u32> {
        self.log2_sizes.iter().map(|&size| if size > 30 { size } else { 1 << size })
    }
}

/// What a case measured.
pub struct Outcome {
    /// The median times.
    pub timing: Timing,
    /// Whether the timed result matched the CPU's.
    pub is_right: bool,
}

/// What a case's time is judged against.
#[derive(Clone, Copy)]
enum Bound {
    Bytes(u64),
    BareMs(f64),
}

/// What a case is given.
pub struct Bench {
    /// The device, with any tuning that was asked for.
    pub gpu: Context,
    /// `Some` when cases only collect their linked shaders, and time nothing.
    shaders: Option<RefCell<Vec<(String, String)>>>,
    prints_nodes: bool,
    /// An idle NVIDIA card drops to a sixth of its clock, and takes a while to come back.
    warm_up: Duration,
    /// Locked while the GPU is being timed.
    turns: Option<File>,
    times_bare_kernels: bool,
    bound: Cell<Option<Bound>>,
    route: RefCell<Route>,
    kept: RefCell<HashMap<String, Rc<dyn Any>>>,
}

impl Bench {
    /// Times cases on `gpu`.
    pub fn new(gpu: Context) -> Self {
        Self {
            gpu,
            shaders: None,
            prints_nodes: false,
            warm_up: Duration::from_millis(250),
            turns: None,
            times_bare_kernels: false,
            bound: Cell::default(),
            route: RefCell::default(),
            kept: RefCell::default(),
        }
    }

    /// The linked WGSL of `case` on `n` rows, after each node's label. Nothing is run.
    pub fn shaders(gpu: Context, case: &Case, n: u32) -> Result<Vec<(String, String)>> {
        let bench = Self { shaders: Some(RefCell::default()), ..Self::new(gpu) };
        (case.run)(&bench, n)?;
        Ok(bench.shaders.unwrap_or_default().into_inner())
    }

    /// Whether the case is only asked for its shaders, on a device that runs none.
    pub fn is_dry_run(&self) -> bool {
        self.shaders.is_some()
    }

    /// Hands the shaders of `plan` to a dry run, for a case that does not call [`Self::measure`].
    pub fn collect<P>(&self, plan: &Plan<P>) {
        if let Some(shaders) = &self.shaders {
            shaders
                .borrow_mut()
                .extend(plan.shaders().into_iter().map(|(label, wgsl)| (label.to_string(), wgsl)));
        }
    }

    /// Runs `case` twice: as it is, and with its graph declared as a stage of a pipeline.
    ///
    /// There each [input](Self::input) is a port, as is the output of [`Self::measure_rows`], and
    /// `Pipeline::encode` is timed. A case that calls neither that nor [`Self::measure`] has no second outcome.
    pub fn both_ways(&self, case: &Case, n: u32) -> (Result<Outcome>, Option<Result<Outcome>>) {
        self.route.replace(Route::rehearsal());
        let plain = (case.run)(self, n);
        let staged = self.route.take().into_stage().filter(|_| plain.is_ok()).map(|route| {
            self.route.replace(route);
            let staged = (case.run)(self, n);
            ensure!(
                self.route.take().is_spent() || staged.is_err(),
                "the case took another course the second time"
            );
            staged
        });
        (plain, staged)
    }

    /// An empty graph. One that needs uniforms is made with [`Graph::new`], and timed with [`Self::measure_with`].
    pub fn graph(&self) -> Graph {
        self.route.borrow_mut().graph(&self.gpu)
    }

    /// What `make` gives, made once for each `key` until [`Self::forget`], so that a sweep does not repeat it.
    pub fn keep<T: 'static>(&self, key: &str, make: impl FnOnce() -> T) -> Rc<T> {
        let found = self.kept.borrow().get(key).cloned().and_then(|kept| kept.downcast().ok());
        found.unwrap_or_else(|| {
            let made = Rc::new(make());
            self.kept.borrow_mut().insert(key.to_owned(), made.clone());
            made
        })
    }

    /// Frees what was kept.
    pub fn forget(&self) {
        self.kept.borrow_mut().clear();
    }

    /// The rows that `make` gives, on the device and on the host. Both are kept under `label`.
    pub fn input<T: Row>(
        &self,
        graph: &mut gpu_core_exec::Builder,
        label: &str,
        make: impl FnOnce() -> Vec<T>,
    ) -> Result<(Rows<T>, Rc<Vec<T>>)> {
        let values = self.keep(label, make);
        let most = (self.gpu.capabilities().limits.max_buffer_size as usize / size_of::<T>()).max(1);
        let upload =
            || values.chunks(most).map(|chunk| self.gpu.upload(label, chunk)).collect::<Result<Vec<_>, _>>();
        let buffers = (*self.keep(&format!("{label} buffers"), upload)).clone()?;
        let chunks = buffers.iter().map(|buffer| self.route.borrow_mut().input(graph, label, buffer));
        let chunks = chunks.collect::<Result<Vec<_>>>()?;
        Ok((graph.concat(&chunks)?, values))
    }

    /// Says that the case streams, and that no implementation could move fewer than `bytes`.
    pub fn floor(&self, bytes: u64) {
        self.bound.set(Some(Bound::Bytes(bytes)));
    }

    /// Says that the case scatters, and that `graph` makes the same accesses and does nothing else.
    ///
    /// `graph` is timed only under `--floors`. Its results must be exported or imported, or its nodes are dropped.
    pub fn bare(&self, graph: Graph) -> Result<()> {
        if self.times_bare_kernels {
            let mut plan = graph.compile()?;
            let timing = self.time(|encoder| Ok(plan.encode(encoder, &())?))?;
            self.bound.set(Some(Bound::BareMs(timing.gpu_ms)));
        }
        Ok(())
    }

    /// Times what `record` records, for a case that is not one plan.
    pub fn time(&self, record: impl FnMut(&mut wgpu::CommandEncoder) -> Result<()>) -> Result<Timing> {
        self.in_turn(|| timer::time(&self.gpu, self.warm_up, record))
    }

    fn in_turn<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.turns.as_ref().map(File::lock).transpose()?;
        let result = work();
        self.turns.as_ref().map(File::unlock).transpose()?;
        result
    }

    /// Compiles and times `graph`, then asks `is_right` about the last run.
    pub fn measure(&self, graph: Graph, is_right: impl FnOnce(&Plan) -> Result<bool>) -> Result<Outcome> {
        self.measure_routed(graph, None, is_right)
    }

    fn measure_routed(
        &self,
        graph: Graph,
        output: Option<Rows>,
        is_right: impl FnOnce(&Plan) -> Result<bool>,
    ) -> Result<Outcome> {
        let Some(loan) = self.route.borrow_mut().measuring(&graph, output.is_some()) else {
            return self.measure_with(graph, &(), is_right);
        };
        let (timing, plan) = loan?.time(self, graph, output)?;
        Ok(Outcome { timing, is_right: is_right(&plan)? })
    }

    /// [`Self::measure`], comparing `output` with what `expected` gives.
    pub fn measure_rows<T: Row + PartialEq>(
        &self,
        mut graph: Graph,
        output: Rows<T>,
        expected: impl FnOnce() -> Vec<T>,
    ) -> Result<Outcome> {
        let output = graph.export(output)?;
        let is_right = |plan: &Plan| Ok(plan.read(output)? == *self.keep("expected", expected));
        self.measure_routed(graph, Some(output.erase()), is_right)
    }

    /// [`Self::measure`], for a graph with parameters.
    pub fn measure_with<P>(
        &self,
        graph: Graph<P>,
        parameters: &P,
        is_right: impl FnOnce(&Plan<P>) -> Result<bool>,
    ) -> Result<Outcome> {
        let mut plan = graph.compile()?;
        if self.is_dry_run() {
            self.collect(&plan);
            return Ok(Outcome { timing: Timing::default(), is_right: true });
        }
        let timing = self.time(|encoder| Ok(plan.encode(encoder, parameters)?))?;
        if self.prints_nodes {
            eprintln!("{}", self.in_turn(|| Ok(plan.profile(parameters, 9)?))?);
        }
        Ok(Outcome { timing, is_right: is_right(&plan)? })
    }
}
