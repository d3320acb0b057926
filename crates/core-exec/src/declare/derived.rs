//! Operands that take no memory and no work of their own.

use std::ops::{Bound, Range, RangeBounds};

use gpu_core_graph::{Chunks, Format, View};

use crate::{
    Builder, Len, Param, Result, Row, Rows,
    handles::OperandId,
    operand::{Source, words_of},
};

impl Builder {
    /// A value that is the same in every encoding. Changing it does not make a new pipeline.
    pub fn literal<T: Row>(&mut self, value: T) -> Param<T> {
        self.push_rows::<T>("literal".into(), T::format(), 1.into(), Source::Literal(words_of(&value)))
            .first()
    }

    /// `value`, as it is now, in each of `len` rows.
    pub fn constant<T>(&mut self, value: Param<T>, len: impl Into<Len>) -> Result<Rows<T>> {
        let (operand, len) = (self.known_rows(value.row())?, len.into());
        self.check_len(&operand.label, len)?;
        let label = operand.label.clone();
        let len = self.snapshot(len);
        let rows = self.push_rows(label, value.format, len, Source::Repeat(value.id));
        self.watch(rows.id);
        Ok(rows)
    }

    /// 0, 1, 2 and so on.
    pub fn row_numbers(&mut self, len: impl Into<Len>) -> Result<Rows<u32>> {
        let len = len.into();
        self.check_len("row numbers", len)?;
        let len = self.snapshot(len);
        Ok(self.push_rows("row numbers".into(), Format::U32, len, Source::RowNumber))
    }

