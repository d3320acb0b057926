//! Checks any contributor against the rules for every operation.
//!
//! Describe one use of the operation, and what a CPU reference says of it. [`check`] calls that
//! description for each [`Trial`], which decides the sizes, the layouts and the data.
//!
//! ```
//! gpu_testkit::rules::check(|trial| {
//!     let (x, host_x) = trial.column(|random| random);
//!     let output = trial.output::<u32>(trial.capacity());
//!     trial.map("fn map(x: u32) -> u32 { return ~x; }").bind("x", x).store_in(output)?;
//!     trial.expect_in(output, host_x.iter().map(|x| !x).collect());
//!     Ok(())
//! });
//! ```
//!
//! | Device | Operands | Length |
//! |---|---|---|
//! | `fastest` | At odd offsets | Fixed: 0, 1, a few hundred, many. Lists with room, too little, and none |
//! | `baseline` | Strided | GPU-resident: some rows, none, and garbage far past the capacity |
//! | `cramped` | In chunks, each operand cut differently, some empty | Fixed, and past one binding |
//! | `unknown width` | Lazy | Given at each encoding |
//!
//! Each compiled graph runs again on other data, always on poisoned scratch and with guard words
//! around every operand. Operands of another graph must be refused.
//!
//! Between those runs, the graph is [fed garbage](crate::Run::feed_garbage), and must be right again
//! after it. A loop that garbage makes endless can freeze a real GPU, so there this needs
//! `GPU_TEST_GARBAGE=1`; read your loops first. A larger number gives that many times the rounds.
//!
//! Each output is also laid over each other operand, exactly and shifted by a word. The operation must
//! refuse that, or still be right. If a trial [adds](Trial::add) several, the last one's outputs are tried.
//!
//! Compiling pipelines takes most of a test's time, so each layout meets one device.
//! `GPU_TEST_RULES=all` runs every layout on every device.

mod aliasing;
mod scenario;
mod trial;

use gpu_core_exec::{Error, Result};
use scenario::Scenario;
pub use trial::{Seen, Trial, Watched};

use crate::{Device, Run, compare::FailureNote, devices, garbage};

/// Runs [`Rules::check`] with the defaults, which suit a streaming operation.
#[track_caller]
pub fn check(describe: impl Fn(&mut Trial) -> Result<()>) {
    Rules::new().check(describe);
}

/// What an operation promises, where that differs from a streaming one.
#[derive(Clone, Copy, Debug)]
#[must_use = "call `check`"]
pub struct Rules {
    most_rows: u32,
    is_streaming: bool,
    is_composed: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self::new()
    }
}

impl Rules {
    /// Up to 20,011 rows, which is more than one binding of the `cramped` device holds.
    pub fn new() -> Self {
        Self { most_rows: 20_011, is_streaming: true, is_composed: false }
    }

    /// Sets the largest trial's rows: fewer for a slow reference, more to pass a change of algorithm.
    pub fn most_rows(self, most_rows: u32) -> Self {
        Self { most_rows, ..self }
    }

    /// Lets the operation answer [`Error::Limit`] on the `cramped` device. That trial is halved until it fits.
    pub fn random_access(self) -> Self {
        Self { is_streaming: false, ..self }
    }

    /// For an operation with no kernel of its own, whose parts have all been checked: keeps the empty
    /// and the GPU-resident trials, which compiles fewer pipelines. `GPU_TEST_RULES=all` runs the rest.
    pub fn composed(self) -> Self {
        Self { is_composed: true, ..self }
    }

    /// Calls `describe` for every trial, and panics at the first broken rule, naming the trial.
    ///
    /// Only the contents of operands may depend on the trial's data and count. The graph that
    /// `describe` builds, literals and sizes included, may depend on [`Trial::capacity`] alone.
    #[track_caller]
    pub fn check(self, describe: impl Fn(&mut Trial) -> Result<()>) {
        let devices = devices();
        let is_thorough = std::env::var("GPU_TEST_RULES").is_ok_and(|value| value == "all");
        let is_kept = |scenario: &Scenario| is_thorough || !self.is_composed || scenario.is_essential();
        for scenario in Scenario::all(self.most_rows).filter(is_kept) {
            let own = devices.iter().position(|device| device.name == scenario.device).unwrap_or(0);
            for device in if is_thorough { &devices[..] } else { &devices[own..=own] } {
                self.run(device, scenario, &describe);
            }
        }

        aliasing::check(devices[0], Scenario::aliased(self.most_rows), &describe);

        let scenario = Scenario::foreign(self.most_rows);
        let mut trial = Trial::new(devices[0], scenario, scenario.encodings()[0]);
        let is_refused = describe(&mut trial).is_err();
        assert!(is_refused || !trial.has_inputs(), "operands of another graph were accepted");
    }

    #[track_caller]
    fn run(self, device: &Device, scenario: Scenario, describe: &impl Fn(&mut Trial) -> Result<()>) {
        let mut compiled = None;
        for (turn, encoding) in scenario.encodings().into_iter().enumerate() {
            let _note = FailureNote(|| format!("the trial was on {device:?}: {scenario:?}, {encoding:?}"));
            if let (1, Some((run, _))) = (turn, &mut compiled) {
                let times = garbage::times(device.capabilities().is_software.into());
                Run::feed_rounds(run, &scenario.capacity, scenario.garbage_rounds(times));
            }
            let mut trial = Trial::new(device, scenario, encoding);
            match describe(&mut trial) {
                Ok(()) => trial.run(&mut compiled, |_| ()),
                Err(Error::Limit { .. })
                    if !self.is_streaming && device.name == "cramped" && scenario.capacity > 1 =>
                {
                    return self.run(device, scenario.halved(), describe);
                }
                Err(error) => panic!("{error}"),
            }
        }
    }
}
