// One pass of an FFT through device memory: a workgroup transforms LINES lines of LEN values.
//
// Needs:    ROLE, WAY and IS_HALF, and these functions, where a value's place in its line is `place + offset`
//           and `offset` is a constant. A line past the last must store nothing.
//             `open_input(line, place)`, whose result goes to `fetch(opened, offset) -> vec2f`
//             `open_output(line, place)`, whose result goes to `deliver(opened, offset, value)`
//             `weight(opened, offset) -> vec2f`, a factor for what is delivered, if IS_HALF[1]
//             `frequency(line)`, the frequency that the earlier passes gave the line, if IS_LATER
//             `open_response(line)`, whose result goes to `response(opened, place)`, if WAY is "both"
//           Workgroup memory for 7/6 of a workgroup's real parts.
// Method:   Stockham's self-sorting FFT. Each of RADICES is a stage in registers, and values change threads
//           through workgroup memory in between: real parts, then imaginary parts. Each store depends on
//           every load of its line, so a pass may work in place.
{#
ROLE says how a line's values lie. Neighbouring threads follow whichever way is contiguous.
  whole     contiguous where they are loaded and where they are stored
  opening   apart where they are loaded, contiguous where they are stored
  strided   apart in both
WAY says what happens to them. With IS_LATER, they are twiddled before the way there and after the way back.
  there     a transform
  back      a transform
  both      a transform, a product with the response, conjugation, and a transform. The second takes
            the radices in reverse, so it starts with the values that each thread has
IS_HALF says, for loads and for stores, whether places past the middle of a line are left out.
#}
{% set RADICES = option("RADICES", ["16 8", "15 7 2"] if WAY == "there" else ["8 6"]) | split(" ") | map("int") | list %}
{% set LINES = option("LINES", [4]) %}
{% set THREADS = option("THREADS", [64]) %}
{% import "field/butterflies.wgsl" as butterflies %}
{% include "field/complex.wgsl" %}
{{ butterflies.declare(RADICES) }}

// For each stage but the first, its twiddle factors to the powers 1, 2, 4 and so on. Then those of `root`.
{{ table("twiddles", "vec2f") }}
{{ tile(LINES) }}
{{ uninitialized_workgroup_memory() }}

{% set all = namespace(len=1, done=1, twiddles=0, slots=1, stages=[]) %}
{% for radix in RADICES %}{% set all.len = all.len * radix %}{% endfor %}
{% set LEN = all.len %}
{% for radix in RADICES + (RADICES | reverse | list if WAY == "both" else []) %}
    {% set is_way_back = loop.index > RADICES | length %}
    {% set is_across = ROLE != "whole" and not (ROLE == "opening" and loop.last) %}
    {% set turns_along = ROLE == "opening" and loop.revindex == 2 %}
    {# How the stage leaves its results. Padding after each block spreads an even radix over the banks. #}
    {% set value_step = LINES if is_across and not turns_along else 1 %}
    {% set run = all.done * value_step %}
    {% set pad = run if radix % 2 == 0 and run < 32 and not turns_along and not (is_way_back and radix < 6) else 0 %}
    {% set pads = LEN // (all.done * radix) * pad %}
    {% set line_step = LEN + 1 - LEN % 2 if turns_along else 1 if is_across else LEN + pads %}
    {% set slots = LINES * LEN + pads if is_across and not turns_along else LINES * line_step %}
    {% set count = LINES * LEN // radix %}
    {% set powers = [1, 2, 4, 8, 16] | select("lt", radix) | list %}
    {% set all.stages = all.stages + [{
        "radix": radix, "done": all.done, "per_line": LEN // radix, "count": count, "is_across": is_across,
        "rounds": (count + THREADS - 1) // THREADS, "powers": powers, "twiddles": all.twiddles,
        "value_step": value_step, "line_step": line_step, "pad": pad,
    }] %}
    {% if all.done > 1 %}{% set all.twiddles = all.twiddles + all.done * (powers | length) %}{% endif %}
    {% set all.done = all.done * radix if all.done * radix < LEN else 1 %}
    {% if all.done > 1 %}{% set all.slots = [all.slots, slots] | max %}{% endif %}
{% endfor %}

const LEN = {{ LEN }}u;

// Zero, though no compiler can tell.
var<private> hidden_zero: u32;
var<workgroup> wg_values: array<f32, {{ all.slots }}>;

// A power of the root of unity of all passes up to this one, from a fine and a coarse table.
fn root(power: u32) -> vec2f {
    return times(load_twiddles({{ all.twiddles }}u + power % 1024u), load_twiddles({{ all.twiddles + 1024 }}u + power / 1024u));
}

// Where a line starts, if its values are `step` apart.
fn line_start(line: u32, step: u32) -> u32 {
    return line + line / step * step * (LEN - 1u);
}

{# The mask lets the compiler drop some clamps of workgroup indices. #}
{% set MASK = [32, 64, 128, 256, 512, 1024] | select("ge", THREADS) | min - 1 %}

{# Opens the block of a thread's butterfly, which the last round may not have. #}
{% macro if_busy(stage, round) -%}
{% if (round + 1) * THREADS > stage.count %}if thread < {{ stage.count - round * THREADS }}u {% endif %}
{%- endmacro %}

{# Multiplies value r by w to the r, given `power1`, `power2` and so on, and by `w0` too if there is one. #}
{% macro twiddle(values, stage, has_w0) %}
    {% for r in range(0 if has_w0 else 1, stage.radix) %}
    {% if r > 0 %}
    {% set top = stage.powers | select("le", r) | max %}
    let w{{ r }} = {% if r == top and not has_w0 %}power{{ r }}{% else %}times(power{{ top }}, w{{ r - top }}){% endif %};
    {% endif %}
    {{ values }}[{{ r }}] = times({{ values }}[{{ r }}], w{{ r }});
    {% endfor %}
{% endmacro %}

{# Multiplies each value by `root` of its place in the line times the line's frequency. #}
{% macro twiddle_line(id, stage) %}
    {
        let own = frequency(first_line + line{{ id }});
        let w0 = root(own * place{{ id }});
        {% for power in stage.powers %}
        let power{{ power }} = root(own * {{ power * stage.per_line }}u);
        {% endfor %}
        {{ twiddle("values" ~ id, stage, true) }}
    }
{% endmacro %}

{# Hands `part` of each value from stage s - 1 to stage s. #}
{% macro exchange(s, part) %}
    {% set writer = all.stages[s - 1] %}
    {% set reader = all.stages[s] %}
    workgroupBarrier(); // the values before these have been read
    {% for round in range(writer.rounds) %}
    {% set id = (s - 1) ~ "_" ~ round %}
    {{ if_busy(writer, round) }}{
        let slot = line{{ id }} * {{ writer.line_step }}u + place{{ id }} % {{ writer.done }}u * {{ writer.value_step }}u
            + place{{ id }} / {{ writer.done }}u * {{ reader.done * writer.value_step + writer.pad }}u;
        {% for r in range(writer.radix) %}
        wg_values[slot + {{ r * writer.done * writer.value_step }}u] = values{{ id }}[{{ r }}]{{ part }};
        {% endfor %}
    }
    {% endfor %}
    workgroupBarrier(); // every value is in wg_values
    {% for round in range(reader.rounds) %}
    {% set id = s ~ "_" ~ round %}
    {{ if_busy(reader, round) }}{
        let slot = line{{ id }} * {{ writer.line_step }}u + place{{ id }} * {{ writer.value_step }}u
            + place{{ id }} / {{ reader.done }}u * {{ writer.pad }}u;
        {% set step = reader.per_line * writer.value_step + reader.per_line // reader.done * writer.pad %}
        {% for r in range(reader.radix) %}
        values{{ id }}[{{ r }}]{{ part }} = wg_values[slot + {{ r * step }}u];
        {% endfor %}
    }
    {% endfor %}
{% endmacro %}

fn transform(first_line: u32, thread: u32) {
    {% for stage in all.stages %}
    {% set s = loop.index0 %}
    {% set is_last = loop.last %}
    {% for round in range(stage.rounds) %}
    {% set id = s ~ "_" ~ round %}
    {# What the way back shares with the way there is computed again. Kept in registers, it doubled the time. #}
    let butterfly{{ id }} = {% if s > RADICES | length %}((thread + hidden_zero) & {{ MASK }}u){% else %}thread{% endif %} + {{ round * THREADS }}u;
    let line{{ id }} = butterfly{{ id }} {% if stage.is_across %}% {{ LINES }}u{% else %}/ {{ stage.per_line }}u{% endif %};
    let place{{ id }} = butterfly{{ id }} {% if stage.is_across %}/ {{ LINES }}u{% else %}% {{ stage.per_line }}u{% endif %};
    var values{{ id }}: array<vec2f, {{ stage.radix }}>;
    {% if s == 0 %}
    {{ if_busy(stage, round) }}{
        let opened = open_input(first_line + line{{ id }}, place{{ id }});
        {% for r in range(stage.radix) if not IS_HALF[0] or 2 * r <= stage.radix %}
        values{{ id }}[{{ r }}] = fetch(opened, {{ r * stage.per_line }}u);
        {% endfor %}
    }
    {% elif stage.done == 1 %}
    let opened{{ id }} = open_response(first_line + line{{ id }});
    {% for r in range(stage.radix) %}
    values{{ id }}[{{ r }}] = conjugate(times(values{{ s - 1 }}_{{ round }}[{{ r }}], response(opened{{ id }}, place{{ id }} + {{ r * stage.per_line }}u)));
    {% endfor %}
    {% endif %}
    {% endfor %}

    {% if stage.done > 1 %}
    {{ exchange(s, ".x") }}
    {{ exchange(s, ".y") }}
    {% endif %}

    {% for round in range(stage.rounds) %}
    {% set id = s ~ "_" ~ round %}
    {{ if_busy(stage, round) }}{
        {% if stage.done > 1 %}
        {% for power in stage.powers %}
        let power{{ power }} = load_twiddles({{ stage.twiddles + loop.index0 * stage.done }}u + place{{ id }} % {{ stage.done }}u);
        {% endfor %}
        {{ twiddle("values" ~ id, stage, false) }}
        {% elif s == 0 and IS_LATER and WAY != "back" %}
        {{ twiddle_line(id, stage) }}
        {% endif %}
        values{{ id }} = dft{{ stage.radix }}(values{{ id }});
        {% if is_last %}
        {% if IS_LATER and WAY != "there" %}{{ twiddle_line(id, stage) }}{% endif %}
        let opened = open_output(first_line + line{{ id }}, place{{ id }});
        {% set wanted = range(stage.radix // 2 + 1 if IS_HALF[1] else stage.radix) %}
        {% if IS_HALF[1] %}
        {% for r in wanted %}
        let weight{{ r }} = weight(opened, {{ r * stage.per_line }}u);
        {% endfor %}
        // Always true. Without it each load moves into the branch of its store, and waits alone.
        if ((0u{% for r in wanted %} | bitcast<u32>(weight{{ r }}.x){% endfor %}) & hidden_zero) == 0u
        {% endif %}
        {
            {% for r in wanted %}
            deliver(opened, {{ r * stage.per_line }}u, {% if IS_HALF[1] %}times(values{{ id }}[{{ r }}], weight{{ r }}){% else %}values{{ id }}[{{ r }}]{% endif %});
            {% endfor %}
        }
        {% endif %}
    }
    {% endfor %}
    {% endfor %}
}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    hidden_zero = group.y;
    {# A loop lets compilers keep addresses in registers, so it is there only if workgroups are too few. #}
    {% if option("LOOPS", [false, true] if ROLE == "opening" else [false]) %}
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        transform(first_row() + tile * {{ LINES }}u, thread & {{ MASK }}u);
    }
    {% else %}
    transform(first_row() + group.x * {{ LINES }}u, thread & {{ MASK }}u);
    {% endif %}
}
