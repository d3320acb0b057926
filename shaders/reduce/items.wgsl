// What a row brings to each kind of reduction of numbers, and how the result is read.
{% from "lib/order.wgsl" import order %}
{% set TYPE = option("TYPE", ["u32", "i32", "f32"]) %}
{{ order(TYPE) }}

const NOTHING = vec2u(0xFFFFFFFFu);

fn counts_always(bits: u32, mask: bool) -> bool { return mask; }
fn counts_unless_nan(bits: u32, mask: bool) -> bool { return mask && !is_nan(bits); }
fn counts_if_finite(bits: u32, mask: bool) -> bool { return mask && is_finite(bits); }

fn widened(bits: u32, counts: bool) -> vec2u {
    return select(vec2u(), vec2u(bits, {{ "bitcast<u32>(bitcast<i32>(bits) >> 31u)" if TYPE == "i32" else "0u" }}), counts);
}

// The least complement is the greatest key.
fn both_ends(bits: u32, counts: bool) -> vec2u {
    return select(NOTHING, vec2u(to_ordered(bits), ~to_ordered(bits)), counts);
}

fn extent(found: vec2u) -> vec2u {
    return select(vec2u(), vec2u(from_ordered(found.x), from_ordered(~found.y)), found.x <= ~found.y);
}

// The key is the high word, so the lowest row wins a tie.
fn ranked_up(bits: u32, counts: bool, row: u32) -> vec2u {
    return select(NOTHING, vec2u(row, to_ordered(bits)), counts);
}

fn ranked_down(bits: u32, counts: bool, row: u32) -> vec2u {
    return select(NOTHING, vec2u(row, ~to_ordered(bits)), counts);
}

fn winning_row(found: vec2u) -> u32 {
    return found.x;
}
