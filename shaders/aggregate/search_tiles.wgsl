// Lower or upper bounds in all the values, a tile of queries at a time.
//
// Needs:    `errors` initialised, and `aggregate/search_marks.wgsl` run with a tile's spacing.
// Method:   ascending queries lie between their tile's two marks. If the values there are few, they
//           are searched in workgroup memory, and a thread's later queries look near its last answer.
// CPU twin: reference::search
{% include "aggregate/search_bound.wgsl" %}
{% set TILE = 1024 %}
{% set STAGED = 2 * TILE %}
{{ table("marks", "vec2u") }}
{{ rows("positions", "u32") }}
{{ atomics("errors") }}
{{ tile(TILE) }}
{{ uninitialized_workgroup_memory() }}

const HIGHEST_KEY = 0xFFFFFFFFu;
var<workgroup> wg_keys: array<u32, {{ STAGED }}>;

// The first staged key that is not below `key`, if there is one among the `reach` from `first`.
{% for name, reach in [["staged_bound", STAGED], ["near_bound", 8]] %}
fn {{ name }}(first: u32, key: u32) -> u32 {
    var at = first;
    {% for level in range(12, -1, -1) if 2 ** level < reach %}
    if wg_keys[(at + {{ 2 ** level - 1 }}u) % {{ STAGED }}u] < key { at += {{ 2 ** level }}u; }
    {% endfor %}
    return at;
}
{% endfor %}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let first = first_row() + tile * {{ TILE }}u;
        let row = first + 4u * thread;
        {% for k in range(4) %}let bits{{ k }} = load_queries(min(row + {{ k }}u, end_row() - 1u)); {% endfor %}
        let low = load_marks(first / {{ TILE }}u);
        let high = load_marks((min(first + {{ TILE }}u, end_row()) + {{ TILE - 1 }}u) / {{ TILE }}u);
        let start = low.y & ~3u;
        let is_staged = high.y - start < {{ STAGED - 8 }}u && high.y <= (len_values() & ~3u);
        if is_staged {
            {% for k in range(2) %}
            let place{{ k }} = 4u * thread + {{ 1024 * k }}u;
            let values{{ k }} = load4_values(min(start + place{{ k }}, (high.y - 1u) & ~3u));
            {% endfor %}
            {% for k in range(2) %}{% for j in range(4) %}
            wg_keys[place{{ k }} + {{ j }}u] = select(HIGHEST_KEY, key_of(values{{ k }}[{{ j }}]), start + place{{ k }} < high.y);
            {% endfor %}{% endfor %}
        }
        var previous = 0u;
        if row < end_row() && (false{% for k in range(4) %} | is_finite(bits{{ k }}){% endfor %}) { previous = key_before(0u, row); }
        workgroupBarrier(); // the keys are staged

        var faults = 0u;
        var near = 0u;
        var near_key = 0u;
        {% for k in range(4) %}
        var found{{ k }} = 0xFFFFFFFFu;
        if is_finite(bits{{ k }}) {
            let key = key_of(bits{{ k }});
            if key < previous { faults |= DESCENDING_QUERY; }
            previous = key;
            let is_between = (low.x <= key) & (key <= high.x);
            if is_staged & is_between & (key != HIGHEST_KEY) {
                let sought = key + is_upper();
                {% if k == 0 %}
                near = staged_bound(0u, sought);
                {% else %}
                near = near_bound(near, sought);
                if (key < near_key) | (wg_keys[near % {{ STAGED }}u] < sought) { near = staged_bound(0u, sought); }
                {% endif %}
                near_key = key;
                found{{ k }} = start + near;
            } else {
                found{{ k }} = bound(select(0u, low.y, is_between), select(len_values(), high.y, is_between), key);
            }
        } else {
            faults |= NON_FINITE_QUERY;
        }
        {% endfor %}
        store4_positions(row, array<u32, 4>(found0, found1, found2, found3));
        if row < end_row() && faults != 0u {
            // Only the start of a run of non-finite queries reports it, or all would queue for one word.
            if row > 0u && !is_finite(load_queries(row - 1u)) { faults &= ~NON_FINITE_QUERY; }
            if faults != 0u && (faults & ~load_errors(0u)) != 0u { atomic_or_errors(0u, faults); }
        }
        workgroupBarrier(); // the keys have been read
    }
}
