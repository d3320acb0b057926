// The jobs of a list of sources, and the chunks that they are routed to.
//
// CPU twin: reference::route
{% from "lib/bisect.wgsl" import bisect %}
{{ table("sources", "u32") }}
{{ table("words", "u32") }}
{{ table("chunk_ends", "u32") }}
{{ param("routes", "u32") }}
{{ bisect("chunks_ended", "load_chunk_ends(at) <= key") }}

fn job(row: u32) -> u32 {
    return load_sources(row / routes()) * routes() + row % routes();
}

fn chunk(row: u32, stride: u32, first_word: u32) -> u32 {
    let source = load_sources(row / routes());
    let needed = first_word + routes();
    if len_words() < needed || source > (len_words() - needed) / stride { return 0xFFFFFFFFu; }
    return chunks_ended(0u, len_chunk_ends(), load_words(source * stride + first_word + row % routes()));
}

fn parts(total: u32, each: u32) -> u32 {
    return total / each + u32(total % each != 0u);
}

fn dispatch(count: u32, workgroup_size: u32, most: u32) -> vec3u {
    let groups = parts(count, workgroup_size);
    let height = max(parts(groups, most), 1u);
    return vec3u(parts(groups, height), height, 1u);
}
