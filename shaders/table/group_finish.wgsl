// Turns the accumulators of `table/group_accumulate.wgsl` into the bits of a group's statistic.
//
// Floats are put together from integers, so that subnormals, infinities and rounding do not
// depend on the device.
{% from "lib/order.wgsl" import order %}
{% set TYPE = option("TYPE", ["f32", "i32", "u32"]) %}
{{ table("totals", "u32") }}
{% include "table/group_totals.wgsl" %}
{{ param("statistic", "u32") }}
{{ param("first_word", "u32") }}
{{ order(TYPE) }}

const INFINITY = 0x7F800000u;
const NAN = 0x7FC00000u;

fn total(group: u32, word: u32) -> u32 {
    return load_totals(total_word(group, first_word() + word));
}

fn plain(row: u32) -> u32 { return total(row, 0u); }

// With no rows these give NaN, or an integer's identity.
fn least(row: u32) -> u32 { return from_ordered(~total(row, 0u)); }
fn greatest(row: u32) -> u32 { return from_ordered(total(row, 0u)); }

fn wide_sum(row: u32) -> vec2u {
    return vec2u(total(row, 0u), total(row, 1u) - (total(row, 0u) >> 31u));
}

// `top` × 2^(exponent − 31). Bit 31 of `top` is set unless it is zero, and bit 0 stands for all lower ones.
struct Unpacked { sign: u32, top: u32, exponent: i32 }

{% for DIGITS in ([3, 11] if TYPE == "f32" else [2]) %}
// The digits from `first` on, where digit 0 counts units of 2^`unit`.
fn unpack_{{ DIGITS }}(group: u32, first: u32, unit: i32) -> Unpacked {
    // From signed digits to two's complement.
    var borrow = 0u;
    {% for k in range(DIGITS) %}
    let digit{{ k }} = total(group, first + {{ k }}u);
    let word{{ k }} = digit{{ k }} - borrow;
    borrow = u32(bitcast<i32>(digit{{ k }}) < i32(borrow));
    {% endfor %}
    let is_negative = {{ "false" if TYPE == "u32" else "word1 >= 0x80000000u" if TYPE == "i32" else "borrow != 0u" }};

    // The highest word of the magnitude that is not zero, the one below it, and all the rest.
    var top = vec3u();
    var place = 0;
    var below = vec2u();
    var carry = u32(is_negative);
    {% for k in range(DIGITS) %}
    let magnitude{{ k }} = select(word{{ k }}, ~word{{ k }}, is_negative) + carry;
    carry &= u32(magnitude{{ k }} == 0u);
    if magnitude{{ k }} != 0u {
        top = vec3u(magnitude{{ k }}, below);
        place = {{ 32 * k }};
    }
    below = vec2u(magnitude{{ k }}, below.x | below.y);
    {% endfor %}
    let zeros = countLeadingZeros(top.x) % 32u;
    let bits = (top.x << zeros) | ((top.y >> 1u) >> (31u - zeros)) | u32(((top.y << zeros) | top.z) != 0u);
    return Unpacked(u32(is_negative) << 31u, bits, unit + 32 * i32(first) + place + 31 - i32(zeros));
}
{% endfor %}

fn unpack_sum(group: u32) -> Unpacked {
    {% if TYPE == "f32" %}
    let scale = scale_of(statistic());
    let unit = -149 - i32(scale.shift);
    if load_totals(HAS_LEFT_WINDOW) == 0u { return unpack_3(group, scale.window, unit); }
    return unpack_11(group, 0u, unit);
    {% else %}
    return unpack_2(group, 0u, 0);
    {% endif %}
}

// The nearest f32, ties to even.
fn pack(number: Unpacked) -> u32 {
    if number.top == 0u { return 0u; }
    if number.exponent > 127 { return number.sign | INFINITY; }
    let shift = u32(clamp(-126 - number.exponent, 0, 31));
    let top = (number.top >> shift) | u32((number.top & ((1u << shift) - 1u)) != 0u);
    let rounds_up = (top & 0xFFu) + ((top >> 8u) & 1u) > 0x80u;
    return number.sign | ((u32(max(number.exponent + 126, 0)) << 23u) + (top >> 8u) + u32(rounds_up));
}

fn unless_infinite(group: u32, finite: u32) -> u32 {
    {% if TYPE == "f32" %}
    if load_totals(HAS_LEFT_WINDOW) == 0u { return finite; }
    let signs = total(group, EXACT_DIGITS);
    if signs != 0u { return select(INFINITY | ((signs >> 1u) << 31u), NAN, signs == 3u); }
    {% endif %}
    return finite;
}

fn exact_sum(row: u32) -> u32 {
    return unless_infinite(row, pack(unpack_sum(row)));
}

// The count follows the sum's words. Dividing before packing keeps a sum past `f32::MAX` finite.
fn mean(row: u32) -> u32 {
    let count = total(row, {{ "EXACT_DIGITS + 1u" if TYPE == "f32" else "2u" }});
    if count == 0u { return NAN; }
    var number = unpack_sum(row);
    if number.top != 0u {
        let quotient = bitcast<u32>(f32(number.top) / f32(count));
        number.top = (quotient << 8u) | 0x80000000u;
        number.exponent += i32(quotient >> 23u) - 127 - 31;
    }
    return unless_infinite(row, pack(number));
}
