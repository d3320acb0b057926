// What a convolution reads outside its field. Needs BOUNDARY, a `size` parameter, and
// IS_NEAR, which promises that places are at most the field's size outside it.

// The place in the field that stands for `at`. With a zero boundary it may be outside.
fn fold(at: vec2i) -> vec2u {
    let len = vec2i(size());
    {% if BOUNDARY == "wrap" and IS_NEAR %}
    return min(vec2u(at), min(vec2u(at + len), vec2u(at - len)));
    {% elif BOUNDARY == "wrap" %}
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

// `value`, which was loaded for a `place` from `fold`, if that is in the field.
fn inside_or_zero(place: vec2u, value: f32) -> f32 {
    return {{ "select(0.0, value, all(place < size()))" if BOUNDARY == "zero" else "value" }};
}
