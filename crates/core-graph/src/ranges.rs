//! Sets of addresses, and values kept per run of addresses.

use std::{collections::BTreeMap, ops::Range};

/// Disjoint runs that do not touch, as start → end.
#[derive(Clone, Default)]
pub(crate) struct RangeSet(BTreeMap<u64, u64>);

impl RangeSet {
    pub fn insert(&mut self, mut range: Range<u64>) {
        while let Some((&start, &end)) = self.0.range(..=range.end).next_back()
            && end >= range.start
        {
            self.0.remove(&start);
            range = range.start.min(start)..range.end.max(end);
        }
        self.0.insert(range.start, range.end);
    }

    pub fn intersects(&self, range: &Range<u64>) -> bool {
        self.0.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
    }

    /// The first run of `range` that is not in the set.
    pub fn first_gap(&self, range: &Range<u64>) -> Option<Range<u64>> {
        let covered_to = self.0.range(..=range.start).next_back().map_or(0, |(_, &end)| end);
        let start = covered_to.max(range.start);
        (start < range.end)
            .then(|| start..self.0.range(start..range.end).next().map_or(range.end, |(&next, _)| next))
    }
}

/// A value for every address. Each entry holds from its key to the next; before the first, the default.
#[derive(Clone, Default)]
pub(crate) struct RangeMap<T>(BTreeMap<u64, T>);

impl<T: Clone + Default> RangeMap<T> {
    /// The values of exactly `range`.
    pub fn values_mut(&mut self, range: Range<u64>) -> impl Iterator<Item = &mut T> {
        for cut in [range.start, range.end] {
            match self.0.range(..=cut).next_back() {
                Some((&start, _)) if start == cut => {}
                found => {
                    let value = found.map(|(_, value)| value.clone()).unwrap_or_default();
                    self.0.insert(cut, value);
                }
            }
        }
        self.0.range_mut(range).map(|(_, value)| value)
    }

    /// Gives all of `range` one value, and shows `replaced` each value that it had.
    pub fn replace(&mut self, range: Range<u64>, value: T, mut replaced: impl FnMut(&T)) {
        let runs = self.values_mut(range.clone()).map(|old| replaced(old)).count();
        for _ in 1..runs {
            if let Some((&start, _)) = self.0.range(range.clone()).next_back() {
                self.0.remove(&start);
            }
        }
        self.0.insert(range.start, value);
    }
}
