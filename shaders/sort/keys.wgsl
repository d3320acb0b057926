// Keys of one or two words. Memory holds their own bits, and `encoded` keys ascend in their `compared` bits.
{% from "lib/order.wgsl" import order %}
{{ param("flip", KEY_WORDS) }}
{{ param("compared", KEY_WORDS) }}

alias Key = {{ words(KEY_WORDS) }};

{{ order("f32" if option("IS_FLOAT", [false]) else "u32") }}

{% if KEY_WORDS == 1 %}
fn encoded(key: Key) -> Key { return to_ordered(key) ^ flip(); }
fn decoded(key: Key) -> Key { return from_ordered(key ^ flip()); }
fn bits_from(key: Key, shift: u32) -> u32 { return key >> shift; }
fn bits_below(key: Key, shift: u32) -> Key { return key & ((1u << shift) - 1u); }
fn bit_length(key: Key) -> u32 { return 32u - countLeadingZeros(key); }
fn is_below(a: Key, b: Key) -> bool { return a < b; }
fn lesser(a: Key, b: Key) -> Key { return min(a, b); }
fn greater(a: Key, b: Key) -> Key { return max(a, b); }
fn minus(a: Key, b: Key) -> Key { return a - b; }
{% else %}
fn encoded(key: Key) -> Key { return key ^ flip(); }
fn decoded(key: Key) -> Key { return key ^ flip(); }

fn bits_from(key: Key, shift: u32) -> u32 {
    let low = select(key.x, key.y, shift >= 32u);
    let high = select(key.y, 0u, shift >= 32u);
    return (low >> (shift & 31u)) | ((high << 1u) << (31u - (shift & 31u)));
}

fn bits_below(key: Key, shift: u32) -> Key {
    let mask = (1u << (shift & 31u)) - 1u;
    return key & select(Key(mask, 0u), Key(0xFFFFFFFFu, mask), shift >= 32u);
}

fn bit_length(key: Key) -> u32 {
    return select(32u - countLeadingZeros(key.x), 64u - countLeadingZeros(key.y), key.y != 0u);
}

fn is_below(a: Key, b: Key) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }
fn lesser(a: Key, b: Key) -> Key { return select(b, a, is_below(a, b)); }
fn greater(a: Key, b: Key) -> Key { return select(a, b, is_below(a, b)); }
fn minus(a: Key, b: Key) -> Key { return a - b - Key(0u, u32(a.x < b.x)); }
{% endif %}
