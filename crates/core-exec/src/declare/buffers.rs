//! Declaring buffers.

use gpu_core_graph::{Chunks, Format, Label, ResourceId, Storage, Usage, View};

use super::{Backing, Physical};
use crate::{
    Builder, Len, Result, Row, Rows,
    operand::{Source, whole_quads},
};

/// Where rows lie within other rows' memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The number of rows.
    pub len: u32,
    /// Where row 0 starts: a multiple of 4.
    pub offset_bytes: u64,
    /// From one row to the next: a multiple of 4. `None` packs them.
    pub stride_bytes: Option<u32>,
}

impl Layout {
    /// `len` packed rows from the start.
    pub fn new(len: u32) -> Self {
        Self { len, offset_bytes: 0, stride_bytes: None }
    }

    /// Starts at `offset_bytes`.
    pub fn offset(self, offset_bytes: u64) -> Self {
        Self { offset_bytes, ..self }
    }

    /// Puts a row every `stride_bytes`.
    pub fn stride(self, stride_bytes: u32) -> Self {
        Self { stride_bytes: Some(stride_bytes), ..self }
    }
}

/// Two persistent columns that trade places before each encoding but the first.
#[derive(Clone, Copy, Debug)]
pub struct PingPong<T> {
    /// What the last encoding left in `next`; zeros at first.
    pub previous: Rows<T>,
    /// What this encoding writes.
    pub next: Rows<T>,
}

impl Builder {
    /// All of the caller's `buffer`, as packed rows. An encoding may [override](crate::Overrides) it.
    ///
    /// Import a buffer once, and take [`Self::view`]s of that if it holds several things.
    pub fn import<T: Row>(&mut self, label: &str, buffer: &wgpu::Buffer) -> Result<Rows<T>> {
        self.check_format(label, T::format())?;
        let (size, row_bytes) = (buffer.size(), size_of::<T>() as u64);
        if !size.is_multiple_of(row_bytes) {
            let reason = format!(
                "has {size} bytes, which are not whole rows of {row_bytes}; import `u32` and take a `view`"
            );
            return Err(self.invalid(label, reason));
        }
        let len = self.check_rows(label, size / row_bytes)?;
        self.add_buffer(label, Storage::Imported, T::format(), len, Some(buffer))
            .map(|view| self.rows_of(view))
    }

    /// Packed rows of a buffer that each encoding supplies in its [`Overrides`](crate::Overrides).
    pub fn input<T: Row>(&mut self, label: &str, len: u32) -> Result<Rows<T>> {
        self.input_of(label, T::format(), len).map(Rows::retype)
    }

    /// [`Self::input`], for a row type that is known only at run time.
    pub fn input_of(&mut self, label: &str, format: Format, len: u32) -> Result<Rows> {
        self.add_buffer(label, Storage::Imported, format, len, None).map(|view| self.rows_of(view))
    }

    /// A copy of `rows` on the device, as an import; in chunks, if one buffer cannot hold it.
    pub fn upload<T: Row>(&mut self, label: &str, rows: &[T]) -> Result<Rows<T>> {
        let len = self.check_rows(label, rows.len() as u64)?;
        let mut rest = rows;
        self.chunked(label, T::format(), len.into(), |graph, len| {
            let chunk = rest.split_off(..len as usize).unwrap_or_default();
            let buffer = graph.context.upload(label, chunk)?;
            graph.add_buffer(label, Storage::Imported, T::format(), len, Some(&buffer))
        })
    }

    /// Scratch rows, undefined until a node writes them in each encoding. They may share memory with others.
    ///
    /// A count in `len` is taken as it is now. For one that is written later, use [`Rows::with_count`].
    pub fn transient<T: Row>(&mut self, label: &str, len: impl Into<Len>) -> Result<Rows<T>> {
        self.owned(label, Storage::Transient, T::format(), len.into())
    }

    /// [`Self::transient`], with the row type of `like`.
    pub fn transient_like<T>(&mut self, label: &str, like: Rows<T>, len: impl Into<Len>) -> Result<Rows<T>> {
        self.owned(label, Storage::Transient, like.format, len.into())
    }

