{# Declares `fn NAME_byte(at) -> u32`, for the table of words called NAME. #}
{% macro byte_reader(name) %}
fn {{ name }}_byte(at: u32) -> u32 {
    return (load_{{ name }}(at / 4u) >> (8u * (at % 4u))) & 0xFFu;
}
{% endmacro %}
