// The twin of `Span` in the example's Rust.
struct Span {
    start: f32,
    end: f32,
    id: u32,
    thread: u32,
    depth: u32,
    parent: u32,
}
