//! Ready tests for what is in view.

use bytemuck::{Pod, Zeroable};
use gpu_primitives::{Builder, Contributor, Param, Result, Rows};

use crate::steps::function;

/// Six planes `[a, b, c, d]` with inward unit normals: a point is inside where `ax + by + cz + d ≥ 0` for all.
///
/// A plane that is not finite culls nothing. In WGSL it is the `Frustum` of `lib/frustum.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Frustum {
    /// In any order.
    pub planes: [[f32; 4]; 6],
}

impl Frustum {
    /// What a column-major matrix takes into WebGPU's clip space. Depth may be reversed or infinite.
    pub fn from_view_projection(columns: [[f32; 4]; 4]) -> Self {
        let plane = |(axis, sign, w): (usize, f64, f64)| {
            let plane = columns.map(|column| w * f64::from(column[3]) + sign * f64::from(column[axis]));
            let length = plane[0].hypot(plane[1]).hypot(plane[2]);
            plane.map(|value| (value / length) as f32)
        };
        let sides =
            [(0, 1.0, 1.0), (0, -1.0, 1.0), (1, 1.0, 1.0), (1, -1.0, 1.0), (2, 1.0, 0.0), (2, -1.0, 1.0)];
        Self { planes: sides.map(plane) }
    }
}

/// A lazy mask of the shapes that may be in view: all but those wholly behind one plane.
///
/// A shape that is not finite, or has a negative radius, is never culled.
/// [`VisibilityWorkflow`](crate::VisibilityWorkflow) has an example.
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct FrustumTest {
    /// The function of `visibility/frustum.wgsl`, and its row arguments.
    entry: &'static str,
    columns: Vec<(&'static str, Rows)>,
    components: usize,
    frustum: Param<Frustum>,
}

impl FrustumTest {
    /// Tests spheres, each a centre and then a radius.
    pub fn spheres(spheres: Rows<[f32; 4]>, frustum: Param<Frustum>) -> Self {
        Self {
            entry: "sphere_in_frustum",
            columns: vec![("sphere", spheres.erase())],
            components: 4,
            frustum,
        }
    }

    /// Tests axis-aligned boxes. A corner has three components, or four of which the last is ignored.
    pub fn boxes<const N: usize>(
        minima: Rows<[f32; N]>,
        maxima: Rows<[f32; N]>,
        frustum: Param<Frustum>,
    ) -> Self {
        let columns = vec![("low", minima.erase()), ("high", maxima.erase())];
        Self { entry: "aligned_box", columns, components: N, frustum }
    }

    /// Tests boxes that are each placed by a column-major affine transform.
    pub fn placed_boxes<const N: usize>(
        minima: Rows<[f32; N]>,
        maxima: Rows<[f32; N]>,
        transforms: Rows<[[f32; 4]; 4]>,
        frustum: Param<Frustum>,
    ) -> Self {
        let mut test = Self { entry: "placed_box", ..Self::boxes(minima, maxima, frustum) };
        test.columns.push(("transform", transforms.erase()));
        test
    }
}

impl Contributor for FrustumTest {
    type Output = Rows<u32>;

    fn name(&self) -> &str {
        "frustum test"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<u32>> {
        if !matches!(self.components, 3 | 4) {
            return Err(graph.invalid("minima", format!("has {} components, not 3 or 4", self.components)));
        }
        let map = function(graph, "visibility/frustum", self.entry).define("N", self.components as u32);
        self.columns
            .into_iter()
            .fold(map, |map, (name, rows)| map.bind(name, rows))
            .bind("frustum", self.frustum)
            .lazy()
    }
}
