//! Rows spread over several views.

use std::ops::Range;

use smallvec::SmallVec;

use crate::View;

/// Views of one format whose rows are numbered through, in order. Chunks may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chunks {
    /// Each view, after the number of its first row.
    views: SmallVec<[(u32, View); 1]>,
}

impl Chunks {
    /// Joins `views`. `None` if their formats differ or their rows do not fit a `u32`.
    pub fn new(views: impl IntoIterator<Item = View>) -> Option<Self> {
        let mut chunks = Self::default();
        for view in views {
            let start = chunks.len();
            start.checked_add(view.len)?;
            if chunks.views.first().is_some_and(|(_, first)| first.format != view.format) {
                return None;
            }
            chunks.views.push((start, view));
        }
        Some(chunks)
    }

    /// The number of rows in all chunks.
    pub fn len(&self) -> u32 {
        self.views.last().map_or(0, |(start, view)| start + view.len)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each chunk, after the number of its first row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, View)> + Clone + '_ {
        self.views.iter().copied()
    }

    /// Each chunk.
    pub fn views(&self) -> impl ExactSizeIterator<Item = View> + Clone + '_ {
        self.iter().map(|(_, view)| view)
    }

    /// The non-empty parts of the chunks that hold `rows`.
    pub fn slice(&self, rows: Range<u32>) -> impl Iterator<Item = View> + '_ {
        let first = self.views.partition_point(|(start, view)| start + view.len <= rows.start);
        self.views[first..]
            .iter()
            .take_while(move |(start, _)| *start < rows.end)
            .map(move |(start, view)| view.slice(rows.start.saturating_sub(*start)..rows.end - start))
            .filter(|view| view.len > 0)
    }

    /// The same rows, with each view changed by `change`, which must keep its length.
    pub fn map(&self, mut change: impl FnMut(View) -> View) -> Self {
        Self { views: self.iter().map(|(start, view)| (start, change(view))).collect() }
    }
}

impl From<View> for Chunks {
    fn from(view: View) -> Self {
        Self { views: SmallVec::from_buf([(0, view)]) }
    }
}
