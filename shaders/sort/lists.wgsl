{#
The sort's work lists, which kernels fill with atomics.

Jobs:     a count, a spare word, and (start, size) for each. The size's top bit says that the rows are in scratch.
Segments: the numbers of segments and of chunks, the rows in a chunk, and a spare word; (start, size, shift, first chunk) for
          each segment; and from `map_start()` on, the segment of each chunk. A chunk is one workgroup's part.
#}
{% macro job_writer(name) %}
{{ atomics(name, scratch=true) }}

fn push_{{ name }}(start: u32, size: u32) {
    let at = 2u + 2u * atomic_add_{{ name }}(0u, 1u);
    store_{{ name }}(at, start);
    store_{{ name }}(at + 1u, size);
}
{% endmacro %}

{# The first level sizes the chunks by the count of the keys, and the lists pass that on. #}
{% macro chunks(is_first) %}
{{ param("map_start", "u32") }}
{{ param("tile_rows", "u32") }}
{{ param("chunk_goal", "u32") }}

// Long chunks mean fewer counts to scan, and short ones keep a small input parallel.
fn chunk_rows() -> u32 {
    return {{ "tile_rows() * clamp(len_keys() / (tile_rows() * chunk_goal()), 1u, 8u)" if is_first else "max(load_segments(2u), tile_rows())" }};
}

fn chunks_in(size: u32) -> u32 {
    return (size + chunk_rows() - 1u) / chunk_rows();
}
{% endmacro %}

{% macro segment_writer() %}
{{ atomics("next", scratch=true) }}

fn push_segment(start: u32, size: u32, shift: u32) {
    let segment = atomic_add_next(0u, 1u);
    let first_chunk = atomic_add_next(1u, chunks_in(size));
    if segment == 0u { store_next(2u, chunk_rows()); }
    // Only overlapping segments can overfill the list.
    if 8u + 4u * segment > map_start() || first_chunk > len_next() { return; }
    store_next(4u + 4u * segment, start);
    store_next(5u + 4u * segment, size);
    store_next(6u + 4u * segment, shift);
    store_next(7u + 4u * segment, first_chunk);
    for (var chunk = first_chunk; chunk < first_chunk + chunks_in(size); chunk++) {
        store_next(map_start() + chunk, segment);
    }
}
{% endmacro %}

{# With `is_whole` there is no list, and the one segment is all the keys. #}
{% macro segment_reader(is_whole) %}
{{ chunks(is_whole) }}
// In place of a segment's shift, when its keys are known to be equal.
const ALL_EQUAL = 64u;

struct Chunk {
    segment_start: u32,
    shift: u32,
    // The segment's chunks, and this one's rows.
    siblings: vec2u,
    rows: vec2u,
}

{% if is_whole %}
{{ param("first_shift", "u32") }}
fn chunk_count() -> u32 { return chunks_in(len_keys()); }
fn segment_of(chunk: u32) -> vec4u { return vec4u(0u, len_keys(), first_shift(), 0u); }
{% else %}
{{ table("segments", "u32") }}
fn chunk_count() -> u32 { return min(load_segments(1u), len_segments() - map_start()); }

fn segment_of(chunk: u32) -> vec4u {
    let at = 4u + 4u * load_segments(map_start() + chunk);
    return vec4u(load_segments(at), load_segments(at + 1u), load_segments(at + 2u), load_segments(at + 3u));
}
{% endif %}

// This chunk, joined with those after it in its segment, up to `most` in all.
fn chunks_at(chunk: u32, most: u32) -> Chunk {
    let segment = segment_of(chunk);
    // An overfilled list has undefined entries, which must not lead outside the keys or to a long loop.
    let size = min(segment.y, len_keys() - min(segment.x, len_keys()));
    let skipped = min((chunk - segment.w) * chunk_rows(), size);
    let siblings = min(vec2u(segment.w, segment.w + chunks_in(size)), vec2u(chunk_count()));
    return Chunk(segment.x, segment.z, siblings, segment.x + vec2u(skipped, skipped + min(min(most, chunks_in(size)) * chunk_rows(), size - skipped)));
}
{% endmacro %}
