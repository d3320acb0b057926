//! One frame of the viewer: layout, visibility, highlighting, drawing and picking.

use std::mem::offset_of;

use anyhow::Result;
use gpu_primitives_scene::*;

use super::trace::{Span, Trace};

/// The picture's width and height.
pub const SIZE: [u32; 2] = [1280, 720];

/// The furthest that highlighting follows dependencies.
pub const MAX_HOPS: u32 = 16;

/// What each frame is given.
#[derive(Clone, Copy)]
pub struct View {
    pub window: [f32; 2],
    /// A span's id, or [`INVALID`].
    pub selected: u32,
    pub hops: u32,
    pub cursor: [u32; 2],
}

/// What each frame leaves.
pub struct Frame {
    /// The ids of the spans that are drawn.
    pub visible: Rows<u32>,
    /// The ids of those that are, or hide, a dependency or a dependant of the selected one.
    pub highlighted: Rows<u32>,
    /// A span's id and its thread.
    pub under_cursor: Rows<Pick>,
    pub picture: Texture,
}

/// Groups `edges` by one of their ends.
fn adjacency(graph: &mut Builder, nodes: usize, edges: &[[u32; 2]], end: usize) -> Result<Adjacency> {
    let mut edges = edges.to_vec();
    edges.sort_by_key(|edge| edge[end]);
    let offsets: Vec<_> =
        (0..=nodes as u32).map(|node| edges.partition_point(|edge| edge[end] < node) as u32).collect();
    let neighbours: Vec<_> = edges.iter().map(|edge| edge[1 - end]).collect();
    Ok(Adjacency::new(graph.upload("offsets", &offsets)?, graph.upload("neighbours", &neighbours)?))
}

fn test<'a>(graph: &'a mut Builder, entry: &'a str, spans: Rows<Span>) -> Map<'a, u32> {
    graph.map(Shader::bundled("showcase/span_tests.wgsl")).label(entry).entry(entry).bind("span", spans)
}

/// `processes` and `threads` hold a flag for each, true if it is expanded.
pub fn declare(
    graph: &mut Graph<View>,
    trace: &Trace,
    processes: Rows<u32>,
    threads: Rows<u32>,
) -> Result<Frame> {
    let (window, hops) =
        (graph.uniform("window", |view| view.window), graph.uniform("hops", |view| view.hops));
    let selected = graph.uniform("selected", |view| view.selected);
    let spans = graph.upload("spans", &trace.spans)?;
    let (ids, parents) =
        (graph.field(spans, offset_of!(Span, id))?, graph.field(spans, offset_of!(Span, parent))?);

    let deepest = trace.spans.iter().map(|span| span.depth).max().unwrap_or(0);
    let layout =
        HierarchyLayout::with_offsets(processes, threads, graph.upload("threads", &trace.thread_offsets)?);
    let layout =
        graph.add(layout.heights(RowHeights { expanded_child: deepest + 1, ..Default::default() }))?;
    let in_window = test(graph, "in_window", spans).bind("window", window).lazy()?;
    let has_room = test(graph, "has_room", spans).bind("heights", layout.heights).lazy()?;
    let visible = graph
        .add(VisibilityWorkflow::new(in_window, &[MaskRole::TimeRange]).and(has_room, &[MaskRole::Lod]))?;

    let is_selected = test(graph, "is_selected", spans).bind("selected", selected).lazy()?;
    let starts = graph.add(Compaction::indices(is_selected).capacity(1))?.rows;
    let [along, against] = [0, 1].map(|end| adjacency(graph, trace.spans.len(), &trace.dependencies, end));
    let related = GraphTraversal::new(along?, starts).direction(Direction::Both(against?));
    let related = graph.add(related.max_depth(MAX_HOPS).depth(hops))?.mask;
    let stand_ins = graph.add(AncestorProjection::new(parents, visible.mask).max_depth(deepest))?;
    let highlights = graph.add(Histogram::indices(stand_ins, spans.capacity()).mask(related))?;

    let (target, size) = (graph.add(IndexPickingTarget::new(SIZE[0], SIZE[1]))?, graph.literal(SIZE));
    let background = wgpu::Color { r: 0.06, g: 0.06, b: 0.08, a: 1.0 };
    (target.attach(graph.render(Shader::bundled("showcase/span_draw.wgsl")), background))
        .bind("visible", visible.ids.rows)
        .bind("spans", spans)
        .bind("tops", layout.offsets)
        .bind("lines", layout.total)
        .bind("highlights", highlights)
        .bind("window", window)
        .bind("size", size)
        .draw(6, visible.ids.rows)?;
    let (x, y) = (graph.uniform("x", |view| view.cursor[0]), graph.uniform("y", |view| view.cursor[1]));
    let under_cursor = graph.add(PixelPick::new(target, x, y))?;
    let (visible, highlighted) =
        (graph.add(Gather::new(ids, visible.ids.rows))?, graph.add(Compaction::new(ids, highlights))?);
    Ok(Frame {
        visible: graph.export(visible)?,
        highlighted: graph.export(highlighted.rows)?,
        under_cursor: graph.export(under_cursor.row())?,
        picture: graph.export_texture(target.color)?,
    })
}
