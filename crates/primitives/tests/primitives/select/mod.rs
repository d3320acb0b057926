//! Masks, scans, reductions, compaction and gathering.

mod compaction;
mod gather;
mod mask;
mod reduction;
mod reference;
mod scan;

use gpu_primitives::{Context, Operator};
use gpu_testkit::{Device, Harness, devices, fastest, random_u32};

/// A flag that is set for `percent` of random words, and then to any nonzero word.
fn flag(random: u32, percent: u32) -> u32 {
    if random % 100 < percent { 1 << (random >> 27) } else { 0 }
}

/// Each device with random rows, at lengths on both sides of any likely tile and at one of many tiles.
fn tile_edges() -> impl Iterator<Item = (&'static Device, Vec<u32>)> {
    let tiles = [1, 2, 3, 4, 7, 8, 15, 16, 30, 31, 32, 62].into_iter().map(|items| 256 * items);
    let lens =
        [0, 1, 31, 32, 33, 300_007].into_iter().chain(tiles.flat_map(|tile| [tile - 1, tile, tile + 1]));
    lens.flat_map(|len| devices().into_iter().map(move |device| (device, random_u32(len.into(), len))))
}

/// x ↦ `[0]` x + `[1]`, wrapping. Composing these is associative, and does not commute.
type Affine = [u32; 2];

const NO_CHANGE: Affine = [1, 0];

fn affine(random: u32) -> Affine {
    [random | 1, random.rotate_left(13)]
}

fn compose(first: Affine, then: Affine) -> Affine {
    [first[0].wrapping_mul(then[0]), first[1].wrapping_mul(then[0]).wrapping_add(then[1])]
}

fn composition() -> Operator<Affine> {
    let wgsl = "fn combine(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x * b.x, a.y * b.x + b.y); }";
    Operator::wgsl(wgsl, NO_CHANGE)
}

/// Any float, and often a zero, an infinity or a NaN.
fn awkward_float(random: u32) -> f32 {
    const SPECIAL: [u32; 6] = [0, 1 << 31, 0x7F80_0000, 0xFF80_0000, 0x7FC0_0001, 0xFFC0_0000];
    f32::from_bits(SPECIAL.get(random as usize % 64).copied().unwrap_or(random))
}

/// A graph that runs no shader, for mistakes.
fn dry_test() -> Harness {
    Harness::new(&gpu_testkit::noop(&gpu_primitives::Capabilities::baseline()))
}

/// The lesser float. `b` is skipped if it is NaN, and −0 is below +0.
fn least(a: f32, b: f32) -> f32 {
    if !b.is_nan() && b.total_cmp(&a).is_lt() { b } else { a }
}

fn greatest(a: f32, b: f32) -> f32 {
    -least(-a, -b)
}

/// The fastest device, with most tiles of a look-back stalled.
fn stalling() -> Context {
    fastest().with_tuning("look_back.force_fallback", 1)
}

/// The device with default WebGPU limits, unless `GPU_TEST_DEVICES` leaves it out.
fn plainest() -> &'static Device {
    devices().into_iter().find(|device| device.name == "baseline").unwrap_or(fastest())
}
