//! From spans to descriptors, on the CPU.

use bytemuck::{Pod, Zeroable};

/// One span of the output, as the GPU reads it.
///
/// With `distance` 0, byte `k` is input byte `literal_offset + k`, or `+ k mod period` if `period`
/// is not 0. Otherwise it is output byte `output_offset − distance + k mod distance`, which is what
/// a serial copy gives even where it overlaps itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct LzDescriptor {
    /// The span's first output byte.
    pub output_offset: u32,
    /// Its bytes.
    pub length: u32,
    /// Where a literal starts in the input.
    pub literal_offset: u32,
    /// After how many bytes a literal repeats, or 0.
    pub period: u32,
    /// How far back a match starts, or 0 for a literal.
    pub distance: u32,
}

/// What a parser of any LZ format finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LzSpan {
    /// Bytes of the input.
    Literal {
        /// The first of them.
        offset: u32,
        /// Their number.
        length: u32,
    },
    /// A copy of earlier output.
    Match {
        /// How far back it starts: at least 1.
        distance: u32,
        /// Its bytes, which may be more than `distance`.
        length: u32,
    },
}

/// A block that cannot be decoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum LzError {
    /// The block ends in the middle of an element.
    #[error("the block is cut short: it ends after {input_bytes} bytes, within an element")]
    Truncated { input_bytes: usize },

    /// A match has no distance, or reaches back before the start of the output.
    #[error(
        "the match at output byte {output_offset} has distance {distance}, which is not within the output so far"
    )]
    Distance { output_offset: u32, distance: u32 },

    /// The block decodes to more than the `expected` bytes.
    #[error("the block should decode to {expected} bytes, but has at least {found}")]
    TooLong { expected: u32, found: u64 },

    /// The block decodes to fewer than the `expected` bytes.
    #[error("the block should decode to {expected} bytes, but has only {found}")]
    TooShort { expected: u32, found: u32 },

    /// A Snappy block does not start with a valid size.
    #[error("the block's size is not a varint of up to five bytes")]
    Header,

    /// The plan was made of a block of another size.
    #[error("the plan is of a block of {planned} bytes, but this one has {given}")]
    OtherBlock { planned: u32, given: usize },

    /// `what` would pass a `limit`, in bytes.
    #[error("{what} would have {needed} bytes, but the limit is {limit}")]
    Limit { what: &'static str, needed: u64, limit: u32 },
}

/// The descriptors of one block, checked so that it decodes with no error.
///
/// Planning reads the block once and never touches a literal's bytes. Its memory follows the
/// block's own size (a descriptor of 20 bytes for every 2 at most), never the size that the block claims.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LzPlan {
    descriptors: Vec<LzDescriptor>,
    pub(super) input_bytes: u32,
    output_bytes: u32,
    /// The output bytes that the descriptors cover.
    end: u32,
}

impl LzPlan {
    /// The most bytes of a block, of its output, and of a batch of either: 1 GiB.
    pub const MAX_BYTES: u32 = 1 << 30;

    /// One descriptor for each span of a block of `input_bytes` that decodes to `output_bytes`.
    pub fn from_spans(
        spans: impl IntoIterator<Item = LzSpan>,
        input_bytes: usize,
        output_bytes: usize,
    ) -> Result<Self, LzError> {
        let mut plan = Self::start(input_bytes, output_bytes as u64, Self::MAX_BYTES)?;
        for span in spans {
            match span {
                LzSpan::Literal { offset, length } => plan.push_literal(offset, length.into())?,
                LzSpan::Match { distance, length } => plan.push_match(distance, length.into())?,
            }
        }
        plan.finish()
    }

    /// The descriptors, which ascend and tile the output.
    pub fn descriptors(&self) -> &[LzDescriptor] {
        &self.descriptors
    }

    /// The size of the decoded block.
    pub fn output_bytes(&self) -> u32 {
        self.output_bytes
    }

    pub(super) fn start(
        input_bytes: usize,
        output_bytes: u64,
        max_output_bytes: u32,
    ) -> Result<Self, LzError> {
        let input_bytes = within("the block", input_bytes as u64, Self::MAX_BYTES)?;
        let output_bytes = within("the output", output_bytes, max_output_bytes.min(Self::MAX_BYTES))?;
        Ok(Self { descriptors: Vec::new(), input_bytes, output_bytes, end: 0 })
    }

    #[inline]
    pub(super) fn push_literal(&mut self, offset: u32, length: u64) -> Result<(), LzError> {
        if u64::from(offset) + length > self.input_bytes.into() {
            return Err(LzError::Truncated { input_bytes: self.input_bytes as usize });
        }
        self.push(length, offset, 0)
    }

    #[inline]
    pub(super) fn push_match(&mut self, distance: u32, length: u64) -> Result<(), LzError> {
        if distance == 0 || distance > self.end {
            return Err(LzError::Distance { output_offset: self.end, distance });
        }
        self.push(length, 0, distance)
    }

    #[inline]
    fn push(&mut self, length: u64, literal_offset: u32, distance: u32) -> Result<(), LzError> {
        let found = u64::from(self.end) + length;
        if found > self.output_bytes.into() {
            return Err(LzError::TooLong { expected: self.output_bytes, found });
        }
        let length = length as u32;
        self.descriptors.push(LzDescriptor {
            output_offset: self.end,
            length,
            literal_offset,
            period: 0,
            distance,
        });
        self.end += length;
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Self, LzError> {
        if self.end < self.output_bytes {
            return Err(LzError::TooShort { expected: self.output_bytes, found: self.end });
        }
        Ok(self)
    }
}

pub(super) fn within(what: &'static str, needed: u64, limit: u32) -> Result<u32, LzError> {
    u32::try_from(needed).ok().filter(|&needed| needed <= limit).ok_or(LzError::Limit { what, needed, limit })
}
