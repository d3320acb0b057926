//! Parsers of raw LZ4 and Snappy blocks.

use super::{LzError, LzPlan};

impl LzPlan {
    /// Plans a raw LZ4 block, with no frame and no size prefix, that decodes to exactly `output_bytes`.
    pub fn lz4(block: &[u8], output_bytes: usize) -> Result<Self, LzError> {
        let mut plan = Self::start(block.len(), output_bytes as u64, Self::MAX_BYTES)?;
        let mut reader = Reader { block, position: 0 };
        loop {
            let token = reader.number::<1>()?;
            let length = reader.lz4_length(token >> 4)?;
            if length > 0 {
                reader.literal(&mut plan, length)?;
            }
            if reader.is_at_end() {
                return plan.finish();
            }
            let distance = reader.number::<2>()?;
            plan.push_match(distance, reader.lz4_length(token & 15)? + 4)?;
        }
    }

    /// Plans a raw Snappy block. One that claims more than `max_output_bytes`, or [`Self::MAX_BYTES`], is refused.
    pub fn snappy(block: &[u8], max_output_bytes: u32) -> Result<Self, LzError> {
        let (output_bytes, position) = snappy_header(block)?;
        let mut plan = Self::start(block.len(), output_bytes, max_output_bytes)?;
        let mut reader = Reader { block, position };
        while !reader.is_at_end() {
            let tag = reader.number::<1>()?;
            let (distance, length) = match (tag & 3, tag >> 2) {
                (0, short) => {
                    let last = match short {
                        60 => reader.number::<1>()?,
                        61 => reader.number::<2>()?,
                        62 => reader.number::<3>()?,
                        63 => reader.number::<4>()?,
                        _ => short,
                    };
                    reader.literal(&mut plan, u64::from(last) + 1)?;
                    continue;
                }
                (1, both) => ((both >> 3) << 8 | reader.number::<1>()?, (both & 7) + 4),
                (2, last) => (reader.number::<2>()?, last + 1),
                (_, last) => (reader.number::<4>()?, last + 1),
            };
            plan.push_match(distance, length.into())?;
        }
        plan.finish()
    }
}

/// The size that a Snappy block claims, and the bytes that say so.
pub(super) fn snappy_header(block: &[u8]) -> Result<(u64, usize), LzError> {
    let mut reader = Reader { block, position: 0 };
    Ok((reader.varint()?, reader.position))
}

struct Reader<'a> {
    block: &'a [u8],
    position: usize,
}

impl Reader<'_> {
    fn is_at_end(&self) -> bool {
        self.position == self.block.len()
    }

    /// `N` bytes, little-endian.
    fn number<const N: usize>(&mut self) -> Result<u32, LzError> {
        let Some(bytes) = self.block.get(self.position..self.position + N) else {
            return Err(LzError::Truncated { input_bytes: self.block.len() });
        };
        self.position += N;
        Ok(bytes.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    fn literal(&mut self, plan: &mut LzPlan, length: u64) -> Result<(), LzError> {
        plan.push_literal(self.position as u32, length)?;
        self.position += length as usize;
        Ok(())
    }

    /// A nibble of 15 goes on in bytes, up to the first that is not 255.
    fn lz4_length(&mut self, nibble: u32) -> Result<u64, LzError> {
        let (mut length, mut goes_on) = (u64::from(nibble), nibble == 15);
        while goes_on {
            let byte = self.number::<1>()?;
            (length, goes_on) = (length + u64::from(byte), byte == 255);
        }
        Ok(length)
    }

    fn varint(&mut self) -> Result<u64, LzError> {
        let mut number = 0;
        for shift in (0..35).step_by(7) {
            let byte = u64::from(self.number::<1>()?);
            number |= (byte & 127) << shift;
            if byte < 128 {
                return Ok(number);
            }
        }
        Err(LzError::Header)
    }
}
