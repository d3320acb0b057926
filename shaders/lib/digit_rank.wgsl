{#
Orders a workgroup's rows by a small digit, with no subgroups and no reliance on the order of atomics.

    {% import "lib/digit_rank.wgsl" as digits %}

Each thread holds `items` rows in variables such as `key0`, `key1`, .... In an expression given to
these macros, `#` stands for that number.

Needs:    `lib/thread.wgsl` and `lib/forget.wgsl`; `scan_threads`, a `workgroup_scan` of sums; variables `place#`; uniform control flow;
          `wg_words: array<atomic<u32>, N>`, with N at least threads × items and threads / 16 × (radix + 1).
          `radix` is at most `threads`, and `items` at most 32.
Barriers: each macro begins with none and ends with one, so `wg_words` is free between them.
#}

{# Repeats `statements` for each row of a thread; if `rounds` is given, for at least that many. #}
{% macro each(items, statements, rounds=none) %}
{% for four in range(items) | batch(4) %}
{% if rounds and not loop.first %}if {{ rounds }} > {{ four[0] }}u {% endif %}{ {% for k in four %}{ {{ statements | replace("#", k | string) }} } {% endfor %}}
{% endfor %}
{% endmacro %}

{% macro declare(items, name, type="u32") %}{% for k in range(items) %}var {{ name }}{{ k }}: {{ type }}; {% endfor %}{% endmacro %}

{# Has every `place#` computed by now. #}
{% macro settle(items) %}forget(0u{% for k in range(items) %} | place{{ k }}{% endfor %});{% endmacro %}

{# This thread's row `#` for `rank_stably`: 16 neighbouring threads hold 16 × `rounds` neighbouring rows. #}
{% macro stable_row(rounds) %}((thread & ~15u) * {{ rounds }} + (thread & 15u) + 16u * #u){% endmacro %}

{#
Sets `place#` to each row's place in the order of `digit`. Equal digits keep their order. Declares
`digit_start` and `digit_count` of the digit that is the thread's number. `rounds` is a multiple of 4.

A counter belongs to one digit of 16 threads. Each adds its lane's bit, and 1 to a count in the top
bits. The difference that a round made is then the set of lanes that share the digit. What the
atomic returns is used only because that avoids the test described at `varying_one`.
#}
{% macro rank_stably(threads, items, radix, digit, rounds=none) %}
{# Each thread scans some counters of one digit. The gap after each set keeps those in different banks. #}
{% set owned, sharers = radix // 16, threads // radix %}
{% set own_counter = "&wg_words[(thread % " ~ sharers ~ "u * " ~ owned ~ "u + #u) * " ~ (radix + 1) ~ "u + thread / " ~ sharers ~ "u]" %}
{{ each(owned, "atomicStore(" ~ own_counter ~ ", 0u);") }}
workgroupBarrier();
forget(0u);
let lane_bit = 1u << (thread % 16u);
let counters = thread / 16u * {{ radix + 1 }}u;
var settled = 0u;
{{ each(items, "
    let counter = counters + " ~ digit ~ ";
    var earlier = 0u;
    if #u > 0u {
        earlier = atomicLoad(&wg_words[counter]);
        workgroupBarrier(); // the last round's sums have been read
    }
    settled |= atomicAdd(&wg_words[counter], lane_bit | (1u << 22u));
    workgroupBarrier(); // this round's are complete
    place# = (counter << 16u) + (earlier >> 22u) + countOneBits((atomicLoad(&wg_words[counter]) - earlier) & (lane_bit - 1u));
    settled |= place#;
", rounds) }}
forget(settled);
{% for k in range(owned) %}let count{{ k }} = atomicLoad({{ own_counter | replace("#", k | string) }}) >> 22u; {% endfor %}
var rows_before = scan_threads(0u{% for k in range(owned) %} + count{{ k }}{% endfor %}).before;
{{ each(owned, "atomicStore(" ~ own_counter ~ ", rows_before); rows_before += count#;") }}
if thread == {{ threads - 1 }}u { atomicStore(&wg_words[{{ radix }}], rows_before); }
workgroupBarrier(); // each counter now says where its rows start
let digit_start = atomicLoad(&wg_words[thread % {{ radix }}u]);
let digit_count = atomicLoad(&wg_words[thread % {{ radix }}u + 1u]) - digit_start;
{{ each(items, "place# = (place# & 0xFFFFu) + atomicLoad(&wg_words[place# >> 16u]);", rounds) }}
{{ settle(items) }}
workgroupBarrier();
{% endmacro %}

{# The same for rows in any layout, but equal digits come in any order. A digit of `radix` goes last. #}
{% macro rank_loosely(threads, items, radix, digit) %}
if thread < {{ radix }}u { atomicStore(&wg_words[thread], 0u); }
if thread == 0u { atomicStore(&wg_words[{{ radix }}], 0u); }
workgroupBarrier();
forget(0u);
let one = varying_one();
{{ each(items, "let digit = " ~ digit ~ "; place# = (digit << 16u) + atomicAdd(&wg_words[digit], one);") }}
{{ settle(items) }}
workgroupBarrier(); // the counts are complete
var digit_count = 0u;
if thread < {{ radix }}u { digit_count = atomicLoad(&wg_words[thread]); }
let scanned = scan_threads(digit_count);
let digit_start = scanned.before;
if thread < {{ radix }}u { atomicStore(&wg_words[thread], digit_start); }
if thread == 0u { atomicStore(&wg_words[{{ radix }}], scanned.total); }
workgroupBarrier(); // each counter now says where its rows start
{{ each(items, "place# = (place# & 0xFFFFu) + atomicLoad(&wg_words[place# >> 16u]);") }}
{{ settle(items) }}
workgroupBarrier();
{% endmacro %}

{# Sends each `word` to its place. It ends with no barrier. #}
{% macro send(items, word, rounds=none) %}
{
    forget(0u);
    let place_mask = 0xFFFFu + thread * hidden_zero;
    {{ each(items, "atomicStore(&wg_words[place# & place_mask], " ~ word ~ ");", rounds) }}
}
{% endmacro %}

{# Sends each `word` to its place, and replaces it with the one at `source`. #}
{% macro exchange(items, word, source, rounds=none) %}
{{ send(items, word, rounds) }}
workgroupBarrier(); // every word has been sent
{{ each(items, word ~ " = atomicLoad(&wg_words[" ~ source ~ "]);", rounds) }}
workgroupBarrier();
{% endmacro %}
