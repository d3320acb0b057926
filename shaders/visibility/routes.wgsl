// The jobs of a list of sources, and the chunks that they are routed to.
//
// CPU twin: reference::route
{% from "lib/bisect.wgsl" import bisect %}
{{ table("sources", "u32") }}
{{ table("words", "u32") }}
{{ table("chunk_ends", "u32") }}
{{ bisect("chunks_ended", "load_chunk_ends(at) <= key") }}

// A constant, since dividing by a variable is slow.
const ROUTES = {{ option("ROUTES", [3]) }}u;

fn job(row: u32) -> u32 {
    return load_sources(row / ROUTES) * ROUTES + row % ROUTES;
}

// It is past every chunk for a source with no record.
fn route(row: u32, stride: u32, first_word: u32) -> u32 {
    let source = load_sources(row / ROUTES);
    let needed = first_word + ROUTES;
    let records = select(0u, (len_words() - needed) / stride + 1u, len_words() >= needed);
    return load_words(source * stride + first_word + row % ROUTES) | select(0xFFFFFFFFu, 0u, source < records);
}

fn chunk(route: u32) -> u32 {
    return chunks_ended(0u, len_chunk_ends(), route);
}

fn parts(total: u32, each: u32) -> u32 {
    return total / each + u32(total % each != 0u);
}

fn dispatch(count: u32, workgroup_size: u32, most: u32) -> vec3u {
    let groups = parts(count, workgroup_size);
    let height = max(parts(groups, most), 1u);
    return vec3u(parts(groups, height), height, 1u);
}
