// Boxes as ordered integers with their maxima complemented, so that a union is an exact minimum.
//
// Needs:    `bvh/segments.wgsl`.
struct Bounds { first: vec4u, second: vec2u }

// From `f32::MAX` down to its negative.
const EMPTY = Bounds(vec4u(0xFF7FFFFFu), vec2u(0xFF7FFFFFu));

// A binary heap over the tiles' bounds, whose lowest level starts at `pyramid_width`. After that
// level, for each slot whose node leaves its tile, the bounds of the part inside.
{{ table("unions", "Bounds") }}
{{ param("pyramid_width", "u32") }}

fn unite(a: Bounds, b: Bounds) -> Bounds {
    return Bounds(min(a.first, b.first), min(a.second, b.second));
}

// A binary heap over one tile, down to runs of four threads from QUADS on; then each thread's bounds.
// Leaving out the pairs lets six workgroups share 64 KiB, where four would.
const QUADS = TILE / 4u;
const SINGLES = 2u * QUADS;

var<workgroup> wg_first: array<vec4u, SINGLES + TILE>;
var<workgroup> wg_second: array<vec2u, SINGLES + TILE>;

fn load_heap(index: u32) -> Bounds {
    return Bounds(wg_first[index], wg_second[index]);
}

fn store_heap(index: u32, bounds: Bounds) {
    wg_first[index] = bounds.first;
    wg_second[index] = bounds.second;
}

fn unite_two(first: u32) -> Bounds {
    return unite(load_heap(first), load_heap(first + 1u));
}

fn unite_four(first: u32) -> Bounds {
    return unite(unite_two(first), unite_two(first + 2u));
}

// It begins with no barrier, and ends with one.
fn build_heap(thread: u32, own: Bounds) {
    store_heap(SINGLES + thread, own);
    workgroupBarrier(); // every thread's bounds are stored
    if thread < QUADS { store_heap(QUADS + thread, unite_four(SINGLES + 4u * thread)); }
    {% for width in [32, 8, 2] %}
    workgroupBarrier(); // the level below is complete
    if thread < {{ width }}u {
        store_heap({{ width }}u + thread, unite_two(2u * ({{ width }}u + thread)));
    } else if thread < {{ width + width // 2 }}u {
        store_heap(thread - {{ width // 2 }}u, unite_four(4u * (thread - {{ width // 2 }}u)));
    }
    {% endfor %}
    workgroupBarrier(); // the heap is complete
}

{% for heap in ["heap", "unions"] %}
// The union of the lowest level's entries from `first` up to `end`.
fn unite_{{ heap }}(first: u32, end: u32) -> Bounds {
    var bounds = EMPTY;
    for (var range = vec2u(first, end); range.x < range.y; range = (range + vec2u(1u, 0u)) / 2u) {
        // An entry whose sibling is in the range too does no harm, so neither load needs a branch.
        bounds = unite(bounds, unite(load_{{ heap }}(range.x), load_{{ heap }}(range.y - 1u)));
    }
    return bounds;
}
{% endfor %}

// The union of the bounds of threads `first` to `last`, both included.
fn unite_threads(first: u32, last: u32) -> Bounds {
    var bounds = unite(load_heap(SINGLES + first), load_heap(SINGLES + last));
    {% for k in [1, 2] %}
    if last - first >= {{ 2 * k }}u {
        bounds = unite(bounds, unite(load_heap(SINGLES + first + {{ k }}u), load_heap(SINGLES + last - {{ k }}u)));
    }
    {% endfor %}
    return unite(bounds, unite_heap(QUADS + (first + 3u) / 4u, QUADS + (last + 1u) / 4u));
}
