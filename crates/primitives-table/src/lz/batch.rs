//! Packing planned blocks into one upload.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use gpu_primitives::{Builder, Layout, Result};

use super::{LzBatchDecompress, LzError, LzPlan, check_fits, plan::within};

/// One stream of an [`LzBatchDecompress`]. Jobs may be in any order, and their outputs must be disjoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct LzJob {
    /// The byte of the upload that its literal offsets count from.
    pub input_offset_bytes: u32,
    /// The word of the upload where its descriptors start.
    pub descriptor_offset_words: u32,
    /// The byte of the output that its output offsets count from: a multiple of 4.
    pub output_offset_bytes: u32,
    /// The size of the decoded stream.
    pub output_bytes: u32,
    /// The number of its descriptors.
    pub descriptors: u32,
}

/// Blocks and their plans, in any mix of formats, gathered for one [`LzBatchDecompress`].
///
/// ```
/// # use gpu_primitives_table::*;
/// # let gpu = Context::request_blocking()?;
/// let (lz4, snappy) = (b"\x30abc", b"\x06\x00z\x05\x01");
/// let mut batch = LzBatch::new();
/// batch.push(lz4, &LzPlan::lz4(lz4, 3)?)?;
/// let second = batch.push(snappy, &LzPlan::snappy(snappy, 1 << 20)?)?;
///
/// let mut graph = Graph::<()>::new(&gpu, "pages");
/// let decompress: LzBatchDecompress = batch.upload(&mut graph, "pages")?;
/// let bytes = graph.add(decompress)?.bytes;
/// let words = graph.export(bytes.words)?;
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(&bytes.trim(&plan.read(words)?)[second], b"zzzzzz");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct LzBatch {
    words: Vec<u32>,
    jobs: Vec<LzJob>,
}

impl LzBatch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `block`, of which `plan` was made, and returns the bytes of the output that it will decode to.
    ///
    /// Each block's output starts at a new word. The upload and the output may each have [`LzPlan::MAX_BYTES`].
    pub fn push(&mut self, block: &[u8], plan: &LzPlan) -> Result<Range<usize>, LzError> {
        if block.len() != plan.input_bytes as usize {
            return Err(LzError::OtherBlock { planned: plan.input_bytes, given: block.len() });
        }
        let descriptors: &[u32] = bytemuck::cast_slice(plan.descriptors());
        let (first, output_offset_bytes) = (self.words.len(), self.output_bytes().next_multiple_of(4));
        let first_descriptor = first + block.len().div_ceil(4);
        let words = first_descriptor as u64 + descriptors.len() as u64 + 5 * (self.jobs.len() as u64 + 1);
        within("the batch's upload", 4 * words, LzPlan::MAX_BYTES)?;
        let end = u64::from(output_offset_bytes) + u64::from(plan.output_bytes());
        within("the batch's output", end, LzPlan::MAX_BYTES)?;

        self.words.resize(first_descriptor, 0);
        bytemuck::cast_slice_mut(&mut self.words[first..])[..block.len()].copy_from_slice(block);
        self.words.extend_from_slice(descriptors);
        self.jobs.push(LzJob {
            input_offset_bytes: 4 * first as u32,
            descriptor_offset_words: first_descriptor as u32,
            output_offset_bytes,
            output_bytes: plan.output_bytes(),
            descriptors: plan.descriptors().len() as u32,
        });
        Ok(output_offset_bytes as usize..end as usize)
    }

    /// Where the last block's output ends.
    pub fn output_bytes(&self) -> u32 {
        self.jobs.last().map_or(0, |job| job.output_offset_bytes + job.output_bytes)
    }

    /// Copies the blocks, descriptors and jobs to the device as one buffer.
    pub fn upload(mut self, graph: &mut Builder, label: &str) -> Result<LzBatchDecompress> {
        let jobs = Layout::new(self.jobs.len() as u32).offset(4 * self.words.len() as u64);
        self.words.extend_from_slice(bytemuck::cast_slice(&self.jobs));
        check_fits(graph, label, 4 * self.words.len() as u64)?;
        let upload = graph.upload(label, &self.words)?;
        let largest = self.jobs.iter().map(|job| job.output_bytes).max().unwrap_or(0);
        Ok(LzBatchDecompress::new(upload, graph.view(upload, jobs)?, largest, self.output_bytes()))
    }
}
