// Lower or upper bounds. A thread takes TASK_QUERIES queries in a row, and gallops on from each answer.
//
// Needs:    `errors` initialised. With SEGMENTED, `tasks` holds (segment, task within it).
// CPU twin: reference::search
{% from "lib/bisect.wgsl" import bisect %}
{% include "aggregate/key.wgsl" %}
{% include "aggregate/search_segment.wgsl" %}
{% set SEGMENTED = option("SEGMENTED", [false, true]) %}
{{ table("values", 1) }}
{{ table("queries", 1) }}
{{ table("positions", "u32") }}
{{ atomics("errors") }}
{{ param("is_upper", "u32") }}
{% if SEGMENTED %}
{{ rows("tasks", "vec2u") }}
{{ table("segments", "Segment") }}
{{ param("lost_tasks", "u32") }}
{% endif %}

const DESCENDING_QUERY = 4u;
const NON_FINITE_QUERY = 8u;

fn is_before(at: u32, key: u32) -> bool {
    let own = key_of(load_values(at));
    return (own < key) | ((own == key) & (is_upper() != 0u));
}

{{ bisect("bound", "is_before(at, key)") }}

fn gallop(first: u32, end: u32, key: u32) -> u32 {
    var low = first;
    var step = 1u;
    while step <= end - low && is_before(low + step - 1u, key) {
        low += step;
        step = min(step, 0x20000000u) * 4u;
    }
    return bound(low, low + min(step - 1u, end - low), key);
}

// The key of the last finite query from `first` up to `end`, or the lowest key.
fn key_before(first: u32, end: u32) -> u32 {
    for (var at = end; at > first; at--) {
        let bits = load_queries(at - 1u);
        if is_finite(bits) { return key_of(bits); }
    }
    return 0u;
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
    {% if SEGMENTED %}
    let task = load_tasks(row);
    let faults = search(load_segments(task.x), task.y) | (lost_tasks() * BAD_QUERY_RANGE);
    {% else %}
    let faults = search(Segment(0u, limits().x, 0u, limits().y), row);
    {% endif %}
    if faults != 0u && (faults & ~load_errors(0u)) != 0u { atomic_or_errors(0u, faults); }
}

{% include "lib/each_row.wgsl" %}
