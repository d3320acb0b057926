// Particles that fall in the unit square and push their neighbours away.
{% from "lib/grid.wgsl" import spatial_grid, each_neighbour %}
{% include "showcase/particle.wgsl" %}
{{ spatial_grid(2) }}
{{ param("grid", "SpatialGrid") }}
{{ table("offsets", "u32") }}
{{ table("ids", "u32") }}
{{ table("others", "Particle") }}

// Two emitters take turns. Their low-discrepancy sequences are exact in a float.
fn emit(row: u32, frame: u32, rate: u32, lifetime: u32) -> Particle {
    let id = frame * rate + row;
    let spread = vec2f((id * vec2u(0xC13FA9A9u, 0x91E10DA5u)) >> vec2u(16u)) / 65536.0;
    let side = f32(id % 2u);
    let position = vec2f(0.05 + 0.8 * side, 0.6) + 0.1 * spread;
    return Particle(position, vec2f(0.7 - 1.4 * side, 0.5), id, frame + lifetime / 2u + id % (lifetime / 2u + 1u));
}

fn is_alive(own: Particle, frame: u32) -> bool {
    return frame <= own.last_frame;
}

fn advance(own: Particle, radius: f32, push: f32, time_step: f32) -> Particle {
    var force = vec2f(0.0, -2.0) - 0.5 * own.velocity;
    {% call(other) each_neighbour("grid()", "offsets", "ids", "own.position", "radius") %}
        let away = (own.position - load_others({{ other }}).position) / radius;
        force += push * away * max(1.0 - length(away), 0.0);
    {% endcall %}
    var next = own;
    let velocity = own.velocity + time_step * force;
    let free = own.position + time_step * velocity;
    // The walls are mirrors that take most of the speed.
    next.position = saturate(2.0 * saturate(free) - free);
    next.velocity = select(-0.2 * velocity, velocity, free == saturate(free));
    return next;
}
