//! One use of an operation, being described.

use std::{
    any::Any,
    fmt::Debug,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    panic::Location,
};

use gpu_core_exec::{Builder, Context, Contributor, Format, Len, Param, Result, Row, Rows};

use super::{
    aliasing::{Operand, Overlay, Role},
    scenario::{Encoding, Length, Operands, Room, Scenario},
};
use crate::{Harness, POISON, Run, Shape, assert_close, assert_same, random_u32};

type Reader = Box<dyn Fn(&Run<u32>) -> Box<dyn Any>>;
type Verifier = Box<dyn FnOnce(&Seen)>;

/// A graph [`Builder`] that lays operands out as the rules demand, and collects what to expect.
pub struct Trial {
    pub(super) harness: Harness<u32>,
    /// Where inputs come from when they must be refused.
    other: Option<Harness<u32>>,
    scenario: Scenario,
    encoding: Encoding,
    len: Len,
    pub(super) operands: Vec<Operand>,
    pub(super) overlay: Option<Overlay>,
    draws: u64,
    readers: Vec<Reader>,
    verifiers: Vec<Verifier>,
}

/// Rows that [`Trial::verify`] can look at.
#[derive(Clone, Copy, Debug)]
pub struct Watched<T>(usize, PhantomData<T>);

/// What the watched rows held after a run.
pub struct Seen(Vec<Box<dyn Any>>);

impl Seen {
    /// As many rows as their count said.
    pub fn rows<T: Row>(&self, watched: Watched<T>) -> &[T] {
        self.0[watched.0].downcast_ref::<Vec<T>>().expect("what is watched must not depend on the data")
    }
}

impl Trial {
    pub(super) fn new(context: &Context, scenario: Scenario, encoding: Encoding) -> Self {
        let mut harness = Harness::with_parameters(context);
        let len = match scenario.length {
            Length::Fixed => scenario.capacity.into(),
            Length::Resident => Len::counted(harness.resident(encoding.count), scenario.capacity),
            Length::PerEncode => Len::counted(harness.uniform("count", |count| *count), scenario.capacity),
        };
        let other = (scenario.operands == Operands::Foreign).then(|| Harness::with_parameters(context));
        let (readers, verifiers) = (Vec::new(), Vec::new());
        Self {
            harness,
            other,
            scenario,
            encoding,
            len,
            operands: Vec::new(),
            overlay: None,
            draws: 0,
            readers,
            verifiers,
        }
    }

    /// [`Builder::add`], which also tells the rules where one operation ends.
    pub fn add<C: Contributor>(&mut self, contributor: C) -> Result<C::Output> {
        self.operands.iter_mut().for_each(|operand| operand.later_operations += 1);
        self.harness.add(contributor)
    }

    /// The most rows that a column of this trial can have. Derive every other size from it.
    pub fn capacity(&self) -> u32 {
        self.scenario.capacity
    }

    /// The rows of each column that count in this run.
    pub fn count(&self) -> u32 {
        self.encoding.count.min(self.capacity())
    }

    /// The length that the columns share.
    pub fn length(&self) -> Len {
        self.len
    }

    /// The capacity to give a bounded list that may be due up to `most` rows: that, far less, or 0.
    pub fn list_capacity(&self, most: u32) -> u32 {
        match self.scenario.room {
            Room::Enough => most,
            Room::Scarce => most / 7,
            Room::None => 0,
        }
    }

    /// `len` random words, which differ between calls and between runs of one graph.
    pub fn random(&mut self, len: u32) -> Vec<u32> {
        self.draws += 1;
        random_u32(self.encoding.seed.wrapping_add(self.draws << 48), len)
    }

    /// An input of the trial's length, each row made from a random word; and the rows of it that count.
    #[track_caller]
    pub fn column<T: Row>(&mut self, make: impl FnMut(u32) -> T) -> (Rows<T>, Vec<T>) {
        let rows = self.random(self.capacity()).into_iter().map(make).collect();
        self.column_of(rows)
    }

    /// [`Self::column`], from [`Self::capacity`] rows of your own.
    #[track_caller]
    pub fn column_of<T: Row>(&mut self, mut rows: Vec<T>) -> (Rows<T>, Vec<T>) {
        assert_eq!(rows.len(), self.capacity() as usize, "a column has the trial's capacity");
        let input = self.table(&rows);
        rows.truncate(self.count() as usize);
        (self.len.count().map_or(input, |count| input.with_count(count)), rows)
    }

    /// An input of any fixed length.
    #[track_caller]
    pub fn table<T: Row>(&mut self, rows: &[T]) -> Rows<T> {
        let shape = self.next_shape(rows.len() as u32);
        let stored = self.other.as_mut().unwrap_or(&mut self.harness).input(rows, &shape);
        let stored = self.placed(stored, Role::Input);
        if self.scenario.operands != Operands::Lazy {
            return stored;
        }
        let stored = self.field_of(stored, 0, Format::opaque(T::format().size_bytes)).unwrap();
        let same = self.map_any("fn map(x: {{ words(WORDS) }}) -> {{ words(WORDS) }} { return x; }");
        let words = same.define("WORDS", T::format().words()).bind("x", stored).lazy().unwrap();
        self.cast(words).unwrap()
    }

