// A segment of a batched search, and how it is dealt to threads.
struct Segment { first_value: u32, values: u32, first_query: u32, queries: u32 }

const BAD_VALUE_RANGE = 1u;
const BAD_QUERY_RANGE = 2u;
const TASK_QUERIES = {{ option("TASK_QUERIES", [8]) }}u;

// The values that there are, the queries that there are, and the most queries in a segment.
{{ param("limits", "vec3u") }}

fn fault_of(segment: Segment) -> u32 {
    let most = limits();
    if segment.first_value > most.x || segment.values > most.x - segment.first_value { return BAD_VALUE_RANGE; }
    let fits = segment.first_query <= most.y && segment.queries <= min(most.y - segment.first_query, most.z);
    return select(BAD_QUERY_RANGE, 0u, fits);
}

// A bad segment gets one task, which reports it.
fn task_count(segment: Segment) -> u32 {
    return select(1u, (segment.queries + TASK_QUERIES - 1u) / TASK_QUERIES, fault_of(segment) == 0u);
}
