{#
Loads a tile of `rows` into registers. Each thread takes `count` runs of `length` (1 or 4) neighbouring
rows, and neighbouring threads take neighbouring runs.

    {% from "lib/runs.wgsl" import runs %}
    {{ runs("keys", 1, 256, 3, 4, "0u") }}   // rows of 1 word, 256 threads, 3 runs of 4 each

This declares the arrays `run0`, `run1`..., `fn load_runs(tile)`, which fills them, and
`fn run_start(tile, k)`, where the k-th starts from `first_row()`. Rows past the end become `nothing`.

Needs:    `lib/thread.wgsl`, `lib/forget.wgsl`, and a `tile` of `threads × count × length` rows.
#}
{% macro runs(rows, n, threads, count, length, nothing) %}
{% set Run = "array<" ~ words(n) ~ ", " ~ length ~ ">" %}
{% for k in range(count) %}var<private> run{{ k }}: {{ Run }}; {% endfor %}

fn run_start(tile: u32, k: u32) -> u32 {
    return (thread + (tile * {{ count }}u + k) * {{ threads }}u) * {{ length }}u;
}

// No load has a branch of its own, so all are in flight together.
fn load_runs(tile: u32) {
    let rows = end_row() - first_row();
    let whole = rows - rows % {{ length }}u;
    {% for k in range(count) %}run{{ k }} = {{ Run }}(); {% endfor %}
    if whole > 0u {
        {% for k in range(count) %}
        let row{{ k }} = first_row() + min(run_start(tile, {{ k }}u), whole - {{ length }}u);
        run{{ k }} = {% if length == 4 %}load4_{{ rows }}(row{{ k }}){% else %}{{ Run }}(load_{{ rows }}(row{{ k }})){% endif %};
        {% endfor %}
    }
    if whole < (tile + 1u) * {{ threads * count * length }}u {
        forget(0u);
        let nothing = {{ Run }}({% for j in range(length) %}{{ nothing }}, {% endfor %});
        var ragged = nothing;
        {% for j in range(length - 1) %}
        if whole + {{ j }}u < rows { ragged[{{ j }}] = load_{{ rows }}(first_row() + whole + {{ j }}u); }
        {% endfor %}
        {% for k in range(count) %}
        if run_start(tile, {{ k }}u) == whole { run{{ k }} = ragged; }
        if run_start(tile, {{ k }}u) > whole { run{{ k }} = nothing; }
        {% endfor %}
    }
}
{% endmacro %}
