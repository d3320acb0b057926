//! What a user reads after each mistake.

use std::fmt::Write;

use gpu_core_exec::{
    Builder, Capabilities, Dispatch, DispatchCommandBuffer, Error, Layout, Len, Overrides, Result, Rows,
    Shader, Target, TextureInfo, Window, check_variants, core_graph,
    wgpu::{self, TextureFormat},
};

use super::{dry_graph, each_row, plus};

type Mistake<'a> = &'a dyn Fn(&mut Builder, Rows<u32>) -> Result<()>;

/// Makes each mistake in a graph of its own that has four rows `x`, and lists the errors.
fn messages(mistakes: &[Mistake]) -> String {
    mistakes.iter().enumerate().fold(String::new(), |mut text, (position, mistake)| {
        let mut graph = dry_graph::<()>();
        let x = graph.upload("x", &[0u32; 4]).unwrap();
        let outcome = mistake(&mut graph, x).and_then(|()| graph.compile()?.submit(&()));
        writeln!(text, "{}\n", outcome.expect_err(&format!("mistake {position} passed"))).unwrap();
        text
    })
}

const ID: &str = "fn map(x: u32) -> u32 { return x; }";
const LOOK_UP: &str = r#"{{ table("t", "u32") }} fn map(row: u32) -> u32 { return load_t(row); }"#;

