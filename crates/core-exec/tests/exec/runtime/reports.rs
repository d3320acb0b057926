use gpu_core_exec::{Completeness, Context, Graph, Plan};
use gpu_testkit::fastest;

use super::{bump, dry, plus};

const AWKWARD: &str = "</td><script>alert('x')</script> \"a\\\" -> b &amp; {title}\n\u{1b}[2J";

/// A chain whose transients share memory, with a dead node, a condition and a mark. `name` starts every label.
fn plan(gpu: &Context, name: &str) -> Plan<bool> {
    let mut graph = Graph::new(gpu, &format!("{name}graph"));
    let flag = graph.condition(&format!("{name}flag"), |flag| *flag);
    let declare = |graph: &mut gpu_core_exec::Builder| {
        let mut rows = graph.upload(&format!("{name}input"), &[0u32; 1000])?;
        plus(graph, &format!("{name}dead"), rows, 1u32).store()?;
        for label in ["a", "b", "c", "d"] {
            rows = plus(graph, &format!("{name}{label}"), rows, 1u32).store()?;
        }
        graph.choose(&format!("{name}add"), 1000u32, &[(&format!("{name}plain"), true)])?;
        graph.when(flag, |graph| bump(graph, rows, 1u32))?;
        graph.publish(&format!("{name}sum"), rows, Completeness::Complete)
    };
    declare(&mut graph).unwrap();
    graph.compile().unwrap()
}

#[test]
fn the_table_and_the_dot_graph_show_each_node_and_why_it_waits() {
    let report = plan(&dry(), "").report();
    insta::assert_snapshot!(format!("{report}\n{}", report.dot()));
}

#[test]
fn labels_stay_text_in_every_format() {
    let [plain, awkward] = ["", AWKWARD].map(|name| plan(&dry(), name).report());
    assert_eq!(awkward.to_string().lines().count(), plain.to_string().lines().count());
    assert!(!awkward.to_string().contains('\u{1b}'));

    let markup = |page: String| page.chars().filter(|c| "<>\"".contains(*c)).collect::<String>();
    assert_eq!(markup(awkward.html()), markup(plain.html()));
    assert!(
        awkward.html().contains("&lt;script&gt;alert(&#39;x&#39;)")
            && awkward.html().contains("&amp;amp; {title}")
    );

    let outside_quotes =
        |dot: String| dot.replace("\\\\", "").replace("\\\"", "").split('"').step_by(2).collect::<String>();
    assert_eq!(outside_quotes(awkward.dot()), outside_quotes(plain.dot()));
}

#[cfg(feature = "serde")]
#[test]
fn the_trace_is_json_whose_nodes_lie_end_to_end_and_add_up() {
    let mut plan = plan(fastest(), AWKWARD);
    let report = plan.profile(&true, 1).unwrap();
    let trace: serde_json::Value = serde_json::from_str(&report.chrome_trace()).unwrap();
    let spans = |track| {
        trace["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .filter(move |event| event["ph"] == "X" && event["tid"] == track)
    };
    let end = spans(0).fold(0.0, |end, event| {
        assert!((event["ts"].as_f64().unwrap() - end).abs() < 1e-3);
        end + event["dur"].as_f64().unwrap()
    });
    assert!((end - report.gpu_time().unwrap().as_secs_f64() * 1e6).abs() < 1e-2);
    assert!(spans(0).next().unwrap()["name"].as_str().unwrap().starts_with(&AWKWARD[..40]));
    assert_eq!((spans(0).count(), spans(1).count()), (6, 2));
    assert!(report.html().contains(" µs") || report.html().contains(" ms"));
}

#[test]
fn an_empty_plan_has_reports_and_refuses_the_timings_of_another() {
    let report = Graph::<()>::new(&dry(), "empty").compile().unwrap().report();
    assert!(
        [report.to_string(), report.dot(), report.html(), report.chrome_trace()]
            .iter()
            .all(|text| text.contains("empty") && !text.contains("NaN"))
    );
    let mut other = Graph::<()>::new(fastest(), "other").compile().unwrap();
    other.instrument(gpu_core_exec::GpuTimes::Nodes).and(other.submit(&())).unwrap();
    assert!(report.with_timings(&other.take_timings().unwrap().read().unwrap()).is_err());
}
