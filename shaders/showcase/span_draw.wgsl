// Draws the listed spans, at least a pixel wide. Highlighted ones are in front, and then the earlier ones.
{% include "showcase/span.wgsl" %}
{% include "showcase/picked.wgsl" %}
{{ table("visible", "u32") }}
{{ table("spans", "Span") }}
{{ table("tops", "u32") }}
{{ table("highlights", "u32") }}
{{ param("lines", "u32") }}
{{ param("window", "vec2f") }}
{{ param("size", "vec2u") }}

@vertex
fn place(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Corner {
    let row = load_visible(instance);
    let span = load_spans(row);
    let pixels = vec2f(size());
    let ends = saturate((vec2f(span.start, span.end) - window().x) / (window().y - window().x)) * pixels.x;
    let line = f32(load_tops(span.thread) + span.depth);
    let low = vec2f(ends.x, line * pixels.y / f32(lines()));
    let high = max(vec2f(ends.y, (line + 0.9) * pixels.y / f32(lines())), low + 1.0);
    let corner = select(low, high, ((vec2u(0x32u, 0x2Cu) >> vec2u(vertex)) & vec2u(1u)) == vec2u(1u));
    let is_lit = load_highlights(row) != 0u;
    let shade = unpack4x8unorm(span.id * 0x9E3779B1u).wzy;
    let color = select(vec3f(0.2, 0.3, 0.45) + vec3f(0.15, 0.3, 0.3) * shade, vec3f(1.0, 0.75, 0.1), is_lit);
    let clip = (2.0 * corner / pixels - 1.0) * vec2f(1.0, -1.0);
    return Corner(vec4f(clip, select(0.5, 0.25, is_lit), 1.0), color, vec2i(vec2u(span.id, span.thread)));
}
