// One RGB quad of an NV12 image: BT.601 with video range, in OpenCV's 20-bit fixed point.
//
// CPU twin: reference::nv12
{% import "lib/pixels.wgsl" as pixels %}
{{ window("source", 1) }}
{{ pixels.splitter("split", "u8", 1, "i32") }}
{{ pixels.joiner("join", "u8", 3) }}

fn level(fixed: vec4i) -> vec4u {
    return vec4u(max(fixed >> vec4(20u), vec4(0)));
}

fn map(row: u32, line_quads: u32, height: u32) -> vec3u {
    let line = row / line_quads;
    let y = line % height;
    let top = line / height * (height / 2u * 3u) * line_quads + row % line_quads;
    let luma = max(split(load_source(top + y * line_quads))[0] - 16, vec4(0)) * 1220542 + (1 << 19u);
    let chroma = split(load_source(top + (height + y / 2u) * line_quads))[0] - 128;
    let u = chroma.xxzz;
    let v = chroma.yyww;
    return join(array(level(luma + 1673527 * v), level(luma - 852492 * v - 409993 * u), level(luma + 2116026 * u)));
}
