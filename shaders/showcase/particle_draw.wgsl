// Draws each particle as a square, coloured by its emitter and its speed.
{% include "showcase/particle.wgsl" %}
{{ table("particles", "Particle") }}
{{ param("radius", "f32") }}

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) color: vec3f,
}

@vertex
fn place(@builtin(vertex_index) vertex: u32, @builtin(instance_index) row: u32) -> Corner {
    let own = load_particles(row);
    let corner = vec2f((vec2u(0x32u, 0x2Cu) >> vec2u(vertex)) & vec2u(1u)) - 0.5;
    let tint = select(vec3f(0.2, 0.5, 1.0), vec3f(1.0, 0.45, 0.15), own.id % 2u == 1u);
    return Corner(vec4f(2.0 * own.position - 1.0 + radius() * corner, 0.0, 1.0), tint + 0.3 * length(own.velocity));
}

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    return vec4f(corner.color, 1.0);
}
