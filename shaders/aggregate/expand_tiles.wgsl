// Stores the entries of `aggregate/expand.wgsl`, whose marks never leave the workgroup.
{% include "aggregate/expand.wgsl" %}
{% set THREADS = option("THREADS", [256]) %}
{{ rows("entries", "vec2u") }}
{{ tile(32 * THREADS) }}
{{ uninitialized_workgroup_memory() }}

var<workgroup> wg_marks: array<vec4u, {{ THREADS }}>;

fn any_entry(first: u32, place: u32) -> vec2u {
    let mark = wg_marks[place / 32u];
    if !has_overflowed(mark) { return entry_after(mark, place % 32u); }
    let next = place / 32u + 1u;
    let end = select(len_offsets(), wg_marks[next % {{ THREADS }}u].x + 1u, next < {{ THREADS }}u);
    return entry_among(mark.x + 1u, end, first + place);
}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let first = first_row() + tile * {{ 32 * THREADS }}u;
        let rows = min(end_row() - first, {{ 32 * THREADS }}u);
        wg_marks[thread] = mark_from(first + min(32u * thread, rows));
        workgroupBarrier(); // the marks are stored
        for (var step = thread; step < rows; step += {{ 4 * THREADS }}u) {
            {% for k in range(4) %}let mark{{ k }} = wg_marks[(step / 32u + {{ k * THREADS // 32 }}u) % {{ THREADS }}u]; {% endfor %}
            if has_overflowed(mark0 | mark1 | mark2 | mark3) | (step + {{ 3 * THREADS }}u >= rows) {
                for (var place = step; place < min(step + {{ 4 * THREADS }}u, rows); place += {{ THREADS }}u) {
                    store_entries(first + place, any_entry(first, place));
                }
            } else {
                {% for k in range(4) %}store_entries(first + step + {{ k * THREADS }}u, entry_after(mark{{ k }}, thread % 32u)); {% endfor %}
            }
        }
        workgroupBarrier(); // the marks have been read
    }
}