    /// [`Self::transient`], for a row type that is known only at run time.
    pub fn transient_of(&mut self, label: &str, format: Format, len: impl Into<Len>) -> Result<Rows> {
        self.owned(label, Storage::Transient, format, len.into())
    }

    /// Where an operation writes `len` rows: the start of `given`, or else a new transient.
    pub fn output<T: Row>(
        &mut self,
        label: &str,
        given: Option<Rows<T>>,
        len: impl Into<Len>,
    ) -> Result<Rows<T>> {
        let len = len.into();
        let Some(given) = given else { return self.transient(label, len) };
        self.check_len(label, len)?;
        self.known_rows(given)?;
        self.check_room(&label.into(), given.len, len.capacity)?;
        let len = self.snapshot(len);
        Ok(Rows::new(given.id, len, given.format))
    }

    /// Rows that start as zeros and keep their values between encodings.
    ///
    /// [`Plan::adopt_state`](crate::Plan::adopt_state) carries them into a recompiled graph, by label.
    pub fn persistent<T: Row>(&mut self, label: &str, len: u32) -> Result<Rows<T>> {
        self.owned(label, Storage::Persistent, T::format(), len.into())
    }

    /// Two persistent columns, for a step that reads the last state while it writes the next.
    ///
    /// They trade places when encoded, so submit every encoding, in order.
    ///
    /// ```
    /// # use gpu_core_exec::{Context, Graph};
    /// # let gpu = Context::request_blocking()?;
    /// let mut graph = Graph::<()>::new(&gpu, "ageing");
    /// let ages = graph.ping_pong::<u32>("ages", 2)?;
    /// graph.map("fn map(age: u32) -> u32 { return age + 1; }").bind("age", ages.previous).store_in(ages.next)?;
    ///
    /// let mut plan = graph.compile()?;
    /// (0..3).try_for_each(|_| plan.submit(&()))?;
    /// assert_eq!(plan.read(ages.next)?, [3, 3]);
    /// # Ok::<(), gpu_core_exec::Error>(())
    /// ```
    pub fn ping_pong<T: Row>(&mut self, label: &str, len: u32) -> Result<PingPong<T>> {
        self.scope(label, |graph| {
            let pair = PingPong {
                previous: graph.persistent("previous", len)?,
                next: graph.persistent("next", len)?,
            };
            let [previous, next] = [pair.previous, pair.next].map(|rows| graph.footprints_of(rows, false));
            for (previous, next) in previous.iter().zip(&next) {
                graph.backings[previous.view.buffer.index()].twin = Some(next.view.buffer);
                graph.backings[next.view.buffer.index()].twin = Some(previous.view.buffer);
            }
            Ok(pair)
        })
    }

    /// A kernel's own bookkeeping: zeros at first, and kept between encodings, so that it needs no clearing pass.
    ///
    /// Unlike a persistent buffer it is no result, and goes when its nodes are dropped.
    pub fn workspace<T: Row>(&mut self, label: &str, len: u32) -> Result<Rows<T>> {
        self.owned(label, Storage::Workspace, T::format(), len.into())
    }

    /// Makes `rows` and their count results, which [`Plan::read`](crate::Plan::read) and
    /// [`Plan::buffer`](crate::Plan::buffer) reach through the returned handle.
    ///
    /// Lazy rows are stored. A transient gets a buffer of its own, and keeps its producers in the graph.
    pub fn export<T>(&mut self, rows: Rows<T>) -> Result<Rows<T>> {
        self.transaction(|graph| {
            let mut rows = graph.store(rows)?;
            if let Some(count) = rows.len.count() {
                rows = rows.with_count(graph.export_count(count)?);
            }
            for footprint in graph.footprints_of(rows, false) {
                let resource = graph.core.resource(footprint.view.buffer)?;
                if resource.storage == Storage::Workspace {
                    return Err(
                        graph.invalid(&resource.label, "is a workspace; use `persistent` for a result")
                    );
                }
                graph.core.export(footprint.view.buffer)?;
            }
            Ok(rows)
        })
    }

