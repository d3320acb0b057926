// Lower or upper bounds in segments. A thread takes TASK_QUERIES queries in a row, and gallops on from each answer.
//
// Needs:    `errors` initialised. `tasks` holds (segment, task within it).
// CPU twin: reference::search
{% include "aggregate/search_bound.wgsl" %}
{% include "aggregate/search_segment.wgsl" %}
{{ table("positions", "u32") }}
{{ atomics("errors") }}
{{ rows("tasks", "vec2u") }}
{{ table("segments", "Segment") }}
{{ param("lost_tasks", "u32") }}

fn gallop(first: u32, end: u32, key: u32) -> u32 {
    var low = first;
    var step = 1u;
    while step <= end - low && is_before(low + step - 1u, key) {
        low += step;
        step = min(step, 0x20000000u) * 4u;
    }
    return bound(low, low + min(step - 1u, end - low), key);
}

// Returns the error bits.
fn search(segment: Segment, task: u32) -> u32 {
    var faults = fault_of(segment);
    if faults != 0u { return faults; }
    let first = segment.first_query + task * TASK_QUERIES;
    let end = min(first + TASK_QUERIES, segment.first_query + segment.queries);
    let end_value = segment.first_value + segment.values;
    var opening = 0u;
    var previous = 0u;
    var found = 0u;
    var has_found = false;
    for (var at = first; at < end; at++) {
        let bits = load_queries(at);
        if !is_finite(bits) {
            faults |= NON_FINITE_QUERY;
            store_positions(at, 0xFFFFFFFFu);
            continue;
        }
        let key = key_of(bits);
        if !has_found { opening = key; }
        if key < previous { faults |= DESCENDING_QUERY; }
        // Once the queries have gone back, they are unlikely to be close together.
        if has_found && (faults & DESCENDING_QUERY) == 0u {
            found = gallop(found, end_value, key);
        } else {
            found = bound(segment.first_value, end_value, key);
        }
        store_positions(at, found);
        previous = key;
        has_found = true;
    }
    if has_found && opening < key_before(segment.first_query, first) { faults |= DESCENDING_QUERY; }
    return faults;
}

fn each_row(row: u32) {
    let task = load_tasks(row);
    let faults = search(load_segments(task.x), task.y) | (lost_tasks() * BAD_QUERY_RANGE);
    if faults != 0u && (faults & ~load_errors(0u)) != 0u { atomic_or_errors(0u, faults); }
}

{% include "lib/each_row.wgsl" %}
