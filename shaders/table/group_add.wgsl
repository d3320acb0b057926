// Adds rows to a group's accumulators, with integer atomics only.
//
// They are in one of three places. `far` is `totals`, and `near` is a slot in workgroup memory. So is
// `window`, but it has only the window of each exact sum: see `table/group_totals.wgsl`.
//
// Needs:    `totals` zeroed; `start_adding` called first and `finish_adding` last.
// Sharing:  every update commutes, so no order is assumed and every run gives the same bits.
{% from "lib/order.wgsl" import order %}
{# Each accumulator is `kind:type:column:statistic:first word:first word in a window`. #}
{% set ACCUMULATORS = option("ACCUMULATORS", ["count:u32:0:0:0:0,exact:f32:0:1:1:1,min:f32:0:2:13:4,max:i32:1:3:14:5,wide:i32:1:4:15:6,add:u32:1:5:17:8"]) | split(",") | list %}
{% set COLUMNS = option("COLUMNS", [2]) %}
{% set MODE = option("MODE", ["direct", "windowed", "cached", "fold"]) %}
{{ atomics("totals") }}
{% include "table/group_totals.wgsl" %}
{{ order("f32") }}

// The words that a slot has, and the slots. Each word has a plane.
const WORDS = {{ option("WORDS", [18]) }}u;
const SLOTS = {{ option("SLOTS", [32]) }}u;
const WINDOW_WORDS = {{ option("WINDOW_WORDS", [9]) }}u;
const WINDOWS = {{ option("WINDOWS", [256]) }}u;
var<workgroup> wg_near: array<atomic<u32>, WORDS * SLOTS>;
var<workgroup> wg_window: array<atomic<u32>, WINDOW_WORDS * WINDOWS>;

var<private> scales: array<Scale, 6>;
var<private> has_left_window: bool;

fn start_adding() {
    {% for accumulator in ACCUMULATORS %}
    {% set kind, type, column, statistic, first, narrow = accumulator | split(":") %}
    {% if kind == "exact" %}
    scales[{{ statistic }}] = {{ "scale_for(0u, 0u)" if MODE == "direct" else "scale_of(" ~ statistic ~ "u)" }};
    {% endif %}
    {% endfor %}
}

fn finish_adding() {
    if has_left_window { store_totals(HAS_LEFT_WINDOW, 1u); }
}

// Two neighbouring digits of a wide sum, of which the high one is small, and the number of the low one.
struct Pair { digit: u32, low: u32, high: u32 }

// Nothing unless the row `goes` and `bits` is finite.
fn float_pair(bits: u32, scale: Scale, goes: bool) -> Pair {
    let exponent = (bits >> 23u) & 0xFFu;
    let place = max(exponent, 1u) + (scale.shift - 1u);
    let sign = select(0, (bitcast<i32>(bits) >> 31u) | 1, goes & (exponent != 0xFFu));
    let signed = sign * i32((bits & 0x7FFFFFu) | (min(exponent, 1u) << 23u));
    let low = bitcast<u32>(signed) << (place % 32u);
    return Pair(place / 32u, low, bitcast<u32>((signed >> 1u) >> (31u - place % 32u)) + (low >> 31u));
}

// Where a wide sum's digit 0 is or would be, and where its digits end; then its window and its end in `totals`.
struct Digits { zero: u32, end: u32, far_window: u32, far_end: u32 }

// What overflows into the next digit when `digit` is added to `old`: −1, 0 or 1.
fn carry_of(old: u32, digit: u32) -> u32 {
    let sum = old + digit;
    return select(0u, bitcast<u32>(bitcast<i32>(digit) >> 31u) | 1u, bitcast<i32>((old ^ sum) & (digit ^ sum)) < 0);
}

// What the low digit of each wide sum held before a row was added.
struct Olds { digits: array<u32, {{ ACCUMULATORS | length }}> }

{% macro digits(to, accumulator) -%}
{% set kind, type, column, statistic, first, narrow = accumulator | split(":") -%}
{% set window = "scales[" ~ statistic ~ "].window" if kind == "exact" else "0u" -%}
{% set far_end = first ~ "u + " ~ ("EXACT_DIGITS" if kind == "exact" else "2u") -%}
{% if to == "window" -%}
Digits({{ narrow }}u - {{ window }}, {{ narrow }}u + {{ 3 if kind == "exact" else 2 }}u,
{%- else -%}
Digits({{ first }}u, {{ far_end }},
{%- endif %} {{ first }}u + {{ window }}, {{ far_end }})
{%- endmacro %}

{% macro pair(accumulator, columns) -%}
{% set kind, type, column, statistic, first, narrow = accumulator | split(":") -%}
{% set value = word("values", column | int, columns) -%}
{% if kind == "exact" -%}
float_pair({{ value }}, scales[{{ statistic }}], goes)
{%- else -%}
Pair(0u, select(0u, {{ value }}, goes), {{ "0u" if type == "i32" else "select(0u, " ~ value ~ " >> 31u, goes)" }})
{%- endif %}
{%- endmacro %}

fn is_infinite(bits: u32) -> bool { return bits << 1u == 0xFF000000u; }

fn fits_windows(values: {{ words(COLUMNS) }}) -> bool {
    var fits = true;
    {% for accumulator in ACCUMULATORS %}
    {% set kind, type, column, statistic, first, narrow = accumulator | split(":") %}
    {% if kind == "exact" %}
    {
        let bits = {{ word("values", column | int, COLUMNS) }};
        let is_inside = float_pair(bits, scales[{{ statistic }}], true).digit - scales[{{ statistic }}].window < 2u;
        fits &= select(is_inside | (bits << 1u == 0u), !is_infinite(bits), !is_finite(bits));
    }
    {% endif %}
    {% endfor %}
    return fits;
}

{% for to in ["far", "near", "window"] %}
{% set slot_word = "&wg_" ~ to ~ "[word * " ~ ("SLOTS" if to == "near" else "WINDOWS") ~ " + at]" %}
{% for op in ["Add", "Max", "Or"] %}
// A value of 0 changes nothing. Where threads seldom collide in workgroup memory, that costs less than a branch.
fn {{ to }}_{{ op | lower }}(at: u32, word: u32, value: u32) -> u32 {
    {% if to == "far" or MODE == "cached" %}if value == 0u { return 0u; }{% endif %}
    return {% if to == "far" %}atomic_{{ op | lower }}_totals(total_word(at, word), value){% else %}atomic{{ op }}({{ slot_word }}, value){% endif %};
}
{% endfor %}

// A word in workgroup memory is left zeroed.
fn {{ to }}_take(at: u32, word: u32) -> u32 {
    return {% if to == "far" %}load_totals(total_word(at, word)){% else %}atomicExchange({{ slot_word }}, 0u){% endif %};
}

fn {{ to }}_add_digit(at: u32, digits: Digits, word: u32, digit: u32) -> u32 {
    {% if to == "far" %}
    has_left_window |= (digit != 0u) & (word - digits.far_window >= 3u);
    {% endif %}
    return {{ to }}_add(at, word, digit);
}

fn {{ to }}_ripple(at: u32, digits: Digits, first: u32, digit: u32) {
    var carry = digit;
    for (var word = first; (carry != 0u) & (word < digits.end); word++) {
        carry = carry_of({{ to }}_add_digit(at, digits, word, carry), carry);
    }
    {% if to == "window" %}
    far_ripple(at, Digits(0u, digits.far_end, digits.far_window, 0u), digits.far_window + 3u, carry);
    {% endif %}
}

fn {{ to }}_low_word(digits: Digits, pair: Pair) -> u32 {
    {% if to == "window" %}
    // A pair of zeros may have any digit.
    return digits.end - 2u - min(digits.end - 2u - digits.zero - pair.digit, 1u);
    {% else %}
    return digits.zero + pair.digit;
    {% endif %}
}

// Adds a row if it `goes`. That takes two steps, so that several rows can wait for their atomics together.
fn {{ to }}_start_row(at: u32, values: {{ words(COLUMNS) }}, goes: bool) -> Olds {
    var olds = Olds();
    {% for accumulator in ACCUMULATORS %}
    {% set kind, type, column, statistic, first, narrow = accumulator | split(":") %}
    {% set own = (narrow if to == "window" else first) ~ "u" %}
    {% set value = word("values", column | int, COLUMNS) %}
    {% set ordered = "to_ordered(" ~ value ~ ")" if type == "f32" else "(" ~ value ~ " ^ 0x80000000u)" if type == "i32" else value %}
    {% if kind == "exact" or kind == "wide" %}
    {
        let digits = {{ digits(to, accumulator) }};
        let pair = {{ pair(accumulator, COLUMNS) }};
        olds.digits[{{ loop.index0 }}] = {{ to }}_add_digit(at, digits, {{ to }}_low_word(digits, pair), pair.low);
    }
    {% else %}
    {% set term = {"count": "1u", "add": value, "min": "~" ~ ordered, "max": ordered}[kind] %}
    {{ to }}_{{ "max" if kind == "min" or kind == "max" else "add" }}(at, {{ own }}, select(0u, {{ term }}, goes{{ " & !is_nan(" ~ value ~ ")" if type == "f32" else "" }}));
    {% endif %}
    {% endfor %}
    return olds;
}

fn {{ to }}_finish_row(at: u32, values: {{ words(COLUMNS) }}, goes: bool, olds: Olds) {
    {% for accumulator in ACCUMULATORS %}
    {% set kind, type, column, statistic, first, narrow = accumulator | split(":") %}
    {% set value = word("values", column | int, COLUMNS) %}
    {% if kind == "exact" or kind == "wide" %}
    {
        let digits = {{ digits(to, accumulator) }};
        let pair = {{ pair(accumulator, COLUMNS) }};
        let word = {{ to }}_low_word(digits, pair) + 1u;
        let high = pair.high + carry_of(olds.digits[{{ loop.index0 }}], pair.low);
        let carry = carry_of({{ to }}_add_digit(at, digits, word, high), high);
        if carry != 0u { {{ to }}_ripple(at, digits, word + 1u, carry); }
        {% if kind == "exact" and to != "window" %}
        if goes & is_infinite({{ value }}) {
            {{ to }}_or(at, digits.end, 1u << ({{ value }} >> 31u));
            has_left_window = true;
        }
        {% endif %}
    }
    {% endif %}
    {% endfor %}
}
{% endfor %}

{% for source, to in [["near", "near"], ["near", "far"], ["far", "far"], ["window", "far"]] %}
// Adds what `slot` has gathered.
fn move_{{ source }}_{{ to }}(slot: u32, at: u32) {
    {% for accumulator in ACCUMULATORS %}
    {% set kind, type, column, statistic, first, narrow = accumulator | split(":") %}
    {% set own = (narrow if source == "window" else first) ~ "u" %}
    {% if kind == "exact" or kind == "wide" %}
    {
        let given = {{ digits(source, accumulator) }};
        let digits = {{ digits(to, accumulator) }};
        for (var word = {{ own }}; word < given.end; word++) {
            {{ to }}_ripple(at, digits, word - given.zero + digits.zero, {{ source }}_take(slot, word));
        }
        {% if kind == "exact" and source != "window" %}
        let signs = {{ source }}_take(slot, given.end);
        if signs != 0u { {{ to }}_or(at, digits.end, signs); }
        {% endif %}
    }
    {% else %}
    {
        let value = {{ source }}_take(slot, {{ own }});
        if value != 0u { {{ to }}_{{ "max" if kind == "min" or kind == "max" else "add" }}(at, {{ first }}u, value); }
    }
    {% endif %}
    {% endfor %}
}
{% endfor %}
