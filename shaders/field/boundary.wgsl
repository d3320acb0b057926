// What a convolution reads outside its field. Needs BOUNDARY, and a `size` parameter.

// The place in the field that stands for `at`. With a zero boundary it may be outside.
fn fold(at: vec2i) -> vec2u {
    let len = vec2i(size());
    {% if BOUNDARY == "wrap" %}
    // Some drivers get the remainder of a negative number wrong.
    let is_negative = at < vec2i();
    let rest = vec2u(select(at, -1 - at, is_negative)) % size();
    return select(rest, size() - 1u - rest, is_negative);
    {% elif BOUNDARY == "clamp" %}
    return vec2u(clamp(at, vec2i(), len - 1));
    {% else %}
    return vec2u(at);
    {% endif %}
}
