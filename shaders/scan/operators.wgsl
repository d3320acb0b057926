// The built-in associative operators, on the bits of their operands.
{% from "lib/order.wgsl" import order %}
{% set TYPE = option("TYPE", ["u32", "i32", "f32"]) %}
{{ order(TYPE) }}

fn sum(a: u32, b: u32) -> u32 {
    return {{ "bitcast<u32>(bitcast<f32>(a) + bitcast<f32>(b))" if TYPE == "f32" else "a + b" }};
}

fn saturating_sum(a: u32, b: u32) -> u32 {
    return a + min(b, ~a);
}

fn least(a: u32, b: u32) -> u32 {
    return select(a, b, !is_nan(b) && (is_nan(a) || to_ordered(b) < to_ordered(a)));
}

fn greatest(a: u32, b: u32) -> u32 {
    return select(a, b, !is_nan(b) && (is_nan(a) || to_ordered(b) > to_ordered(a)));
}

// The rest take (low word, high word).
fn sum_64(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn least_64(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, b.y < a.y || (b.y == a.y && b.x < a.x));
}

fn least_of_each(a: vec2u, b: vec2u) -> vec2u {
    return min(a, b);
}
