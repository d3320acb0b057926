// Folds each row into the accumulators of its group, with integer atomics only.
//
// Needs:    `totals` zeroed. Word w of copy c of group g is at `w * plane_words() + c * groups() + g`.
// Sharing:  every update commutes, so no order is assumed and every run gives the same bits.
// Method:   rows meet in workgroup memory first. Few groups each have 2^copy_bits slots there, so
//           that neighbouring threads do not collide. Otherwise (`cached`) the slots go to the first
//           keys of a tile that ask, which a hot key will be among, and other rows go to the
//           workgroup's copy of `totals`. Then `fold` adds those copies to the first.
//           A wide sum is a number in base 2^32 with signed digits, whose carries ripple only when
//           a digit overflows. Ten digits hold any sum of f32 exactly (a Kulisch accumulator).
// CPU twin: reference::group
{% from "lib/order.wgsl" import order %}
{# Each accumulator is `kind:type:column:first word`. #}
{% set ACCUMULATORS = option("ACCUMULATORS", ["count:u32:0:0,exact:f32:0:1,min:f32:0:12,max:i32:1:13,wide:i32:1:14,add:u32:1:16"]) %}
{% set WORDS = option("WORDS", [17]) %}
{% set COLUMNS = option("COLUMNS", [2]) %}
{% set SLOTS = option("SLOTS", [224]) %}
{% set THREADS = option("THREADS", [256]) %}
{% set MODE = option("MODE", ["direct", "cached", "fold"]) %}
{% set CACHED = MODE == "cached" %}
{% set BATCH = 4 %}{# Rows loaded together. On an H200, 1 is 30% slower and 8 no faster. #}
{% set ITEMS = 16 %}
{{ rows("keys", "u32") }}
{{ rows("mask", "u32") }}
{{ rows("values", COLUMNS) }}
{{ param("first_key", "u32") }}
{{ param("groups", "u32") }}
{{ param("copy_bits", "u32") }}
{{ param("plane_words", "u32") }}
{{ atomics("totals") }}
{{ uninitialized_workgroup_memory() }}
{{ order("f32") }}

const SLOTS = {{ SLOTS }}u;
const NO_GROUP = 0xFFFFFFFFu;
// A plane for each word. When cached, one more holds each slot's group plus one.
const PLANES = {{ WORDS + 1 if CACHED else WORDS }}u;
var<workgroup> wg_slots: array<atomic<u32>, SLOTS * PLANES>;

{% for op in ["Add", "Max", "Or"] %}
fn near_{{ op | lower }}(slot: u32, word: u32, value: u32) -> u32 { return atomic{{ op }}(&wg_slots[word * SLOTS + slot], value); }
fn far_{{ op | lower }}(group: u32, word: u32, value: u32) -> u32 { return atomic_{{ op | lower }}_totals(word * plane_words() + group, value); }
{% endfor %}

fn take(slot: u32, word: u32) -> u32 {
    {% if MODE == "fold" %}
    return load_totals(word * plane_words() + slot);
    {% else %}
    return atomicExchange(&wg_slots[word * SLOTS + slot], 0u);
    {% endif %}
}

{% for to in ["near", "far"] %}
// Returns what overflows into the next digit: −1, 0 or 1.
fn {{ to }}_add_digit(at: u32, word: u32, digit: u32) -> u32 {
    if digit == 0u { return 0u; }
    let old = {{ to }}_add(at, word, digit);
    let sum = old + digit;
    return select(0u, bitcast<u32>(bitcast<i32>(digit) >> 31u) | 1u, bitcast<i32>((old ^ sum) & (digit ^ sum)) < 0);
}

fn {{ to }}_ripple(at: u32, first: u32, end: u32, digit: u32) {
    var carry = digit;
    for (var word = first; carry != 0u && word < end; word++) {
        carry = {{ to }}_add_digit(at, word, carry);
    }
}

// Adds the two's complement number (low, high), whose high word is small.
fn {{ to }}_add_pair(at: u32, first: u32, end: u32, low: u32, high: u32) {
    let carry = {{ to }}_add_digit(at, first + 1u, high + (low >> 31u) + {{ to }}_add_digit(at, first, low));
    if carry != 0u { {{ to }}_ripple(at, first + 2u, end, carry); }
}

fn {{ to }}_add_float(at: u32, first: u32, bits: u32) {
    if !is_finite(bits) {
        if !is_nan(bits) { {{ to }}_or(at, first + 10u, 1u << (bits >> 31u)); }
        return;
    }
    // The value is `signed` × 2^(place − 149).
    let exponent = (bits >> 23u) & 0xFFu;
    let place = max(exponent, 1u) - 1u;
    let magnitude = i32((bits & 0x7FFFFFu) | (min(exponent, 1u) << 23u));
    let signed = select(magnitude, -magnitude, bits >= 0x80000000u);
    let high = (signed >> 1u) >> (31u - place % 32u);
    {{ to }}_add_pair(at, first + place / 32u, first + 10u, bitcast<u32>(signed) << (place % 32u), bitcast<u32>(high));
}

fn {{ to }}_add_row(at: u32, values: {{ words(COLUMNS) }}) {
    {% for accumulator in ACCUMULATORS | split(",") %}
    {% set kind, type, column, first = accumulator | split(":") %}
    {% set value = word("values", column | int, COLUMNS) %}
    {% set ordered = "to_ordered(" ~ value ~ ")" if type == "f32" else "(" ~ value ~ " ^ 0x80000000u)" if type == "i32" else value %}
    if {{ "!is_nan(" ~ value ~ ")" if type == "f32" else "true" }} {
        {% if kind == "count" %}
        {{ to }}_add(at, {{ first }}u, 1u);
        {% elif kind == "add" %}
        {{ to }}_add(at, {{ first }}u, {{ value }});
        {% elif kind == "min" or kind == "max" %}
        {{ to }}_max(at, {{ first }}u, {{ "~" if kind == "min" else "" }}{{ ordered }});
        {% elif kind == "wide" %}
        {{ to }}_add_pair(at, {{ first }}u, {{ first }}u + 2u, {{ value }}, {{ "0u - (" ~ value ~ " >> 31u)" if type == "i32" else "0u" }});
        {% else %}
        {{ to }}_add_float(at, {{ first }}u, {{ value }});
        {% endif %}
    }
    {% endfor %}
}

// Adds what `slot` has gathered. A slot in workgroup memory is left zeroed.
fn {{ to }}_add_slot(at: u32, slot: u32) {
    {% for accumulator in ACCUMULATORS | split(",") %}
    {% set kind, type, column, first = accumulator | split(":") %}
    {% set digits = 10 if kind == "exact" else 2 if kind == "wide" else 0 %}
    {% if digits > 0 %}
    for (var word = {{ first }}u; word < {{ first }}u + {{ digits }}u; word++) {
        {{ to }}_ripple(at, word, {{ first }}u + {{ digits }}u, take(slot, word));
    }
    {% endif %}
    {% if kind != "wide" %}
    {
        let value = take(slot, {{ first }}u + {{ digits }}u);
        {% set op = "or" if kind == "exact" else "max" if kind == "min" or kind == "max" else "add" %}
        if value != 0u { {{ to }}_{{ op }}(at, {{ first }}u + {{ digits }}u, value); }
    }
    {% endif %}
    {% endfor %}
}
{% endfor %}

{% if MODE == "fold" %}
fn each_row(row: u32) { far_add_slot(row % groups(), groups() + row); }
{% include "lib/each_row.wgsl" %}

{% else %}
{{ tile(THREADS * ITEMS) }}
// Where this workgroup's copy of the totals starts.
var<private> copy: u32;

fn add_row(thread: u32, group: u32, values: {{ words(COLUMNS) }}) {
    if group >= groups() { return; }
    {% if CACHED %}
    // A hot group takes up to eight slots, in as many banks.
    let slot = (((group * 0x9E3779B9u) >> 16u) + thread % 8u) % SLOTS;
    let owner = &wg_slots[(PLANES - 1u) * SLOTS + slot];
    if atomicLoad(owner) == 0u { atomicCompareExchangeWeak(owner, 0u, group + 1u); }
    if atomicLoad(owner) == group + 1u { near_add_row(slot, values); } else { far_add_row(copy + group, values); }
    {% else %}
    near_add_row((group << copy_bits()) | (thread & ((1u << copy_bits()) - 1u)), values);
    {% endif %}
}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
    if workgroup.x >= tile_count() { return; }
    for (var word = thread; word < SLOTS * PLANES; word += {{ THREADS }}u) { atomicStore(&wg_slots[word], 0u); }
    workgroupBarrier(); // the slots are zeroed

    copy = workgroup.x % (plane_words() / groups()) * groups();
    let end = end_row();
    for (var tile = workgroup.x; tile < tile_count(); tile += group_count()) {
        let first = first_row() + tile * {{ THREADS * ITEMS }}u;
        for (var row = first + thread; row < min(first + {{ THREADS * ITEMS }}u, end); row += {{ THREADS * BATCH }}u) {
            {% for k in range(BATCH) %}
            let row{{ k }} = min(row + {{ THREADS * k }}u, end - 1u);
            let is_kept{{ k }} = (load_mask(row{{ k }}) != 0u) & (row + {{ THREADS * k }}u < end);
            let group{{ k }} = select(NO_GROUP, load_keys(row{{ k }}) - first_key(), is_kept{{ k }});
            let values{{ k }} = load_values(row{{ k }});
            {% endfor %}
            {% for k in range(BATCH) %}
            add_row(thread, group{{ k }}, values{{ k }});
            {% endfor %}
        }
        {% if CACHED %}
        workgroupBarrier(); // the tile is in the slots
        for (var slot = thread; slot < SLOTS; slot += {{ THREADS }}u) {
            let owner = take(slot, PLANES - 1u);
            if owner != 0u { far_add_slot(copy + owner - 1u, slot); }
        }
        workgroupBarrier(); // the slots are free again
        {% endif %}
    }

    {% if not CACHED %}
    workgroupBarrier(); // every row is in the slots
    for (var slot = thread; slot < groups() << copy_bits(); slot += {{ THREADS }}u) {
        let first_copy = (slot >> copy_bits()) << copy_bits();
        if slot != first_copy { near_add_slot(first_copy, slot); }
    }
    workgroupBarrier(); // each group is in its first slot
    for (var group = thread; group < groups(); group += {{ THREADS }}u) { far_add_slot(group, group << copy_bits()); }
    {% endif %}
}
{% endif %}
