{# For the table of words called NAME, declares `NAME_byte(at)`, and `NAME_run(at, len)` for one to four bytes. #}
{% macro byte_reader(name) %}
fn {{ name }}_byte(at: u32) -> u32 {
    return (load_{{ name }}(at / 4u) >> (8u * (at % 4u))) & 0xFFu;
}

fn {{ name }}_run(at: u32, len: u32) -> u32 {
    let shift = 8u * (at % 4u);
    // A shift by 32 would be a shift by 0, so it takes two steps.
    let bytes = (load_{{ name }}(at / 4u) >> shift) | ((load_{{ name }}((at + len - 1u) / 4u) << 1u) << (31u - shift));
    return bytes & (0xFFFFFFFFu >> (32u - 8u * len));
}
{% endmacro %}
