//! Faults that cut across operations: those that GPU libraries have shipped, garbage, races and size.

mod garbage;
mod known;
mod large;
mod limits;
mod races;
mod unbuilt;

use gpu_primitives::{Builder, Map, Plan, Result, Row, Rows};
use gpu_testkit::{Device, devices, fastest};

/// The device of that name, unless `GPU_TEST_DEVICES` leaves it out.
fn device(name: &str) -> &'static Device {
    devices().into_iter().find(|device| device.name == name).unwrap_or(fastest())
}

fn setting(variable: &str) -> Option<u32> {
    let text = std::env::var(variable).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{variable} must be a number")))
}

/// Starts a map that gives the WGSL `expression` of `row`, and of `x` and `y` if they are bound.
fn formula<'a, T: Row>(graph: &'a mut Builder, expression: &str) -> Map<'a, T> {
    const TEMPLATE: &str = "fn map(row: u32, x: u32, y: u32) -> u32 { return u32(EXPRESSION); }";
    graph.map(TEMPLATE.replace("EXPRESSION", expression))
}

/// Comparisons that the GPU makes, so that runs follow each other closely and large results stay there.
///
/// Equal rows are counted too, so a comparison that skips rows fails.
#[derive(Default)]
struct Comparisons(Vec<(&'static str, Rows<u32>, u32)>);

impl Comparisons {
    /// Expects the first rows of `got` to have the bits of `want` in every run.
    fn expect<T>(
        &mut self,
        graph: &mut Builder,
        name: &'static str,
        got: Rows<T>,
        want: Rows<T>,
    ) -> Result<()> {
        const COMPARE: &str = r#"
            {{ rows("got", 1) }} {{ rows("want", 1) }} {{ atomics("tally") }} {{ tile(256) }}
            @compute @workgroup_size(256)
            fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
                var tally = vec2u();
                for (var tile = group.x; tile < tile_count(); tile += group_count()) {
                    let row = first_row() + tile * 256u + thread;
                    if row < end_row() { tally += select(vec2u(0u, 1u), vec2u(1u, 0u), load_got(row) == load_want(row)); }
                }
                atomic_add_tally(0u, tally.x);
                if tally.y > 0u { atomic_add_tally(1u, tally.y); }
            }"#;
        let (got, tally) = (graph.slice(got.without_count(), ..want.capacity())?, graph.persistent(name, 2)?);
        let kernel = graph.kernel("compare", COMPARE).bind("got", got).bind("want", want.without_count());
        kernel.bind("tally", tally).max_groups(1024).dispatch()?;
        self.0.push((name, tally, want.capacity()));
        Ok(())
    }

    #[track_caller]
    fn assert<P>(&self, plan: &Plan<P>, runs: u32, case: impl std::fmt::Debug) {
        for &(name, tally, len) in &self.0 {
            let tally = plan.read(tally).unwrap();
            assert_eq!(
                tally,
                [len.wrapping_mul(runs), 0],
                "the equal and unequal rows of {name}, in {case:?}"
            );
        }
    }
}
