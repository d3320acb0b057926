// `key_of(bits)` compares as numbers of TYPE do, with −0 equal to +0.
{% from "lib/order.wgsl" import order %}
{% set TYPE = option("TYPE", ["u32", "i32", "f32"]) %}
{{ order(TYPE) }}

fn key_of(bits: u32) -> u32 {
    return to_ordered({{ "select(bits, 0u, bits == 0x80000000u)" if TYPE == "f32" else "bits" }});
}
