//! Random calls, most of them wrong. Each is refused by the call itself, or gives shaders and bindings that wgpu accepts.

use gpu_core_exec::{Builder, Capabilities, Error, Graph, Layout, Len, Result, Rows, Window};
use gpu_testkit::{check, noop, proptest::prelude::*};

use super::each_row;

/// What to call, and numbers to make its arguments from.
type Call = (u8, [u32; 3]);

fn kernel(graph: &mut Builder, kinds: u32, from: Rows<u32>, to: Rows<u32>) -> Result<()> {
    let load = ["rows", "table", "window"][kinds as usize % 3];
    let store = ["rows", "table", "list"][kinds as usize / 3 % 3];
    let loaded = if kinds & 16 == 0 && load != "window" { "load4_x(row)[1]" } else { "load_x(row)" };
    let body = match kinds & 32 == 0 && store != "list" {
        true => format!("store4_y(row, array({loaded}, 1u, 2u, 3u));"),
        false => format!("store_y(row, {loaded});"),
    };
    let shader = each_row(&format!(r#"{{{{ {load}("x", "u32") }}}} {{{{ {store}("y", "u32") }}}}"#), &body);
    let kernel = graph.kernel("kernel", shader).over(from).bind("y", to).in_place();
    match load {
        "window" => kernel.bind("x", Window::new(from, kinds % 5, 2)).dispatch().map(drop),
        _ => kernel.bind("x", from).dispatch().map(drop),
    }
}

fn call(graph: &mut Builder, all: &[Rows<u32>], (what, [a, b, n]): Call) -> Result<Rows<u32>> {
    let [x, y] = [a, b].map(|choice| all[choice as usize % all.len()]);
    let len = x.capacity().min(y.capacity());
    let both = |graph: &mut Builder| Ok::<_, Error>([graph.slice(x, ..len)?, graph.slice(y, ..len)?]);
    match what {
        0 => graph.slice(x, n % 70..),
        1 => graph.slice(x, (b % 2000).min(n % 2000)..(b % 2000).max(n % 2000)),
        2 => graph.view(x, Layout::new(b % 300).offset((4 * (n % 70)).into()).stride(4 << (n % 3))),
        3 => graph.concat(&[x, y]),
        4 => Ok(x.with_count(y.first())),
        5 => graph.constant(x.first(), y),
        6 => {
            let [x, y] = both(graph)?;
            graph.map("fn map(x: u32, y: u32) -> u32 { return x + y; }").bind("x", x).bind("y", y).lazy()
        }
        7 => {
            let pair = both(graph).and_then(|both| graph.zip(&both.map(Rows::erase)))?;
            graph.field(pair, 4 * (n as usize % 3))
        }
        8 => graph.map("fn map(v: u32, k: u32) -> u32 { return v * k; }").bind("k", y.first()).before(x),
        9 => graph.store(x),
        10 => graph.export(x),
        11 => graph.when(y.first(), |graph| graph.fill(x, 1)),
        12 => graph.sliced(1 + n % 900, |graph| graph.copy(x, y)),
        13 => graph.row_numbers(Len::from(x)),
        _ => both(graph).and_then(|[x, _]| kernel(graph, n, x, y)).map(|()| y),
    }
}

#[test]
fn no_sequence_of_calls_panics_or_upsets_the_device() {
    let mut capabilities = Capabilities::baseline();
    capabilities.limits.max_storage_buffer_binding_size = 4096;
    capabilities.limits.max_storage_buffers_per_shader_stage = 4;
    let context = noop(&capabilities);
    check(200, prop::collection::vec((0..18u8, any::<[u32; 3]>()), 1..24), |calls| {
        let mut graph = Graph::<()>::new(&context, "random");
        let mut all = [0, 3, 402, 1000, 2500].map(|len| graph.persistent("rows", len).unwrap()).to_vec();
        for next in calls {
            all.extend(call(&mut graph, &all, next));
        }
        graph.compile().and_then(|mut plan| plan.submit(&())).unwrap();
    });
}
