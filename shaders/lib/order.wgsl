{#
Numbers as their bits, so that no compiler's view of NaN or of signed zero matters.

    {% from "lib/order.wgsl" import order %}
    {{ order("f32") }}   // or "u32" or "i32"

`to_ordered` gives a `u32` that compares as `f32::total_cmp` does, and `from_ordered` goes back.
#}
{% macro order(type) %}
fn to_ordered(bits: u32) -> u32 {
    {% if type == "f32" %}
    return bits ^ (bitcast<u32>(bitcast<i32>(bits) >> 31u) | 0x80000000u);
    {% else %}
    return bits{{ " ^ 0x80000000u" if type == "i32" else "" }};
    {% endif %}
}

fn from_ordered(key: u32) -> u32 {
    {% if type == "f32" %}
    return key ^ (bitcast<u32>(bitcast<i32>(~key) >> 31u) | 0x80000000u);
    {% else %}
    return to_ordered(key);
    {% endif %}
}

fn is_nan(bits: u32) -> bool {
    return {{ "(bits & 0x7FFFFFFFu) > 0x7F800000u" if type == "f32" else "false" }};
}

fn is_finite(bits: u32) -> bool {
    return {{ "(bits & 0x7FFFFFFFu) < 0x7F800000u" if type == "f32" else "true" }};
}
{% endmacro %}
