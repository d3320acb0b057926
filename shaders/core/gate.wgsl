// The workgroups of a dispatch under a GPU condition: none unless `value` is above the threshold.
fn map(value: u32, above: u32, size: vec3u) -> vec3u {
    return select(vec3u(), size, value > above);
}