    /// Other rows in the memory of `base`, which must be stored in one piece. Offsets count from its first byte.
    pub fn view<T: Row, U>(&mut self, base: Rows<U>, layout: Layout) -> Result<Rows<T>> {
        let label = self.known_rows(base)?.label.clone();
        self.check_format(&label, T::format())?;
        self.check_rows(&label, layout.len.into())?;
        let whole =
            self.chunks(base.id).filter(|chunks| chunks.views().len() == 1 && self.is_writable(base.id));
        let Some(whole) =
            whole.and_then(|chunks| chunks.views().next()).map(|view| view.slice(0..base.capacity()))
        else {
            return Err(self.invalid(&label, "is lazy or chunked, and so has no one buffer to view"));
        };
        let view = View {
            format: T::format(),
            len: layout.len,
            offset_bytes: whole.offset_bytes.saturating_add(layout.offset_bytes),
            stride_bytes: layout.stride_bytes.unwrap_or(T::format().size_bytes),
            ..whole
        };
        self.core.check_view(view)?;
        let (needed, limit) =
            (view.extent().end - whole.offset_bytes, whole.extent().end - whole.offset_bytes);
        self.check_limit(
            &label,
            needed,
            limit,
            "bytes",
            "keep the view within the rows that it is taken from",
        )?;
        Ok(self.push_view(label, view))
    }

    /// Whether `buffer` can be used so, as far as is known before an encoding binds it.
    pub(crate) fn allows(&self, buffer: ResourceId, usage: Usage) -> bool {
        match &self.backings[buffer.index()].default {
            Some(Physical::Buffer(default)) => {
                default.usage().contains(crate::plan::buffer_usages(usage.into()))
            }
            _ => true,
        }
    }

    pub(super) fn check_rows(&self, label: &str, len: u64) -> Result<u32> {
        self.check_limit(label, len, crate::MAX_ROWS.into(), "rows", "split the work").map(|()| len as u32)
    }

    fn rows_of<T>(&mut self, view: View) -> Rows<T> {
        self.push_view(self.core.resources()[view.buffer.index()].label.clone(), view)
    }

    fn owned<T>(&mut self, label: &str, storage: Storage, format: Format, len: Len) -> Result<Rows<T>> {
        self.chunked(label, format, len, |graph, len| graph.add_buffer(label, storage, format, len, None))
    }

    /// Rows in as few buffers as the device allows, each made by `add`.
    fn chunked<T>(
        &mut self,
        label: &str,
        format: Format,
        len: Len,
        mut add: impl FnMut(&mut Self, u32) -> Result<View>,
    ) -> Result<Rows<T>> {
        self.check_format(label, format)?;
        self.check_len(label, len)?;
        self.transaction(|graph| {
            let fitting = graph.capabilities().limits.max_buffer_size / u64::from(format.size_bytes);
            let most = whole_quads(fitting.clamp(1, u32::MAX.into()) as u32);
            let starts = (0..len.capacity.max(1)).step_by(most as usize);
            let views =
                starts.map(|start| add(graph, most.min(len.capacity - start))).collect::<Result<Vec<_>>>()?;
            let label: Label = graph.core.resources()[views[0].buffer.index()].label.clone();
            let len = graph.snapshot(len);
            Ok(graph.push_rows(label, format, len, Source::Stored(Chunks::new(views).unwrap_or_default())))
        })
    }

    pub(crate) fn add_buffer(
        &mut self,
        label: &str,
        storage: Storage,
        format: Format,
        len: u32,
        default: Option<&wgpu::Buffer>,
    ) -> Result<View> {
        self.check_format(label, format)?;
        self.check_rows(label, len.into())?;
        let label = self.unique_label(label);
        let buffer = self.core.add_buffer(label, storage, u64::from(len) * u64::from(format.size_bytes))?;
        self.backings.push(Backing {
            default: default.cloned().map(Physical::Buffer),
            format: Some(format),
            ..Backing::default()
        });
        Ok(self.core.view(buffer, format, len)?)
    }
}
