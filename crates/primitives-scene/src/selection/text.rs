//! The glyphs of chosen rows.

use gpu_primitives::{Builder, Compaction, Contributor, List, Result, Row, Rows};

use crate::steps::{Room, given, lookup, room_methods};

/// Lists, in order, the numbers of the glyphs whose source row is in range and flagged. By default all fit.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "labels");
/// let label_of_glyph = graph.upload("label of glyph", &[0u32, 0, 1, 2, 2])?;
/// let is_shown = graph.upload("is shown", &[1u32, 0, 1])?;
/// let selected = graph.add(TextSelection::new(label_of_glyph, is_shown))?;
/// let glyphs = graph.export(selected.glyphs.rows)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(glyphs)?, [0, 1, 3, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct TextSelection<T = u32> {
    glyph_rows: Rows<u32>,
    row_flags: Rows<u32>,
    room: Room,
    records: Option<(Rows<T>, Rows<T>)>,
}

/// The outputs of a [`TextSelection`].
#[derive(Clone, Copy, Debug)]
pub struct SelectedGlyphs<T = u32> {
    /// The selected glyphs' numbers.
    pub glyphs: List<u32>,
    /// Their records, if those were asked for.
    pub records: Option<Rows<T>>,
}

impl TextSelection {
    /// Selects by each glyph's row, and a flag for each row. The flags must fit one storage binding.
    pub fn new(glyph_rows: Rows<u32>, row_flags: Rows<u32>) -> Self {
        Self { glyph_rows, row_flags, room: Room::Transient(glyph_rows.capacity()), records: None }
    }
}

impl<T> TextSelection<T> {
    room_methods!();

    /// Also copies each listed glyph's record to `output`, which needs room for the list's capacity.
    pub fn records<R>(self, records: Rows<R>, output: Rows<R>) -> TextSelection<R> {
        let Self { glyph_rows, row_flags, room, .. } = self;
        TextSelection { glyph_rows, row_flags, room, records: Some((records, output)) }
    }
}

impl<T: Row> Contributor for TextSelection<T> {
    type Output = SelectedGlyphs<T>;

    fn name(&self) -> &str {
        "text selection"
    }

    fn contribute(self, graph: &mut Builder) -> Result<SelectedGlyphs<T>> {
        let (records, output) =
            self.records.map(|(records, output)| (records.erase(), output.erase())).unzip();
        let inputs = given([Some(self.glyph_rows.erase()), Some(self.row_flags.erase()), records]);
        graph.check_disjoint(&inputs, &given([self.room.given().map(Rows::erase), output]))?;
        let row_flags = graph.settle(self.row_flags)?;
        let (flags, list) = (lookup(graph, row_flags, self.glyph_rows, 0u32)?, self.room.rows(graph)?);
        let glyphs = graph.add(Compaction::indices(flags).output(list))?;
        let Some((records, output)) = self.records else {
            return Ok(SelectedGlyphs { glyphs, records: None });
        };
        let output = graph.output("records", Some(output), list)?;
        graph.add(Compaction::new(records, flags).output(output))?;
        Ok(SelectedGlyphs { glyphs, records: Some(output.with_count(glyphs.required)) })
    }
}
