//! The `raycast` example against brute force.

use glam::{DVec3, Vec3};
use gpu_primitives::BvhHit;
use gpu_testkit::{Harness, fastest};
use gpu_tests::{mesh::Mesh, shared_data};

#[path = "../../examples/raycast/scene.rs"]
mod scene;

const SIZE: u32 = 40;

/// Möller and Trumbore's test: the distance, and the least barycentric coordinate of the hit.
fn intersect(direction: DVec3, [a, b, c]: [DVec3; 3]) -> (f64, f64) {
    let (p, s) = (direction.cross(c - a), scene::EYE.as_dvec3() - a);
    let (q, determinant) = (s.cross(b - a), (b - a).dot(p));
    let (u, v) = (s.dot(p) / determinant, direction.dot(q) / determinant);
    ((c - a).dot(q) / determinant, u.min(v).min(1.0 - u - v))
}

/// Renders `mesh`, and compares every `step`-th ray with all triangles.
fn check(mesh: &Mesh, step: usize) {
    let mut test = Harness::new(fastest());
    let frame = scene::declare(&mut test, mesh, SIZE, 8).unwrap();
    let (directions, hits) = (test.export(frame.directions).unwrap(), test.export(frame.hits).unwrap());
    let pixels = test.export(frame.pixels).unwrap();
    let run = test.run();
    let (hits, pixels) = (run.read(hits), run.read(pixels));

    let triangles: Vec<_> =
        mesh.triangles.iter().map(|corners| corners.map(|corner| corner.as_dvec3())).collect();
    for (pixel, (direction, hit)) in run.read(directions).into_iter().zip(&hits).enumerate().step_by(step) {
        let direction = Vec3::from(direction).as_dvec3();
        // A ray within rounding of an edge may or may not hit.
        let sure = triangles
            .iter()
            .map(|&corners| intersect(direction, corners))
            .filter(|&(_, inside)| inside > 1e-4);
        let nearest = sure.map(|(distance, _)| distance).fold(f64::INFINITY, f64::min);
        assert!(
            f64::from(hit.distance) <= nearest + 1e-4,
            "pixel {pixel} has {hit:?}, but a triangle is at {nearest}"
        );
        if *hit != BvhHit::NONE {
            let (distance, inside) = intersect(direction, triangles[hit.id as usize]);
            assert!(
                inside > -1e-4 && (distance - f64::from(hit.distance)).abs() < 1e-4,
                "pixel {pixel} has {hit:?}"
            );
        }
    }

    let lit = pixels.iter().zip(&hits).filter(|(_, hit)| **hit != BvhHit::NONE);
    let reds: Vec<_> = lit.map(|(pixel, _)| pixel & 0xFF).collect();
    assert!(reds.len() > pixels.len() / 8, "only {} rays hit", reds.len());
    // With nothing in the way, even a face that looks down would get about 127.
    assert!(
        reds.iter().any(|&red| red < 100) && reds.iter().any(|&red| red > 200),
        "no shadow or no light: {reds:?}"
    );
}

#[test]
fn hits_on_a_knot_match_brute_force() {
    check(&Mesh::knot(), 37);
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn hits_on_spot_match_brute_force() {
    check(&Mesh::load(&shared_data("spot.obj")).unwrap(), 7);
}