    /// A GPU-resident value.
    #[track_caller]
    pub fn resident<T: Row>(&mut self, value: T) -> Param<T> {
        self.harness.resident(value)
    }

    /// Rows of [`POISON`] for the operation to write.
    #[track_caller]
    pub fn output<T: Row>(&mut self, len: u32) -> Rows<T> {
        let shape = self.next_shape(len);
        let output = self.harness.output(len, &shape);
        self.placed(output, Role::Output)
    }

    /// Rows for the operation to change in place.
    #[track_caller]
    pub fn in_out<T: Row>(&mut self, rows: &[T]) -> Rows<T> {
        let shape = self.next_shape(rows.len() as u32);
        let in_out = self.harness.in_out(rows, &shape);
        self.placed(in_out, Role::InOut)
    }

    /// Expects `rows`, as far as their count goes, to have the bits of `want`.
    #[track_caller]
    pub fn expect<T: Row + Debug>(&mut self, rows: Rows<T>, want: Vec<T>) {
        let (got, place) = (self.watch(rows), Location::caller());
        self.verify(move |seen| assert_same(seen.rows(got), &want, format_args!("{place}")));
    }

    /// Expects an [`output`](Self::output) to start with `want`, and its other rows to be untouched.
    #[track_caller]
    pub fn expect_in<T: Row + Debug>(&mut self, output: Rows<T>, mut want: Vec<T>) {
        let poison = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&vec![POISON; size_of::<T>() / 4]));
        want.resize(want.len().max(output.capacity() as usize), poison);
        self.expect(output.without_count(), want);
    }

    /// Expects one value.
    #[track_caller]
    pub fn expect_value<T: Row + Debug>(&mut self, value: Param<T>, want: T) {
        self.expect(value.row(), vec![want]);
    }

    /// Expects each row within `tolerance(row)` of `want`.
    #[track_caller]
    pub fn expect_close(
        &mut self,
        rows: Rows<f32>,
        want: Vec<f64>,
        tolerance: impl Fn(usize) -> f64 + 'static,
    ) {
        let (got, place) = (self.watch(rows), Location::caller());
        self.verify(move |seen| assert_close(seen.rows(got), &want, tolerance, format_args!("{place}")));
    }

    /// Expects a bounded list to hold the first of the rows `due`, and its `[count, required, overflow]` to say so.
    #[track_caller]
    pub fn expect_list<T: Row + Debug>(&mut self, rows: Rows<T>, counters: [Param<u32>; 3], mut due: Vec<T>) {
        let (required, capacity) = (due.len() as u32, rows.capacity());
        due.truncate(capacity as usize);
        self.expect(rows, due);
        let (got, place) = (counters.map(|counter| self.watch(counter.row())), Location::caller());
        let want = [required.min(capacity), required, u32::from(required > capacity)];
        self.verify(move |seen| {
            assert_eq!(got.map(|got| seen.rows(got)[0]), want, "[count, required, overflow] in {place}");
        });
    }

    /// Reads `rows` back after each run.
    #[track_caller]
    pub fn watch<T: Row>(&mut self, rows: Rows<T>) -> Watched<T> {
        let rows = self.export(rows).unwrap_or_else(|error| panic!("{error}"));
        self.readers.push(Box::new(move |run| Box::new(run.read(rows))));
        Watched(self.readers.len() - 1, PhantomData)
    }

    /// Calls `verify` after the run, for results that have invariants rather than one right value.
    pub fn verify(&mut self, verify: impl FnOnce(&Seen) + 'static) {
        self.verifiers.push(Box::new(verify));
    }

    pub(super) fn has_inputs(&self) -> bool {
        self.operands.iter().any(|operand| operand.role == Role::Input)
    }

    /// Runs this trial's data through the graph that an earlier one `compiled`, or else through its own.
    /// `before_verifying` sees the run first.
    #[track_caller]
    pub(super) fn run(
        self,
        compiled: &mut Option<(Run<u32>, Vec<Reader>)>,
        before_verifying: impl FnOnce(&mut Run<u32>),
    ) {
        assert!(!self.verifiers.is_empty(), "the trial expects nothing");
        let (run, readers) = match compiled {
            Some(earlier) => {
                earlier.0.refill(self.harness);
                earlier
            }
            None => compiled.insert((self.harness.compile(), self.readers)),
        };
        before_verifying(run.again(&self.encoding.count));
        let seen = Seen(readers.iter().map(|read| read(run)).collect());
        self.verifiers.into_iter().for_each(|verify| verify(&seen));
    }

    fn next_shape(&self, len: u32) -> Shape {
        self.scenario.shape(self.operands.len() as u32 + 1, len)
    }

    /// Notes the operand that was just made, and gives the rows that stand for it.
    fn placed<T: Row>(&mut self, rows: Rows<T>, role: Role) -> Rows<T> {
        let (number, buffers) = (self.operands.len(), self.harness.guarded.len());
        self.operands.push(Operand { role, buffer: buffers.saturating_sub(1), later_operations: 0 });
        self.overlay
            .and_then(|overlay| overlay.view(&mut self.harness, number, rows.capacity()))
            .unwrap_or(rows)
    }
}

impl Deref for Trial {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.harness
    }
}

impl DerefMut for Trial {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.harness
    }
}
