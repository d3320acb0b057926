// The masks of a trace viewer.
{% include "showcase/span.wgsl" %}
{{ table("heights", "u32") }}

fn in_window(span: Span, window: vec2f) -> bool {
    return span.start <= window.y && span.end >= window.x;
}

fn has_room(span: Span) -> bool {
    return span.depth < load_heights(span.thread);
}

fn is_selected(span: Span, selected: u32) -> bool {
    return span.id == selected;
}
