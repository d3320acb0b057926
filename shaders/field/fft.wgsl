// One pass of an FFT through device memory: a workgroup transforms LINES lines of LEN values.
//
// Needs:    `input` and `output` hold exactly the lines, so that a line past the last stores nothing.
//           Workgroup memory for 7/6 of a workgroup's real parts.
// Method:   Stockham's self-sorting FFT, at two levels. Within the pass, each of RADICES is a stage in
//           registers, and values change threads through workgroup memory in between: real parts,
//           then imaginary parts. A longer transform is several passes, each one stage of radix LEN.
//           With CHIRP it is all of Bluestein's method (see `field/chirp.wgsl`) for lines of `len_chirp()`
//           values. The way back takes the radices in reverse, so it starts with the values that each thread has.
// CPU twin: reference::fft
{#
ROLE says how a line's values lie. Neighbouring threads follow whichever way is contiguous.
  whole     contiguous in both `input` and `output`
  opening   `load_step` apart in `input`, contiguous in `output`
  strided   `load_step` apart, and `store_step` apart
  later     as `strided`, after earlier passes of the same transform
#}
{% set ROLE = option("ROLE", ["whole", "opening", "strided", "later"]) %}
{% set RADICES = option("RADICES", ["16 8", "15 7 2"]) | split(" ") | map("int") | list %}
{% set LINES = option("LINES", [4]) %}
{% set THREADS = option("THREADS", [64]) %}
{# `output` is the input too. Each store depends on every load of its line, so it follows them. #}
{% set IN_PLACE = option("IN_PLACE", [false, true] if ROLE == "later" else [false]) %}
{% set CHIRP = option("CHIRP", [false, true] if ROLE == "strided" else [false]) %}
{% import "field/butterflies.wgsl" as butterflies %}
{% include "field/complex.wgsl" %}
{{ butterflies.declare(RADICES) }}

{% if not IN_PLACE %}{{ table("input", "vec2f") }}{% endif %}
{{ table("output", "vec2f") }}
// For each stage but the first, its twiddle factors to the powers 1, 2, 4 and 8. Then those of `root`.
{{ table("twiddles", "vec2f") }}
{{ table("chirp", "vec2f") }}
{{ table("response", "vec2f") }}
{{ param("load_step", "u32") }}
{{ param("store_step", "u32") }}
// The distance between the values of the whole transform.
{{ param("stride", "u32") }}
// -1 conjugates on the way in and out, which gives the inverse.
{{ param("direction", "f32") }}
{{ param("scale", "f32") }}
{{ tile(LINES) }}
{{ uninitialized_workgroup_memory() }}

{% set all = namespace(len=1, done=1, twiddles=0, slots=1, stages=[]) %}
{% for radix in RADICES %}{% set all.len = all.len * radix %}{% endfor %}
{% set LEN = all.len %}
{% for radix in RADICES + (RADICES | reverse | list if CHIRP else []) %}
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
    {% set powers = [1, 2, 4, 8] | select("lt", radix) | list %}
    {% set all.stages = all.stages + [{
        "radix": radix, "done": all.done, "per_line": LEN // radix, "count": count, "is_across": is_across,
        "rounds": (count + THREADS - 1) // THREADS, "powers": powers, "twiddles": all.twiddles,
        "value_step": value_step, "line_step": line_step, "pad": pad,
    }] %}
    {% if all.done > 1 %}{% set all.twiddles = all.twiddles + all.done * (powers | length) %}{% endif %}
    {% set all.done = all.done * radix if all.done * radix < LEN else 1 %}
    {% if all.done > 1 %}{% set all.slots = [all.slots, slots] | max %}{% endif %}
{% endfor %}

var<workgroup> wg_values: array<f32, {{ all.slots }}>;

// A power of the root of unity of all passes up to this one, from a fine and a coarse table.
fn root(power: u32) -> vec2f {
    return times(load_twiddles({{ all.twiddles }}u + power % 1024u), load_twiddles({{ all.twiddles + 1024 }}u + power / 1024u));
}

// Where a line starts, if its values are `step` apart.
fn line_start(line: u32, step: u32) -> u32 {
    return line + line / step * step * {{ "(len_chirp() - 1u)" if CHIRP else (LEN - 1) ~ "u" }};
}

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
    let butterfly{{ id }} = thread + {{ round * THREADS }}u;
    let line{{ id }} = butterfly{{ id }} {% if stage.is_across %}% {{ LINES }}u{% else %}/ {{ stage.per_line }}u{% endif %};
    let place{{ id }} = butterfly{{ id }} {% if stage.is_across %}/ {{ LINES }}u{% else %}% {{ stage.per_line }}u{% endif %};
    var values{{ id }}: array<vec2f, {{ stage.radix }}>;
    {% if s == 0 %}
    {{ if_busy(stage, round) }}{
        let step = {{ "1u" if ROLE == "whole" else "load_step()" }};
        let first = line_start(first_line + line{{ id }}, step) + place{{ id }} * step;
        {% for r in range(stage.radix) if not CHIRP or 2 * r * stage.per_line <= LEN %}
        values{{ id }}[{{ r }}] = load_{{ "output" if IN_PLACE else "input" }}(first + {{ r * stage.per_line }}u * step) * vec2f(1.0, direction());
        {% if CHIRP %}
        let j{{ r }} = place{{ id }} + {{ r * stage.per_line }}u;
        values{{ id }}[{{ r }}] = select(vec2f(), times(values{{ id }}[{{ r }}], load_chirp(j{{ r }})), j{{ r }} < len_chirp());
        {% endif %}
        {% endfor %}
    }
    {% elif stage.done == 1 %}
    {# The inverse transform is the conjugate of the forward one of the conjugate. #}
    {% for r in range(stage.radix) %}
    values{{ id }}[{{ r }}] = vec2f(1.0, -1.0) * times(values{{ s - 1 }}_{{ round }}[{{ r }}], load_response(place{{ id }} + {{ r * stage.per_line }}u));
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
        {% elif ROLE == "later" %}
        let frequency = (first_line + line{{ id }}) % store_step() / stride();
        let w0 = root(frequency * place{{ id }});
        {% for power in stage.powers %}
        let power{{ power }} = root(frequency * {{ power * stage.per_line }}u);
        {% endfor %}
        {{ twiddle("values" ~ id, stage, true) }}
        {% endif %}
        values{{ id }} = dft{{ stage.radix }}(values{{ id }});
        {% if is_last %}
        let step = {{ "1u" if ROLE in ["whole", "opening"] else "store_step()" }};
        let first = line_start(first_line + line{{ id }}, step) + place{{ id }} * step;
        let factor = scale() * vec2f(1.0, {{ "-1.0" if CHIRP else "direction()" }});
        {% for r in range(stage.radix) if not CHIRP or 2 * r * stage.per_line <= LEN %}
        {% if CHIRP %}
        let j{{ r }} = place{{ id }} + {{ r * stage.per_line }}u;
        let row{{ r }} = select(0xFFFFFFFFu, first + {{ r * stage.per_line }}u * step, j{{ r }} < len_chirp());
        store_output(row{{ r }}, times(values{{ id }}[{{ r }}] * factor, load_chirp(j{{ r }})));
        {% else %}
        store_output(first + {{ r * stage.per_line }}u * step, values{{ id }}[{{ r }}] * factor);
        {% endif %}
        {% endfor %}
        {% endif %}
    }
    {% endfor %}
    {% endfor %}
}

{# The mask lets the compiler drop some clamps of workgroup indices. #}
{% set MASK = [32, 64, 128, 256, 512, 1024] | select("ge", THREADS) | min - 1 %}
@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    {# A loop lets compilers keep addresses in registers, so it is there only if workgroups are too few. #}
    {% if option("LOOPS", [true, false] if ROLE == "whole" else [true]) %}
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        transform(tile * {{ LINES }}u, thread & {{ MASK }}u);
    }
    {% else %}
    transform(group.x * {{ LINES }}u, thread & {{ MASK }}u);
    {% endif %}
}