#[test]
fn binding_mistakes_name_the_binding() {
    let store = each_row(r#"{{ rows("out", "u32") }}"#, "store_out(row, 1u);");
    let call = each_row(r#"{{ function("f", ["f32"], "u32") }}"#, "_ = f(1.0);");
    let untiled = r#"{{ window("w", "u32") }} @compute @workgroup_size(1) fn main() { _ = load_w(0u); }"#;
    let errors = messages(&[
        &|graph, _| graph.map::<u32>(ID).over(1).lazy().map(drop),
        &|graph, x| graph.map::<u32>(ID).bind("y", x).lazy().map(drop),
        &|graph, x| graph.map::<u32>(ID).bind("x", x).bind("x", x).lazy().map(drop),
        &|graph, _| graph.map::<u32>(ID).bind("x", 1.5f32).over(1).lazy().map(drop),
        &|graph, x| graph.map::<[f32; 2]>(ID).bind("x", x).lazy().map(drop),
        &|graph, _| graph.map::<u32>(ID).bind("x", 1u32).lazy().map(drop),
        &|graph, x| graph.map::<u32>(ID).bind("x", x).over(5).lazy().map(drop),
        &|graph, x| graph.map::<u32>(ID).bind("x", x).function().map(drop),
        &|graph, x| graph.map::<u32>(LOOK_UP).bind("t", x.first()).over(1).lazy().map(drop),
        &|graph, x| {
            let lazy = plus(graph, x, 1u32);
            graph.kernel("store", &*store).bind("out", lazy).dispatch().map(drop)
        },
        &|graph, _| {
            let f = graph.map::<u32>(ID).function()?;
            graph.kernel("call", &*call).bind("f", f).over(1).dispatch().map(drop)
        },
        &|graph, x| {
            let transform = graph.map::<u32>(ID).before::<u32>(x)?;
            graph.export(transform).map(drop)
        },
        &|graph, x| {
            let transform = graph.map::<u32>(ID).before::<u32>(x)?;
            graph.fill(x.with_count(transform.first()), 0).map(drop)
        },
        &|graph, x| {
            let kernel = graph.kernel("untiled", untiled).bind("w", Window::new(x, 1, 1));
            kernel.workgroups(1, 1, 1).dispatch().map(drop)
        },
    ]);
    insta::assert_snapshot!(errors);
}

#[test]
fn operand_mistakes_give_the_values_and_the_way_out() {
    let errors = messages(&[
        &|graph, _| graph.upload("bytes", &[0u8; 4]).map(drop),
        &|graph, _| graph.transient::<[u32; 257]>("wide", 1).map(drop),
        &|graph, _| graph.transient::<u32>("long", u32::MAX).map(drop),
        &|graph, _| graph.import::<[u32; 3]>("odd", &graph.context().zeroed::<u32>("odd", 4)?).map(drop),
        &|graph, x| graph.slice(x, 2..9).map(drop),
        &|graph, x| graph.slice(x.with_count(x.first()), 1..).map(drop),
        &|graph, x| graph.field::<u32, _>(x, 2).map(drop),
        &|graph, x| graph.cast::<u64, _>(x).map(drop),
        &|graph, x| graph.view::<u32, _>(x, Layout::new(1).offset(2)).map(drop),
        &|graph, x| graph.view::<u32, _>(x, Layout::new(3).stride(8)).map(drop),
        &|graph, x| graph.concat(&[x.with_count(x.first())]).map(drop),
        &|graph, _| graph.zip(&[]).map(drop),
        &|graph, _| {
            let half = graph.literal(1u16).row().erase();
            graph.zip(&[half, half]).map(drop)
        },
        &|graph, x| {
            let none = graph.slice(x, 0..0)?;
            graph.copy(none.first().row(), x).map(drop)
        },
        &|graph, x| {
            let (front, back) = (graph.slice(x, ..3)?, graph.slice(x, 1..)?);
            graph.copy(front, back).map(drop)
        },
        &|graph, x| graph.map::<u32>(LOOK_UP).bind("t", x).store_in(x).map(drop),
        &|graph, x| {
            let scratch = graph.transient("scratch", 4)?;
            graph.copy(scratch, x).map(drop)
        },
        &|graph, x| {
            let large = graph.input::<u32>("large", 33_554_433)?;
            graph.map::<u32>(LOOK_UP).bind("t", large).store_in(x).map(drop)
        },
        &|graph, x| {
            let columns = (0..8).map(|_| graph.input::<u32>("column", 4).map(Rows::erase));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            let wide = graph.zip(&[&columns[..], &[x.erase()]].concat())?;
            graph.store(wide).map(drop)
        },
        &|graph, _| {
            DispatchCommandBuffer::new(graph.context(), "commands", 1, &[Dispatch::new(1); 2]).map(drop)
        },
        &|graph, _| DispatchCommandBuffer::new(graph.context(), "commands", 0, &[]).map(drop),
        &|graph, _| {
            DispatchCommandBuffer::new(graph.context(), "commands", 2, &[])?.offset_bytes(2).map(drop)
        },
    ]);
    insta::assert_snapshot!(errors);
}

#[test]
fn texture_mistakes_describe_the_texture() {
    const LOAD: &str = "@group(0) @binding(0) var t: texture_2d<u32>;
        @compute @workgroup_size(1) fn main() { _ = textureLoad(t, vec2u(), 0); }";
    const DOT: &str = "@vertex fn main() -> @builtin(position) vec4f { return vec4f(); }";
    let color = |side| TextureInfo::new_2d(side, side, TextureFormat::Rgba8Unorm);
    let errors = messages(&[
        &|graph, _| graph.transient_texture("empty", color(0)).map(drop),
        &|graph, _| graph.transient_texture("vast", color(1 << 20)).map(drop),
        &|graph, _| {
            let t = graph.transient_texture("color", color(2))?;
            graph.kernel("load", LOAD).bind("t", t).workgroups(1, 1, 1).dispatch().map(drop)
        },
        &|graph, _| graph.render(DOT).draw(3, 1).map(drop),
        &|graph, _| {
            let (a, b) = (graph.transient_texture("a", color(2))?, graph.transient_texture("b", color(3))?);
            graph.render(DOT).target(a).target(Target::new(b)).draw(3, 1).map(drop)
        },
    ]);
    insta::assert_snapshot!(errors);
}

#[test]
fn a_wgsl_mistake_points_at_the_line_that_its_author_wrote() {
    let kernel = |graph: &mut Builder, lines: &str| {
        let text =
            format!("{{% import \"lib/thread.wgsl\" as threads %}}\n{{{{ rows(\"x\", \"u32\") }}}}\n{lines}");
        let shader = Shader::new("mine.wgsl", text + "\n{% include \"lib/each_row.wgsl\" %}");
        let part = Shader::new("part.wgsl", "// A helper.\nfn helper() -> u32 { return missing; }");
        graph.kernel("mine", shader.with(part)).over(1).dispatch().map(drop)
    };
    let errors = messages(&[
        &|graph, _| kernel(graph, "fn each_row(row: u32) {\n    let a = 1\n}"),
        &|graph, _| kernel(graph, "fn each_row(row: u32) {\r\n\r\n    store_x(row, 1.5f);\r\n}"),
        &|graph, _| kernel(graph, "fn each_row(row: u32) {\n    _ = load_y(row);\n}"),
        &|graph, _| {
            kernel(
                graph,
                "fn each_row(row: u32) {\n{% for k in range(3) %}\n    let same = {{ k }};\n{% endfor %}\n}",
            )
        },
        &|graph, _| kernel(graph, "fn each_row(row: u32) {\n    _ = subgroupAdd(row);\n}"),
        &|graph, _| kernel(graph, "fn each_row(row: u32) {}\n{% include \"part.wgsl\" %}"),
        &|graph, _| kernel(graph, "{% include \"absent.wgsl\" %}"),
        &|graph, _| kernel(graph, "const N = {{ SIZE }};"),
        &|graph, _| kernel(graph, "{{ table(\"t\", \"Unknown\") }}\nfn each_row(row: u32) {}"),
        &|graph, _| kernel(graph, "{{ table(\"x\", \"u32\") }}"),
        &|graph, _| kernel(graph, "fn each_row(row: u32) {}\n@compute @workgroup_size(512) fn wide() {}"),
        &|graph, _| graph.map::<u32>("fn other() {}").over(1).lazy().map(drop),
        &|graph, _| graph.map::<u32>("// é\nfn map() -> u32 {\n    return 1.5f;\n}").over(1).lazy().map(drop),
    ]);
    insta::assert_snapshot!(errors);
}

#[test]
fn checking_variants_tries_each_option_and_names_the_failing_one() {
    let shader = |types: &str| {
        let options = format!("{{% set T = option(\"T\", {types}) %}}{{% set N = option(\"N\", [1, 2]) %}}");
        Shader::new("shift.wgsl", options + "\nfn map(x: {{ T }}) -> {{ T }} { return x << {{ N }}u; }")
    };
    assert_eq!(check_variants(&shader(r#"["u32", "i32"]"#), &Capabilities::baseline()).unwrap().len(), 4);
    let error = check_variants(&shader(r#"["u32", "f32"]"#), &Capabilities::baseline()).unwrap_err();
    assert_eq!((&*error.file, error.line), ("shift.wgsl", Some(2)));
    assert!(error.message.ends_with("(with T=f32, N=1)"), "{error}");
}

#[test]
fn handles_of_another_graph_are_refused_wherever_they_appear() {
    let mut other = dry_graph::<()>();
    let (rows, function) = (other.upload("y", &[0u32; 4]).unwrap(), other.map::<u32>(ID).function().unwrap());
    let texture = other.transient_texture("t", TextureInfo::new_2d(1, 1, TextureFormat::R8Unorm)).unwrap();
    let nodes = other.track(|other| other.fill(rows, 0)).unwrap().1;
    let buffer = other.context().zeroed::<u32>("buffer", 4).unwrap();

    let mut graph = dry_graph::<()>();
    let x = graph.upload("x", &[0u32; 4]).unwrap();
    let call = each_row(r#"{{ function("f", ["u32"], "u32") }}"#, "_ = f(row);");
    let mut leaked = None;
    let failed = graph.scope("failed", |graph| {
        leaked = Some(graph.transient::<u32>("gone", 9)?);
        graph.zip(&[])
    });
    assert!(failed.is_err() && graph.transient::<u32>("in its place", 2).is_ok());
    let mut outcomes = vec![
        graph.copy(rows, x).map(drop),
        graph.copy(x, rows).map(drop),
        graph.fill(leaked.unwrap(), 0).map(drop),
        graph.fill(x.with_count(rows.first()), 0).map(drop),
        graph.row_numbers(Len::counted(rows.first(), 1)).map(drop),
        graph.constant(rows.first(), 1).map(drop),
        graph.slice(rows, ..).map(drop),
        graph.cast::<f32, _>(rows).map(drop),
        graph.concat(&[x, rows]).map(drop),
        graph.zip(&[rows.erase()]).map(drop),
        graph.view::<u32, _>(rows, Layout::new(1)).map(drop),
        graph.export(rows).map(drop),
        graph.export_texture(texture).map(drop),
        graph.map::<u32>(ID).bind("x", rows.first()).over(1).lazy().map(drop),
        graph.kernel("call", call).bind("f", function).over(1).dispatch().map(drop),
        graph.order(&nodes, &nodes),
    ];
    let mut plan = graph.compile().unwrap();
    outcomes.push(plan.submit_with(&(), &Overrides::new().buffer(rows, &buffer)));
    outcomes.extend([
        plan.read(rows).map(drop),
        plan.buffer(rows).map(drop),
        plan.texture(texture).map(drop),
    ]);
    for (position, outcome) in outcomes.into_iter().enumerate() {
        let is_foreign = matches!(outcome, Err(Error::Graph(core_graph::Error::ForeignHandle { .. })));
        assert!(is_foreign, "call {position} gave {outcome:?}");
    }
}

#[test]
fn a_missing_usage_and_a_stray_template_tag_are_spelt_out() {
    let mut graph = dry_graph::<()>();
    let usage = wgpu::BufferUsages::VERTEX;
    let descriptor = wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false };
    let buffer = graph.context().device().create_buffer(&descriptor);
    let x = graph.import::<u32>("x", &buffer).unwrap();
    let stray = graph.map::<u32>("fn map(x: u32) -> u32 {{ return x; }}").bind("x", x).lazy();
    assert!(stray.unwrap_err().to_string().contains("write `{ {` for two braces"));
    graph.fill(x, 0).unwrap();
    let refused = graph.compile().unwrap().submit(&()).unwrap_err();
    assert_eq!(refused.to_string(), "cannot bind import `x`: the buffer lacks the usage STORAGE");
}
