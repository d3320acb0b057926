// The weights of a separable kernel.
{{ table("along_x", "f32") }}
{{ table("along_y", "f32") }}

fn map(row: u32) -> f32 {
    return load_along_x(row % len_along_x()) * load_along_y(row / len_along_x());
}
