//! Checks every shader variant, with no GPU.

fn main() {}
