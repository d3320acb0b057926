{#
Orders a workgroup's rows by a small digit, with no subgroups and no reliance on the order of atomics.

    {% import "lib/digit_rank.wgsl" as digits %}

Each thread holds up to `items` rows in variables such as `key0`, `key1`, .... In an expression given
to these macros, `#` stands for that number. Sixteen neighbouring threads hold 16 × `rounds`
neighbouring rows, where `rounds` is uniform, even and at most `items`.

Needs:    `thread`; `scan_threads`, a `workgroup_scan` of sums; a `let rounds`; uniform control flow;
          `wg_words: array<atomic<u32>, N>`, with N at least threads × items and threads / 16 × radix.
          `radix` is at most `threads`, and `items` at most 32.
Barriers: each macro begins with none and ends with one, so `wg_words` is free between them.
#}

{# The rounds that `rows` rows take. #}
{% macro rounds_for(rows, threads) %}(({{ rows }} + {{ 2 * threads - 1 }}u) / {{ 2 * threads }}u * 2u){% endmacro %}

{# This thread's row number `#`. #}
{% macro own_row() %}((thread & ~15u) * rounds + (thread & 15u) + 16u * #u){% endmacro %}

{# Repeats `statements` for each round. #}
{% macro each(items, statements) %}
{% for pair in range(items) | batch(2) %}
if rounds > {{ pair[0] }}u { {% for k in pair %}{ {{ statements | replace("#", k | string) }} } {% endfor %}}
{% endfor %}
{% endmacro %}

{% macro declare(items, name, type="u32") %}{% for k in range(items) %}var {{ name }}{{ k }}: {{ type }}; {% endfor %}{% endmacro %}

{#
Adds each row's place in digit order to `place#`, and declares `digit_start` and `digit_count` of the
digit that is the thread's number. Rows from `size` on keep their places. Equal digits keep their order.

A counter belongs to one digit of 16 threads. Each adds its lane's bit, and 1 to a count in the top
bits. The difference that a round made is then the set of lanes that share the digit.
#}
{% macro rank_stably(threads, items, radix, digit, size) %}
{% set counter = "&wg_words[thread / 16u * " ~ radix ~ "u + select(" ~ (radix - 1) ~ "u, " ~ digit ~ ", " ~ own_row() ~ " < " ~ size ~ ")]" %}
{% for k in range(radix // 16) %}atomicStore(&wg_words[thread + {{ k * threads }}u], 0u); {% endfor %}
workgroupBarrier();
let lane_bit = 1u << (thread % 16u);
{{ each(items, "
    let counter = " ~ counter ~ ";
    var earlier = 0u;
    if #u > 0u {
        earlier = atomicLoad(counter);
        workgroupBarrier(); // the last round's sums have been read
    }
    atomicAdd(counter, lane_bit | (1u << 22u));
    workgroupBarrier(); // this round's are complete
    place# += (earlier >> 22u) + countOneBits((atomicLoad(counter) - earlier) & (lane_bit - 1u));
") }}
var digit_count = 0u;
if thread < {{ radix }}u {
    {% for block in range(threads // 16) %}digit_count += atomicLoad(&wg_words[thread + {{ block * radix }}u]) >> 22u; {% endfor %}
}
let digit_start = scan_threads(digit_count).before;
if thread < {{ radix }}u {
    var block_start = digit_start;
    {% for block in range(threads // 16) %}
    block_start += atomicExchange(&wg_words[thread + {{ block * radix }}u], block_start) >> 22u;
    {% endfor %}
}
workgroupBarrier(); // each counter now says where its rows start
{{ each(items, "place# += atomicLoad(" ~ counter ~ ");") }}
workgroupBarrier();
{% endmacro %}

{# The same, but rows with equal digits come in any order. #}
{% macro rank_loosely(threads, items, radix, digit, size) %}
if thread < {{ radix }}u { atomicStore(&wg_words[thread], 0u); }
workgroupBarrier();
{{ each(items, "if " ~ own_row() ~ " < " ~ size ~ " { place# += atomicAdd(&wg_words[" ~ digit ~ "], 1u); }") }}
workgroupBarrier(); // the counts are complete
var digit_count = 0u;
if thread < {{ radix }}u { digit_count = atomicLoad(&wg_words[thread]); }
let digit_start = scan_threads(digit_count).before;
if thread < {{ radix }}u { atomicStore(&wg_words[thread], digit_start); }
workgroupBarrier(); // each counter now says where its rows start
{{ each(items, "place# += select(" ~ own_row() ~ ", atomicLoad(&wg_words[" ~ digit ~ "]), " ~ own_row() ~ " < " ~ size ~ ");") }}
workgroupBarrier();
{% endmacro %}

{# Sends each `word` to the place in the low 16 bits of `place#`, and replaces it with the one at `source`. #}
{% macro exchange(items, word, source) %}
{{ each(items, "atomicStore(&wg_words[place# & 0xFFFFu], " ~ word ~ ");") }}
workgroupBarrier(); // every word has been sent
{{ each(items, word ~ " = atomicLoad(&wg_words[" ~ source ~ "]);") }}
workgroupBarrier();
{% endmacro %}
