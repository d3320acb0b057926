// For each 32 children, as bits: which have an expanded parent, and which are their parent's first.
//
// Method:   a search finds the parents of a tile. An expanded one flips the bits where its children start
//           and end, and a child's own bit is the parity of the flips up to it.
// CPU twin: reference::heights
{% import "lib/thread.wgsl" as threads %}
{% from "lib/bisect.wgsl" import bisect %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set WORDS = option("WORDS", [1, 4]) %}
{{ table("parents", "u32") }}
{{ table("offsets", "u32") }}
{{ rows("bits", "vec2u") }}
{{ tile(256 * WORDS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{{ bisect("parents_begun", "load_offsets(at) <= key") }}
{{ workgroup_scan("scan_threads", 256) }}

const OWN_CHILDREN = {{ 32 * WORDS }}u;
const TILE_CHILDREN = 256u * OWN_CHILDREN;

// The last word takes the flips at the tile's end.
var<workgroup> wg_flips: array<atomic<u32>, {{ 256 * WORDS + 1 }}>;
var<workgroup> wg_firsts: array<atomic<u32>, {{ 256 * WORDS }}>;

// The parents that have begun by each of two children. All threads search together, since each step waits for memory.
fn begun_by(children: vec2u) -> vec2u {
    var begun = vec2u();
    for (var step = 1u << (firstLeadingBit(len_parents() | 1u) & ~7u); step > 0u; step >>= 8u) {
        let further = (thread + 1u) * step - 1u;
        {% for k in range(2) %}let first{{ k }} = load_offsets(begun[{{ k }}] + further); {% endfor %}
        let held = select(vec2u(), vec2u(1u, 0x10000u), (vec2u(first0, first1) <= children) & (vec2u(further) < len_parents() - begun));
        let both = scan_threads_total(held.x | held.y);
        begun += step * vec2u(both & 0xFFFFu, both >> 16u);
    }
    return begun;
}

// A parent's first child, its end, and its state.
fn family_of(parent: u32) -> vec3u {
    return vec3u(load_offsets(parent), load_offsets(parent + 1u) * u32(parent < len_parents()), load_parents(parent));
}

// Enters the part of a family that is `within` some children of the tile that starts at `base`.
fn enter(family: vec3u, within: vec2u, base: u32) {
    let own = clamp(family.xy, within.xx, within.yy) - base;
    if own.x >= own.y { return; }
    if family.x >= within.x { atomicOr(&wg_firsts[own.x / 32u], 1u << (own.x % 32u)); }
    if family.z != 0u {
        {% for k in range(2) %}atomicXor(&wg_flips[own[{{ k }}] / 32u], 1u << (own[{{ k }}] % 32u)); {% endfor %}
    }
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(256) }}
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let first = first_row() + tile * {{ 256 * WORDS }}u;
        let base = 32u * first;
        {% for k in range(WORDS) %}
        atomicStore(&wg_flips[thread + {{ 256 * k }}u], 0u);
        atomicStore(&wg_firsts[thread + {{ 256 * k }}u], 0u);
        {% endfor %}
        let begun = begun_by(base + vec2u(0u, TILE_CHILDREN));
        let first_parent = max(begun[0], 1u) - 1u;
        if begun[1] - first_parent <= 4u * TILE_CHILDREN {
            // The parents past the tile's have no child in it.
            for (var parent = first_parent + thread; parent < begun[1]; parent += 1024u) {
                {% for k in range(4) %}let family{{ k }} = family_of(min(parent + {{ 256 * k }}u, begun[1])); {% endfor %}
                {% for k in range(4) %}enter(family{{ k }}, base + vec2u(0u, TILE_CHILDREN), base); {% endfor %}
            }
        } else {
            // Most parents are childless, so the children search.
            let own = base + (thread + vec2u(0u, 1u)) * OWN_CHILDREN;
            for (var child = own.x; child < own.y; ) {
                let family = family_of(parents_begun(first_parent, begun[1], child) - 1u);
                enter(family, vec2u(child, own.y), base);
                child = max(family.y, child + 1u);
            }
        }
        workgroupBarrier(); // all families are entered
        {% for k in range(WORDS) %}
        var open{{ k }} = atomicLoad(&wg_flips[thread * {{ WORDS }}u + {{ k }}u]);
        let firsts{{ k }} = atomicLoad(&wg_firsts[thread * {{ WORDS }}u + {{ k }}u]);
        {% for step in [1, 2, 4, 8, 16] %}open{{ k }} ^= open{{ k }} << {{ step }}u; {% endfor %}
        {% if k > 0 %}open{{ k }} ^= 0u - (open{{ k - 1 }} >> 31u);{% endif %}
        {% endfor %}
        let flipped = 0u - (scan_threads(open{{ WORDS - 1 }} >> 31u).before & 1u);
        {% if WORDS == 4 %}
        store4_bits(first + 4u * thread, array({% for k in range(4) %}vec2u(open{{ k }} ^ flipped, firsts{{ k }}), {% endfor %}));
        {% else %}
        if first + thread < end_row() { store_bits(first + thread, vec2u(open0 ^ flipped, firsts0)); }
        {% endif %}
    }
}
