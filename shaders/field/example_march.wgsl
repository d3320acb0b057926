// The picture of the `vector_field` example: four volumes in a panel each, as packed RGBA.
//
// Vectors are coloured by direction, and scalars orange where positive and blue where negative.
// Opacity follows the magnitude.
{{ table("gradient", "vec3f") }}
{{ table("divergence", "f32") }}
{{ table("curl", "vec3f") }}
{{ table("laplacian", "f32") }}
{{ param("side", "u32") }}

const EYE = vec3f(1.3, 1.7, 3.0);
const STEP = 0.025;

// Scaled so that the largest magnitudes are about 1.
fn voxel(panel: u32, at: vec3u) -> vec3f {
    let row = (at.z * side() + at.y) * side() + at.x;
    switch panel {
        case 0u: { return load_gradient(row) / 3.0; }
        case 1u: { return vec3f(load_divergence(row) / 1.5, 0.0, 0.0); }
        case 2u: { return load_curl(row) / 1.5; }
        default: { return vec3f(load_laplacian(row) / 35.0, 0.0, 0.0); }
    }
}

fn interpolate(panel: u32, p: vec3f) -> vec3f {
    let place = (p + 1.0) * 0.5 * f32(side() - 1u);
    let cell = min(vec3u(place), vec3u(side() - 2u));
    let far = place - vec3f(cell);
    var sum = vec3f();
    {% for k in range(8) %}
    {
        let corner = vec3u({{ k % 2 }}, {{ k // 2 % 2 }}, {{ k // 4 }});
        let weight = mix(1.0 - far, far, vec3f(corner));
        sum += weight.x * weight.y * weight.z * voxel(panel, cell + corner);
    }
    {% endfor %}
    return sum;
}

fn colour(panel: u32, value: vec3f) -> vec3f {
    if panel % 2u == 0u { return 0.55 + 0.45 * value / max(length(value), 1e-6); }
    return select(vec3f(0.15, 0.5, 1.0), vec3f(1.0, 0.55, 0.12), value.x > 0.0);
}

fn map(row: u32, panel_pixels: u32) -> u32 {
    let pixel = vec2u(row % (2u * panel_pixels), row / (2u * panel_pixels));
    let panel = pixel.y / panel_pixels * 2u + pixel.x / panel_pixels;
    let screen = (vec2f(pixel % panel_pixels) + 0.5) / f32(panel_pixels) * 2.0 - 1.0;
    let ahead = normalize(-EYE);
    let right = normalize(cross(ahead, vec3f(0.0, 1.0, 0.0)));
    let ray = normalize(ahead + 0.3 * (screen.x * right + screen.y * cross(ahead, right)));

    // Where the ray is within the unit ball, which the cube holds.
    let middle = dot(-EYE, ray);
    let half_chord = sqrt(max(1.0 - dot(EYE, EYE) + middle * middle, 0.0));
    var light = vec3f();
    var clearness = 1.0;
    for (var t = middle - half_chord; t < middle + half_chord && clearness > 0.01; t += STEP) {
        let value = interpolate(panel, EYE + t * ray);
        let opacity = 1.0 - exp(-14.0 * STEP * dot(value, value));
        light += clearness * opacity * colour(panel, value);
        clearness *= 1.0 - opacity;
    }
    return pack4x8unorm(vec4f(light + clearness * vec3f(0.04, 0.05, 0.07), 1.0));
}
