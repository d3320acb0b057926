// LEVELS levels of a tree of totals, end to end. Each node combines 8 neighbours of the level below, in order.
//
// Needs:    a row of work for each node of the lowest level.
{% set WORDS = option("WORDS", [1, 5]) %}
{% set LEVELS = option("LEVELS", [4] if WORDS == 1 else [3]) %}
{% set TILE = 8 ** (LEVELS - 1) %}
{% set THREADS = [TILE, 256] | min %}
{{ table("below", WORDS) }}
{{ table("nodes", WORDS) }}
{{ function("combine", [WORDS, WORDS], WORDS) }}
{{ param("identity", WORDS) }}
{{ tile(TILE) }}
{{ uninitialized_workgroup_memory() }}

alias Value = {{ words(WORDS) }};
{% for level in range(LEVELS) %}
var<workgroup> wg_level{{ level }}: array<array<Value, 8>, {{ [TILE // 8 ** (level + 1), 1] | max }}>;
{% endfor %}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        var first = first_row() + tile * {{ TILE }}u;
        var size = len_below() / 8u;
        var base = 0u;
        {% for k in range(TILE // THREADS) %}{% for half in range(2) %}
        let quad{{ k }}_{{ half }} = load4_below(8u * min(first + thread + {{ k * THREADS }}u, end_row() - 1u) + {{ 4 * half }}u);
        {% endfor %}{% endfor %}
        {% for k in range(TILE // THREADS) %}
        {
            let place = thread + {{ k * THREADS }}u;
            var total = identity();
            {% for child in range(8) %}total = combine(total, quad{{ k }}_{{ child // 4 }}[{{ child % 4 }}]); {% endfor %}
            wg_level0[place / 8u][place % 8u] = total;
            if first + place < size { store_nodes(first + place, total); }
        }
        {% endfor %}
        {% for level in range(1, LEVELS) %}
        workgroupBarrier(); // the level below is complete
        base += size;
        size /= 8u;
        first /= 8u;
        if thread < {{ TILE // 8 ** level }}u && first + thread < size {
            var total = identity();
            {% for child in range(8) %}total = combine(total, wg_level{{ level - 1 }}[thread][{{ child }}]); {% endfor %}
            wg_level{{ level }}[thread / 8u][thread % 8u] = total;
            store_nodes(base + first + thread, total);
        }
        {% endfor %}
    }
}
