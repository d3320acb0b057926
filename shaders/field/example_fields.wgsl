// The analytic fields of the `vector_field` example, sampled on a cube from -1 to 1.

fn position(row: u32, side: u32) -> vec3f {
    return vec3f(vec3u(row % side, row / side % side, row / side / side)) * (2.0 / f32(side - 1u)) - 1.0;
}

fn bump(offset: vec3f, radius: f32) -> f32 {
    return exp(-dot(offset, offset) / (radius * radius));
}

// Two hills and a well.
fn potential(row: u32, side: u32) -> f32 {
    let p = position(row, side);
    return bump(p - vec3f(-0.42, -0.25, 0.1), 0.3) + 0.6 * bump(p - vec3f(0.05, 0.5, -0.1), 0.22)
        - 0.8 * bump(p - vec3f(0.45, -0.2, -0.1), 0.26);
}

// A vortex ring around the y axis, which has no divergence, between a source and a sink, which have no curl.
fn flow(row: u32, side: u32) -> vec3f {
    let p = position(row, side);
    let radius = max(length(p.xz), 1e-3);
    let from_core = vec3f(radius - 0.55, p.y, 0.0);
    let swirl = bump(from_core, 0.16) * 0.55 / radius;
    let ring = swirl * vec3f(-p.y * p.x / radius, from_core.x, -p.y * p.z / radius);
    let pole = vec3f(0.0, 0.42, 0.0);
    return ring + (p - pole) * bump(p - pole, 0.25) - (p + pole) * bump(p + pole, 0.25);
}
