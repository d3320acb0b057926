// The ends of `field/cyclic.wgsl` for Bluestein's method, which turns a transform of `len_chirp()` values into
// a cyclic convolution of twice as many, less two, or more.
//
// Needs:    `input` and `output` hold exactly the signals.
// CPU twin: reference::fft
{% set IS_PADDED = true %}
{{ table("input", "vec2f") }}
{{ table("output", "vec2f") }}
// exp(-pi i j^2 / len) for j below `len`, conjugated for an inverse transform.
{{ table("chirp", "vec2f") }}

struct Signal { row: u32, first: u32 }

fn open_signal(group: u32, within: u32, first: u32) -> Signal {
    return Signal((group * len_chirp() + first) * {{ STRIDE }} + within, first);
}

fn factor(signal: Signal, offset: u32) -> vec2f {
    return load_chirp(signal.first + offset);
}

fn take(signal: Signal, offset: u32) -> vec2f {
    let value = times(load_input(signal.row + offset * {{ STRIDE }}), factor(signal, offset));
    return select(vec2f(), value, signal.first + offset < len_chirp());
}

fn give(signal: Signal, offset: u32, value: vec2f) {
    store_output(select(0xFFFFFFFFu, signal.row + offset * {{ STRIDE }}, signal.first + offset < len_chirp()), value);
}
