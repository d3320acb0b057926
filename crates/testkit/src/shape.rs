//! Ways to lay an operand out in memory.

use std::ops::Range;

use proptest::prelude::*;

/// How an operand lies in memory. No result may depend on it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// The guard words before each chunk.
    pub lead_words: u32,
    /// The guard words after each row.
    pub gap_words: u32,
    /// The rows before which a new buffer starts. Equal cuts make empty chunks.
    pub cuts: Vec<u32>,
}

impl Shape {
    /// Packed from the start of one buffer.
    pub fn packed() -> Self {
        Self::default()
    }

    /// Packed, at an offset that no binding can have.
    pub fn offset() -> Self {
        Self { lead_words: 67, ..Self::default() }
    }

    /// At such an offset, with a word between the rows.
    pub fn strided() -> Self {
        Self { gap_words: 1, ..Self::offset() }
    }

    /// At such an offset, in a buffer for each chunk.
    pub fn chunks(cuts: &[u32]) -> Self {
        Self { cuts: cuts.to_vec(), ..Self::offset() }
    }

    /// Any shape for about `len` rows. Strides are few, since each is a pipeline of its own.
    pub fn any(len: u32) -> impl Strategy<Value = Self> + Clone {
        let cuts = prop_oneof![2 => Just(Vec::new()), 1 => proptest::collection::vec(0..=len, 1..4)];
        (prop_oneof![Just(0), 0..130u32], prop_oneof![3 => Just(0), 1 => Just(1u32)], cuts)
            .prop_map(|(lead_words, gap_words, cuts)| Self { lead_words, gap_words, cuts })
    }

    pub(crate) fn chunks_of(&self, len: u32) -> Vec<Range<u32>> {
        let mut cuts: Vec<_> = self.cuts.iter().map(|&cut| cut.min(len)).chain([0, len]).collect();
        cuts.sort_unstable();
        cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }
}
