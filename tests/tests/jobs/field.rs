//! The `vector_field` example.

use gpu_testkit::{Harness, fastest};

#[path = "../../examples/vector_field/scene.rs"]
mod scene;

const PANEL: usize = 40;

#[test]
fn the_picture_shows_each_derivative_where_the_fields_have_it() {
    let mut test = Harness::new(fastest());
    let picture = scene::declare(&mut test, 32, PANEL as u32).unwrap();
    let pixels = test.run().read(picture);
    let at = |panel: usize, x: usize, y: usize| {
        pixels[(panel / 2 * PANEL + y) * 2 * PANEL + panel % 2 * PANEL + x].to_le_bytes().map(i32::from)
    };
    let is_dark = |pixel: [i32; 4]| pixel[..3].iter().all(|&channel| channel < 40);
    let warmth = |[red, _, blue, _]: [i32; 4]| red - blue;

    assert!((0..4).all(|panel| is_dark(at(panel, 0, 0))), "the corners are empty");
    assert!(!is_dark(at(0, 12, 24)), "the large hill has slopes");
    assert!(warmth(at(1, 20, 13)) > 50 && warmth(at(1, 20, 26)) < -50, "the source is above the sink");
    assert!(is_dark(at(1, 9, 20)) && !is_dark(at(2, 9, 20)), "the ring has curl, but no divergence");
    assert!(is_dark(at(2, 20, 11)), "the source has no curl");
    assert!(
        warmth(at(3, 12, 24)) < -30 && warmth(at(3, 28, 23)) > 30,
        "a hill is concave, and the well convex"
    );
}