    /// Some of `rows`. Counted rows can be sliced only from their start, and give as many of those rows as exist.
    pub fn slice<T>(&mut self, rows: Rows<T>, range: impl RangeBounds<u32>) -> Result<Rows<T>> {
        let label = &self.known_rows(rows)?.label;
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => rows.capacity(),
        };
        if start > end || end > rows.capacity() {
            return Err(self.invalid(
                label,
                format!("has {} rows, which do not include {start}..{end}", rows.capacity()),
            ));
        }
        if start > 0 && rows.len.count.is_some() {
            return Err(
                self.invalid(label, "has a count, which would not fit the slice; take `without_count` first")
            );
        }
        let len = self.shortened(rows.len, end - start)?;
        Ok(Rows::new(self.part(rows.id, start..end, 0, rows.format).id, len, rows.format))
    }

    /// The field at `offset_bytes` of each row; see [`std::mem::offset_of`].
    pub fn field<F: Row, T>(&mut self, rows: Rows<T>, offset_bytes: usize) -> Result<Rows<F>> {
        self.field_of(rows, offset_bytes, F::format()).map(Rows::retype)
    }

    /// [`Self::field`], for a type that is known only at run time.
    pub fn field_of<T>(&mut self, rows: Rows<T>, offset_bytes: usize, format: Format) -> Result<Rows> {
        let label = &self.known_rows(rows)?.label;
        self.check_format(label, format)?;
        let (field_bytes, row_bytes) = (format.size_bytes as usize, rows.format.size_bytes as usize);
        if !offset_bytes.is_multiple_of(4) || offset_bytes.saturating_add(field_bytes) > row_bytes {
            let reason = format!(
                "has rows of {row_bytes} bytes, with no aligned field of {field_bytes} at {offset_bytes}"
            );
            return Err(self.invalid(label, reason));
        }
        let part = self.part(rows.id, 0..rows.capacity(), offset_bytes as u32 / 4, format);
        Ok(Rows::new(part.id, rows.len, format))
    }

    /// The same bits as another type of the same size.
    pub fn cast<U: Row, T>(&mut self, rows: Rows<T>) -> Result<Rows<U>> {
        if rows.format.size_bytes != U::format().size_bytes {
            let reason = format!("has rows of {}, which cannot be cast to {}", rows.format, U::format());
            return Err(self.invalid(&self.known_rows(rows)?.label, reason));
        }
        self.field(rows, 0)
    }

    /// `parts` end to end, as chunks of one column. Nothing is copied, but lazy parts are stored.
    pub fn concat<T: Row>(&mut self, parts: &[Rows<T>]) -> Result<Rows<T>> {
        self.transaction(|graph| {
            let (mut views, mut has_lazy_part) = (Vec::new(), false);
            for &part in parts {
                let stored = graph.store(part)?;
                if part.len.count.is_some() {
                    return Err(graph.invalid(
                        &graph.operand(part.id).label,
                        "has a count, and a chunk needs a fixed length",
                    ));
                }
                has_lazy_part |= !graph.is_writable(part.id) || stored.id != part.id;
                views.extend(graph.footprints_of(stored, false).iter().map(|footprint| footprint.view));
            }
            let label = parts.first().map_or("chunks".into(), |part| graph.operand(part.id).label.clone());
            let rows = views.iter().map(|view| u64::from(view.len)).sum();
            graph.check_limit(&label, rows, crate::MAX_ROWS.into(), "rows", "split the work")?;
            let chunks = Chunks::new(views).unwrap_or_default();
            let joined = graph.push_rows(label, T::format(), chunks.len().into(), Source::Stored(chunks));
            graph.operands[joined.id.index as usize].is_lazy = has_lazy_part;
            Ok(joined)
        })
    }

    /// Rows made of the words of `columns`, side by side with no padding. Storing one stores to each column.
    ///
    /// ```
    /// # use gpu_core_exec::{Context, Graph};
    /// # let gpu = Context::request_blocking()?;
    /// const DIVIDE: &str = "struct Parts { quotient: u32, remainder: u32 }
    ///     fn map(x: u32) -> Parts { return Parts(x / 10, x % 10); }";
    /// let mut graph = Graph::<()>::new(&gpu, "digits");
    /// let x = graph.upload("x", &[42u32, 7])?;
    /// let (tens, ones) = (graph.persistent::<u32>("tens", 2)?, graph.persistent::<u32>("ones", 2)?);
    /// let both = graph.zip(&[tens.erase(), ones.erase()])?;
    /// graph.map_any(DIVIDE).bind("x", x).store_in(both)?;
    ///
    /// let mut plan = graph.compile()?;
    /// plan.submit(&())?;
    /// assert_eq!((plan.read(tens)?, plan.read(ones)?), (vec![4, 0], vec![2, 7]));
    /// # Ok::<(), gpu_core_exec::Error>(())
    /// ```
    pub fn zip(&mut self, columns: &[Rows]) -> Result<Rows> {
        let named = columns.iter().map(|&column| Ok((&*self.known_rows(column)?.label, column.len)));
        let named = named.collect::<Result<Vec<_>>>()?;
        let len = self
            .common_len(named.iter().copied())?
            .ok_or_else(|| self.invalid("zip", "needs at least one column"))?;
        let format = Format::opaque(
            columns.iter().fold(0u32, |sum, column| sum.saturating_add(column.format.size_bytes)),
        );
        self.check_format("zip", format)?;
        let label = named.iter().map(|(label, _)| *label).collect::<Vec<_>>().join(", ");
        Ok(self.push_rows(
            label.into(),
            format,
            len,
            Source::Zip(columns.iter().map(|column| column.id).collect()),
        ))
    }

    /// The words of `rows`, which have no count, cut into rows of `format`. They are stored and packed if need be.
    pub(crate) fn regroup(&mut self, rows: Rows, format: Format) -> Result<Rows> {
        if rows.format.size_bytes == format.size_bytes {
            return self.field_of(rows, 0, format);
        }
        self.transaction(|graph| {
            let (label, mut stored) = (graph.known_rows(rows)?.label.clone(), graph.store(rows)?);
            graph.check_format(&label, format)?;
            if graph.footprints_of(stored, false).iter().any(|found| !found.view.is_packed()) {
                stored = graph.stored_copy(label.clone(), stored)?;
            }
            let (mut views, row_bytes) = (Vec::new(), u64::from(format.size_bytes));
            for view in graph.footprints_of(stored, false).into_iter().map(|found| found.view) {
                let size_bytes = u64::from(view.len) * u64::from(view.format.size_bytes);
                if !size_bytes.is_multiple_of(row_bytes) {
                    let reason =
                        format!("has {size_bytes} bytes in a buffer, which are not whole rows of {format}");
                    return Err(graph.invalid(&label, reason));
                }
                let len = graph.check_rows(&label, size_bytes / row_bytes)?;
                views.push(View { format, len, stride_bytes: format.size_bytes, ..view });
            }
            let len = graph.check_rows(&label, views.iter().map(|view| u64::from(view.len)).sum())?;
            if len == 0 {
                return graph.transient_of(&label, format, 0);
            }
            let chunks = Source::Stored(Chunks::new(views).unwrap_or_default());
            let regrouped = graph.push_rows(label, format, len.into(), chunks);
            graph.operands[regrouped.id.index as usize].is_lazy = !graph.is_writable(rows.id);
            Ok(regrouped)
        })
    }

    pub(crate) fn is_host_value(&self, id: OperandId) -> bool {
        matches!(self.operand(id).source, Source::Literal(_) | Source::Uniform(_))
    }

    pub(crate) fn part(&mut self, of: OperandId, rows: Range<u32>, first_word: u32, format: Format) -> Rows {
        let whole = self.operand(of);
        let source = match &whole.source {
            Source::Stored(chunks) => {
                let narrow = |view: View| View {
                    format,
                    offset_bytes: view.offset_bytes + 4 * u64::from(first_word),
                    ..view
                };
                Source::Stored(Chunks::new(chunks.slice(rows.clone()).map(narrow)).unwrap_or_default())
            }
            // A field of a value that the CPU knows is still one that it knows.
            Source::Literal(words) => {
                Source::Literal(words[first_word as usize..][..format.words() as usize].into())
            }
            Source::Uniform(first) => Source::Uniform(first + first_word),
            // A chain of slices stays one step deep.
            Source::Part { of, first_row, first_word: outer } => {
                Source::Part { of: *of, first_row: first_row + rows.start, first_word: outer + first_word }
            }
            _ => Source::Part { of, first_row: rows.start, first_word },
        };
        let is_frozen = whole.is_lazy && matches!(source, Source::Stored(_));
        let part = self.push_rows(whole.label.clone(), format, (rows.end - rows.start).into(), source);
        self.operands[part.id.index as usize].is_lazy = is_frozen;
        part
    }
}
