// The twin of `Particle` in the example's Rust.
struct Particle {
    position: vec2f,
    velocity: vec2f,
    id: u32,
    last_frame: u32,
}
