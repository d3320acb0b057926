use std::time::Duration;

use gpu_core_exec::{
    Budget, BudgetController, Completeness, Cost, Mark, Options, Pace, Priority, Publication, Response,
    Schedule,
    core_graph::{Graph, Node, NodeKind},
};
use gpu_testkit::{
    check,
    proptest::{collection::vec, option},
};

use super::message;

fn rows(invocations: u64) -> Cost {
    Cost { invocations, bytes_read: 4 * invocations, ..Cost::default() }
}

/// Nodes of these sizes, in this order. Node 1 is marked.
fn schedule(sizes: &[u64]) -> Schedule {
    let mut graph = Graph::new();
    let mut before = None;
    for (index, &size) in sizes.iter().enumerate() {
        let mark = (index == 1).then(|| Mark { result: "early".into(), completeness: Completeness::Partial });
        let node = Node {
            has_side_effects: true,
            cost: Some(rows(size)),
            mark,
            ..Node::new("node", NodeKind::Compute)
        };
        let id = graph.add_node(node).unwrap();
        before.replace(id).into_iter().for_each(|before| graph.add_dependency(before, id).unwrap());
    }
    graph.schedule(Options::default()).unwrap()
}

#[test]
fn a_step_closes_when_a_cap_is_reached_and_a_large_node_stands_alone() {
    let plan = schedule(&[4, 6, 0, 3, 25, 0, 9]).steps(Budget::invocations(10)).unwrap();
    let steps = plan
        .steps
        .iter()
        .map(|step| (step.nodes.clone(), step.is_over_budget, step.is_publishable, step.marks.len()));
    assert!(steps.eq([
        (0..2, false, false, 0),
        (2..4, false, false, 0),
        (4..5, true, false, 0),
        (5..7, false, true, 1)
    ]));
    assert_eq!((plan.total(), plan.over_budget()), (rows(47), 1));
}

#[test]
fn a_progressive_step_closes_after_its_mark() {
    let pace = Pace { publication: Publication::Progressive, ..Budget::invocations(100).into() };
    let plan = schedule(&[1, 1, 1, 1]).steps(pace).unwrap();
    let steps = plan.steps.iter().map(|step| (step.nodes.clone(), step.is_publishable, step.marks.len()));
    assert!(steps.eq([(0..2, true, 1), (2..4, true, 0)]));
}

#[test]
fn steps_cover_the_schedule_and_each_is_as_full_as_its_caps_allow() {
    check(
        200,
        (vec(0u64..30, 0..20), 1u64..40, option::of(1u64..5), option::of(1u64..99)),
        |(sizes, cap, nodes, bytes_read)| {
            let budget = Budget { nodes, bytes_read, ..Budget::invocations(cap) };
            let load = |first: usize, end: usize| {
                budget.saturation(end - first, &rows(sizes[first..end].iter().sum()))
            };
            let mut next = 0;
            for step in schedule(&sizes).steps(budget).unwrap().steps {
                let (first, end) = (step.nodes.start, step.nodes.end);
                assert!(first == next && end > first && load(first, end - 1) < 1.0);
                assert_eq!(step.is_over_budget, load(first, end) > 1.0);
                assert!(!step.is_over_budget || end == first + 1);
                assert!(end == sizes.len() || load(first, end) >= 1.0 || load(first, end + 1) > 1.0);
                next = end;
            }
            assert_eq!(next, sizes.len());
        },
    );
}

#[test]
fn the_controller_follows_its_formula_within_its_range() {
    let initial = Budget { nodes: Some(3), ..Budget::invocations(1000) };
    let mut controller = BudgetController::new(initial, Priority::Interactive).unwrap();
    let mut observe = |nodes, size, micros| {
        controller.observe(nodes, &rows(size), &initial, Duration::from_micros(micros)).unwrap();
        controller.scale()
    };
    assert_eq!(observe(0, 0, 1), 1.0, "an empty step says nothing");
    assert_eq!(observe(1, 500, 2000), 1.0, "half the budget in half the time");
    assert_eq!(observe(3, 10, 1), 1.25, "at most doubled, and a quarter of that");
    assert_eq!(observe(1, 9000, 8000), 1.25 * 0.875, "saturation counts up to 1");
    assert_eq!((0..99).map(|_| observe(1, 1000, 1)).last(), Some(4.0));
    assert_eq!((0..99).map(|_| observe(1, 1000, 99_000)).last(), Some(0.125));
    assert_eq!(controller.budget(), Budget { nodes: Some(1), ..Budget::invocations(125) });
    controller.reset();
    assert_eq!(controller.budget(), initial);
    assert_eq!([Priority::Normal, Priority::Background].map(|own| own.target().as_millis()), [8, 16]);
}

#[test]
fn the_slowest_step_settles_at_the_target_although_others_find_no_work() {
    let schedule = schedule(&[10; 400]);
    let mut controller = BudgetController::new(Budget::invocations(300), Duration::from_millis(1)).unwrap();
    for _ in 0..40 {
        let steps = schedule.steps(controller.budget()).unwrap().steps.into_iter();
        let time = |step: &gpu_core_exec::Step| {
            step.nodes.clone().map(|node| if node < 100 { 100 } else { 1 }).sum()
        };
        let timed: Vec<_> = steps.map(|step| (step.clone(), Duration::from_micros(time(&step)))).collect();
        controller.observe_slowest(&timed).unwrap();
    }
    assert!((95..=110).contains(&controller.budget().invocations), "{controller:?}");
}

#[test]
fn bad_settings_are_refused_by_name() {
    let (budget, good) = (Budget::invocations(1), Response::from(Priority::Normal));
    assert_eq!(
        message(schedule(&[]).steps(Budget { commands: Some(0), ..budget })),
        "`commands` is 0, but must be positive"
    );
    for (name, response) in [
        ("target", Duration::ZERO.into()),
        ("max_factor", Response { max_factor: 0.5, ..good }),
        ("rate", Response { rate: f64::NAN, ..good }),
        ("min_scale", Response { min_scale: 1.5, ..good }),
        ("max_scale", Response { max_scale: f64::INFINITY, ..good }),
    ] {
        assert!(message(BudgetController::new(budget, response)).starts_with(&format!("`{name}` is")));
    }
    let mut controller = BudgetController::new(budget, good).unwrap();
    assert!(message(controller.observe(1, &rows(1), &budget, Duration::ZERO)).starts_with("`duration` is"));
}
