//! Comparing, checking and freezing the lengths of operands.

use super::{Operand, Source};
use crate::{
    Builder, Error, Len, Param, Result, Row, Rows, Shader, builder::CountLimit, error::Limit,
    handles::OperandId,
};

impl<T> Rows<T> {
    /// These rows with the count of `len`, if it has one, such as a [common length](Builder::common_len).
    pub fn counted_like(self, len: impl Into<Len>) -> Self {
        len.into().count().map_or(self, |count| self.with_count(count))
    }
}

impl Builder {
    /// The length that the named operands share, or `None` if there are none.
    ///
    /// Their capacities must be equal. Those that have a count must have the same one.
    pub fn common_len<'a>(&self, lens: impl IntoIterator<Item = (&'a str, Len)>) -> Result<Option<Len>> {
        let mut common = None::<Len>;
        for (operand, len) in lens {
            self.check_len(operand, len)?;
            let common = common.get_or_insert(len);
            if len.capacity != common.capacity {
                let node = self.scope_label().clone();
                return Err(Error::LengthMismatch {
                    node,
                    operand: operand.into(),
                    expected: common.capacity,
                    found: len.capacity,
                });
            }
            if len.count.zip(common.count).is_some_and(|(own, other)| !self.is_same_count(own, other)) {
                let reason =
                    "has another count than the rows beside it; give both the same with `with_count`";
                return Err(self.invalid(operand, reason));
            }
            common.count = common.count.or(len.count);
        }
        Ok(common)
    }

    /// The number of rows that `len` stands for now: its count, clamped to its capacity.
    pub fn count_of(&mut self, len: impl Into<Len>) -> Result<Param<u32>> {
        let len = len.into();
        let Some(count) = len.count() else { return Ok(self.literal(len.capacity)) };
        self.transaction(|graph| {
            graph.check_len("count", len)?;
            graph.limit_count(len)?;
            let clamp = graph.map::<u32>(Shader::bundled("core/clamp_count.wgsl")).label("count");
            Ok(clamp.bind("count", count).bind("capacity", len.capacity).over(1).lazy()?.first())
        })
    }

    /// What a count stands for, behind any snapshots that have not been stored.
    fn original_count(&self, id: OperandId) -> OperandId {
        match *self.operand(id) {
            Operand { source: Source::Repeat(of), .. } | Operand { copy_of: Some(of), .. } => {
                self.original_count(of)
            }
            _ => id,
        }
    }

    /// `count` where a plan can read it, and still known to be the same count.
    pub(crate) fn export_count(&mut self, count: Param<u32>) -> Result<Param<u32>> {
        match self.operand(count.id).source {
            _ if self.is_host_value(count.id) => Ok(count),
            // Storing a snapshot itself would hide what it is a snapshot of.
            Source::Repeat(_) => {
                let is_its_copy = |id: &OperandId| {
                    self.operands.get(id.index as usize).is_some_and(|found| found.copy_of == Some(count.id))
                };
                if let Some(copy) = self.snapshots.get(&count.id).copied().filter(is_its_copy) {
                    return Ok(Param::new(copy));
                }
                let copy = self.stored_copy(self.operand(count.id).label.clone(), count.row().erase())?.id;
                let operand = &mut self.operands[copy.index as usize];
                (operand.is_lazy, operand.copy_of) = (true, Some(count.id));
                self.snapshots.insert(count.id, copy);
                self.export(Param::new(copy).row()).map(Rows::first)
            }
            _ => self.export(count.row()).map(Rows::first),
        }
    }

    fn is_same_count(&self, a: OperandId, b: OperandId) -> bool {
        let (a, b) = (self.original_count(a), self.original_count(b));
        let place = |id| self.single_view(id, 0..1).map(|view| (view.buffer, view.offset_bytes));
        a == b || place(a).is_some_and(|own| Some(own) == place(b))
    }

    /// Refuses a count above the capacity that the CPU can see, now or at each encoding.
    pub(crate) fn limit_count(&mut self, len: Len) -> Result<()> {
        let Some(count) = len.count().filter(|count| self.operand(count.id).copy_of.is_none()) else {
            return Ok(());
        };
        self.check_at_most(count, len.capacity, "rows", "compile with a larger capacity")
    }

    /// `len` with a smaller capacity, which its count may pass. The count must still be within the larger.
    pub(crate) fn shortened(&mut self, len: Len, capacity: u32) -> Result<Len> {
        let Some(count) = len.count.filter(|&count| capacity < len.capacity && self.is_host_value(count))
        else {
            return Ok(Len { capacity, ..len });
        };
        self.limit_count(len)?;
        let Operand { label, source, .. } = self.operand(count);
        let copy = self.push_rows::<u32>(label.clone(), u32::format(), 1.into(), source.clone()).id;
        self.operands[copy.index as usize].copy_of = Some(count);
        Ok(Len { capacity, count: Some(copy) })
    }

    /// Fails with [`Error::Limit`] if `value` is above `most`: now for a literal, and at each encoding for a uniform.
    ///
    /// A GPU-resident value passes, so the kernel that reads it must still clamp it.
    pub fn check_at_most(
        &mut self,
        value: Param<u32>,
        most: u32,
        unit: &'static str,
        advice: &'static str,
    ) -> Result<()> {
        let value = self.known_rows(value.row())?;
        let limit = |word| CountLimit {
            node: self.scope_label().clone(),
            count: value.label.clone(),
            word,
            limit: Limit { limit: most.into(), unit, advice },
        };
        match &value.source {
            Source::Literal(words) => limit(0).check(words[0])?,
            Source::Uniform(word) => self.count_limits.push(limit(*word)),
            _ => {}
        }
        Ok(())
    }

    /// `len` with its count as it is now, whatever is written there later.
    pub(crate) fn snapshot(&mut self, len: Len) -> Len {
        let can_change = |&count: &OperandId| !self.operand(count).is_lazy && !self.is_host_value(count);
        let Some(count) = len.count.filter(can_change) else { return len };
        let is_current = |id: &OperandId| {
            let found = self.operands.get(id.index as usize);
            found.is_some_and(|found| {
                found.is_lazy && matches!(found.source, Source::Repeat(of) if of == count)
            })
        };
        let snapshot = self.snapshots.get(&count).copied().filter(is_current).unwrap_or_else(|| {
            let label = self.operand(count).label.clone();
            let snapshot = self.push_rows::<u32>(label, u32::format(), 1.into(), Source::Repeat(count)).id;
            self.watch(snapshot);
            self.snapshots.insert(count, snapshot);
            snapshot
        });
        Len { count: Some(snapshot), ..len }
    }
}
