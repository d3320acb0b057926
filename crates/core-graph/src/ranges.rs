//! Sets of addresses, and values kept per run of addresses.
//!
//! Most resources are only ever used whole, so both types hold one run without allocating.

use std::{collections::BTreeMap, ops::Range};

/// Disjoint runs that do not touch.
#[derive(Clone, Default)]
pub(crate) struct RangeSet {
    /// The run, while there is at most one.
    only: Option<Range<u64>>,
    /// Otherwise each run, as start → end.
    runs: BTreeMap<u64, u64>,
}

impl RangeSet {
    pub fn insert(&mut self, mut range: Range<u64>) {
        while let Some(run) = self.last_starting_by(range.end)
            && run.end >= range.start
        {
            self.only = None;
            self.runs.remove(&run.start);
            range = range.start.min(run.start)..range.end.max(run.end);
        }
        if self.only.is_none() && self.runs.is_empty() {
            self.only = Some(range);
        } else {
            self.runs.extend(self.only.take().into_iter().chain([range]).map(|run| (run.start, run.end)));
        }
    }

    pub fn intersects(&self, range: &Range<u64>) -> bool {
        let last = range.end.checked_sub(1).and_then(|last| self.last_starting_by(last));
        last.is_some_and(|run| run.end > range.start)
    }

    /// The first run of `range` that is not in the set.
    pub fn first_gap(&self, range: &Range<u64>) -> Option<Range<u64>> {
        let start = self.last_starting_by(range.start).map_or(0, |run| run.end).max(range.start);
        (start < range.end).then(|| {
            let only = self.only.as_ref().map(|run| run.start).filter(|&next| next >= start);
            let next = only.or_else(|| self.runs.range(start..).next().map(|(&next, _)| next));
            start..next.map_or(range.end, |next| next.min(range.end))
        })
    }

    fn last_starting_by(&self, address: u64) -> Option<Range<u64>> {
        let only = self.only.clone().filter(|run| run.start <= address);
        only.or_else(|| self.runs.range(..=address).next_back().map(|(&start, &end)| start..end))
    }
}

/// A value for every address: the default, until it is changed.
#[derive(Clone, Default)]
pub(crate) struct RangeMap<T> {
    /// The range and its value, while every call has named the same one.
    only: Option<(Range<u64>, T)>,
    /// Otherwise each entry holds from its key to the next.
    runs: BTreeMap<u64, T>,
}

impl<T: Clone + Default> RangeMap<T> {
    /// Shows `visit` the values of exactly `range`, and returns how many there are.
    pub fn update(&mut self, range: Range<u64>, mut visit: impl FnMut(&mut T)) -> usize {
        if self.runs.is_empty() {
            let (own, value) = self.only.get_or_insert_with(|| (range.clone(), T::default()));
            if *own == range {
                visit(value);
                return 1;
            }
            self.runs.extend([(own.start, std::mem::take(value)), (own.end, T::default())]);
            self.only = None;
        }
        for cut in [range.start, range.end] {
            match self.runs.range(..=cut).next_back() {
                Some((&start, _)) if start == cut => {}
                found => {
                    let value = found.map(|(_, value)| value.clone()).unwrap_or_default();
                    self.runs.insert(cut, value);
                }
            }
        }
        self.runs.range_mut(range).map(|(_, value)| visit(value)).count()
    }

    /// Gives all of `range` one value, and shows `replaced` each value that it had.
    pub fn replace(&mut self, range: Range<u64>, value: T, mut replaced: impl FnMut(&T)) {
        let mut value = Some(value);
        let runs = self
            .update(range.clone(), |old| replaced(&std::mem::replace(old, value.take().unwrap_or_default())));
        for _ in 1..runs {
            if let Some((&start, _)) = self.runs.range(range.clone()).next_back() {
                self.runs.remove(&start);
            }
        }
    }
}
