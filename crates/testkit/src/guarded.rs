//! One buffer of an operand, with guard words around and between its rows.

use std::ops::Range;

use gpu_core_exec::{Builder, Context, Layout, Row, Rows};

use crate::{POISON, Shape};

const TRAILING_WORDS: usize = 8;

pub(crate) struct Guarded {
    label: String,
    buffer: wgpu::Buffer,
    /// The whole buffer, as it was last written.
    words: Vec<u32>,
    len: usize,
    lead_words: usize,
    row_words: usize,
    gap_words: usize,
    is_writable: bool,
}

impl Guarded {
    /// Uploads the words of some `rows`, laid out as one chunk of `shape`.
    pub fn new(
        context: &Context,
        label: String,
        rows: &[u32],
        row_words: usize,
        shape: &Shape,
        is_writable: bool,
    ) -> Self {
        let (len, lead_words, gap_words) =
            (rows.len() / row_words, shape.lead_words as usize, shape.gap_words as usize);
        let words = vec![POISON; lead_words + len * (row_words + gap_words) + TRAILING_WORDS];
        let buffer = context.zeroed::<u32>(&label, words.len() as u32).unwrap();
        let mut guarded = Self { label, buffer, words, len, lead_words, row_words, gap_words, is_writable };
        guarded.write(context, rows);
        guarded
    }

    /// The number of rows.
    pub fn len(&self) -> u32 {
        self.len as u32
    }

    #[track_caller]
    pub fn import<T: Row>(&self, graph: &mut Builder) -> Rows<T> {
        let whole = graph.import::<u32>(&self.label, &self.buffer).unwrap();
        let layout = Layout::new(self.len()).offset(4 * self.lead_words as u64);
        graph.view(whole, layout.stride(4 * (self.row_words + self.gap_words) as u32)).unwrap()
    }

    /// Replaces the words of the rows.
    pub fn write(&mut self, context: &Context, mut rows: &[u32]) {
        for run in self.runs() {
            let (own, later) = rows.split_at(run.len());
            self.words[run].copy_from_slice(own);
            rows = later;
        }
        context.queue().write_buffer(&self.buffer, 0, bytemuck::cast_slice(&self.words));
    }

    /// The words of the rows, as they were last written.
    pub fn written(&self) -> Vec<u32> {
        self.rows_of(&self.words)
    }

    /// The words of the rows, as the device has them.
    pub fn read(&self, context: &Context) -> Vec<u32> {
        self.rows_of(&context.read(&self.buffer).unwrap())
    }

    /// Panics if a run changed a guard word, or a row that is not an output.
    #[track_caller]
    pub fn check(&self, context: &Context) {
        let mut now = context.read::<u32>(&self.buffer).unwrap();
        if self.is_writable {
            self.runs().for_each(|run| now[run.clone()].copy_from_slice(&self.words[run]));
        }
        if now != self.words {
            let word = now.iter().zip(&self.words).take_while(|(now, was)| now == was).count();
            panic!("word {word} of `{}` is outside every output, but was written", self.label);
        }
    }

    fn rows_of(&self, words: &[u32]) -> Vec<u32> {
        self.runs().map(|run| &words[run]).collect::<Vec<_>>().concat()
    }

    /// The unbroken runs of words that the rows take.
    fn runs(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (runs, each) =
            if self.gap_words == 0 { (1, self.len * self.row_words) } else { (self.len, self.row_words) };
        let (first, stride) = (self.lead_words, each + self.gap_words);
        (0..runs).map(move |run| first + run * stride..first + run * stride + each)
    }
}
