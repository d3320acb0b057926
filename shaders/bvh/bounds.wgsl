// Boxes as ordered integers with their maxima complemented, so that a union is an exact minimum.
const TILE = 256u;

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

// A binary heap over one tile, with the threads' bounds from TILE on.
var<workgroup> wg_first: array<vec4u, 2u * TILE>;
var<workgroup> wg_second: array<vec2u, 2u * TILE>;

fn load_heap(index: u32) -> Bounds {
    return Bounds(wg_first[index], wg_second[index]);
}

fn store_heap(index: u32, bounds: Bounds) {
    wg_first[index] = bounds.first;
    wg_second[index] = bounds.second;
}

// It begins with no barrier, and ends with one.
fn build_heap(thread: u32, own: Bounds) {
    store_heap(TILE + thread, own);
    {% for width in [128, 32, 8, 2] %}
    workgroupBarrier(); // the level below is complete
    if thread < {{ width }}u {
        let index = {{ width }}u + thread;
        store_heap(index, unite(load_heap(2u * index), load_heap(2u * index + 1u)));
    } else if thread < {{ width + width // 2 }}u {
        let index = thread - {{ width // 2 }}u;
        let left = unite(load_heap(4u * index), load_heap(4u * index + 1u));
        store_heap(index, unite(left, unite(load_heap(4u * index + 2u), load_heap(4u * index + 3u))));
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
