// Turns the chunks' counts into running totals down each digit's column, and adds a row of totals.
//
// Needs:    a workgroup for every four digits.
// Method:   the totals run on through all segments, so a reader subtracts those of its segment's first chunk.
{% import "lib/thread.wgsl" as threads %}
{% import "sort/lists.wgsl" as lists %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set THREADS = option("THREADS", [256]) %}
{% set COLUMNS = 2 ** option("RADIX_BITS", [7]) // 4 %}
{{ tile(1) }}
{{ table("keys", option("KEY_WORDS", [1])) }}
{{ table("counts", 4) }}
{{ lists.segment_reader(option("IS_WHOLE", [false, true])) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{{ workgroup_scan("scan_threads", THREADS, 4) }}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    let chunks = chunk_count();
    if chunks == 0u { return; }
    for (var column = first_row() + group.x; column < end_row(); column += group_count()) {
        var running = vec4u();
        for (var first = 0u; first <= chunks; first += {{ 4 * THREADS }}u) {
            let own = first + 4u * thread;
            {% for k in range(4) %}
            let count{{ k }} = select(vec4u(), load_counts(min(own + {{ k }}u, chunks) * {{ COLUMNS }}u + column), own + {{ k }}u < chunks);
            {% endfor %}
            let scanned = scan_threads(count0 + count1 + count2 + count3);
            var before = running + scanned.before;
            {% for k in range(4) %}
            if own + {{ k }}u <= chunks { store_counts((own + {{ k }}u) * {{ COLUMNS }}u + column, before); }
            before += count{{ k }};
            {% endfor %}
            running += scanned.total;
        }
    }
}
