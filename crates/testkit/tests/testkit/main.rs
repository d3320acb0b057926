//! The rules pass a right operation, and catch each kind of wrong one.

use gpu_core_exec::{Context, Result, Rows};
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    fastest,
    rules::{self, Rules, Trial},
};

const INVERT: &str = "fn map(x: u32) -> u32 { return ~x; }";

const COUNT_ODD: &str = r#"
    {{ rows("x", "u32") }}
    {{ atomics("total") }}
    fn each_row(row: u32) { atomic_add_total(0u, load_x(row) & 1u); }
    {% include "lib/each_row.wgsl" %}
"#;

/// Counts the odd rows of what `prepare` makes of the column, into what `start` gives.
fn count_odd(
    trial: &mut Trial,
    prepare: fn(Rows<u32>) -> Rows<u32>,
    start: fn(&mut Trial) -> Result<Rows<u32>>,
) -> Result<()> {
    let (x, host_x) = trial.column(|random| random);
    let total = start(trial)?;
    trial.kernel("count", COUNT_ODD).bind("x", prepare(x)).bind("total", total).dispatch()?;
    trial.expect(total, vec![host_x.iter().map(|x| x & 1).sum()]);
    Ok(())
}

fn cleared(trial: &mut Trial) -> Result<Rows<u32>> {
    let total = trial.transient("total", 1)?;
    trial.fill(total, 0)
}

#[test]
fn a_right_operation_passes() {
    rules::check(|trial| count_odd(trial, |x| x, cleared));
}

#[test]
#[should_panic(expected = "row 0 of 1")]
fn a_counter_that_is_not_reset_fails() {
    rules::check(|trial| count_odd(trial, |x| x, |trial| trial.persistent("total", 1)));
}

#[test]
#[should_panic(expected = "row 0 of 1")]
fn ignoring_the_count_fails() {
    rules::check(|trial| count_odd(trial, Rows::without_count, cleared));
}

#[test]
#[should_panic(expected = "row 301 of 302")]
fn writing_a_spare_row_fails() {
    rules::check(|trial| {
        let (x, host_x) = trial.column(|random| random);
        let output = trial.output::<u32>(trial.capacity() + 1);
        trial.fill(output, 0)?;
        trial.map(INVERT).bind("x", x).store_in(output)?;
        trial.expect_in(output, host_x.iter().map(|x| !x).collect());
        Ok(())
    });
}

fn reverse(trial: &mut Trial) -> Result<()> {
    let (x, host_x) = trial.column(|random| random);
    let map = r#"{{ table("x", "u32") }} fn map(row: u32) -> u32 { return load_x(len_x() - 1u - row); }"#;
    let reversed = trial.map::<u32>(map).bind("x", x).over(x).store()?;
    trial.expect(reversed, host_x.into_iter().rev().collect());
    Ok(())
}

#[test]
fn only_a_random_access_operation_may_refuse_a_large_operand() {
    Rules::new().random_access().check(reverse);
    let is_cramped = gpu_testkit::devices().iter().any(|device| device.name == "cramped");
    assert_eq!(std::panic::catch_unwind(|| rules::check(reverse)).is_err(), is_cramped);
}

/// Adds each row to its own inverse, in two steps that go through the output.
fn all_ones(trial: &mut Trial, checks_overlap: bool) -> Result<()> {
    let ((x, host_x), output) = (trial.column(|random| random), trial.output::<u32>(trial.capacity()));
    if checks_overlap {
        trial.check_disjoint(&[x.erase()], &[output.erase()])?;
    }
    let inverse = trial.map(INVERT).bind("x", x).store_in(output)?;
    let sum = trial.map::<u32>("fn map(x: u32, y: u32) -> u32 { return x + y; }");
    let sum = sum.bind("x", x).bind("y", inverse).store()?;
    trial.expect(sum, vec![u32::MAX; host_x.len()]);
    Ok(())
}

#[test]
fn an_output_over_an_input_must_be_refused_or_right() {
    let few = Rules::new().most_rows(9);
    few.check(|trial| all_ones(trial, true));
    assert!(std::panic::catch_unwind(|| few.check(|trial| all_ones(trial, false))).is_err());
}

#[test]
fn a_write_that_only_garbage_sends_astray_fails() {
    const MARK: &str = r#"
        {{ rows("ids", "u32") }}
        {{ table("marks", "u32") }}
        {{ table("bystander", "u32") }}
        fn each_row(row: u32) {
            if load_ids(row) < 4u { store_marks(load_ids(row), 1u); } else { store_bystander(0u, 1u); }
        }
        {% include "lib/each_row.wgsl" %}
    "#;
    let check = || {
        Rules::new().most_rows(9).check(|trial| {
            let ((ids, host_ids), bystander) = (trial.column(|_| 0u32), trial.resident(0u32).row());
            let marks = trial.output::<u32>(4);
            trial
                .kernel("mark", MARK)
                .bind("ids", ids)
                .bind("marks", marks)
                .bind("bystander", bystander)
                .dispatch()?;
            trial.expect_in(marks, host_ids.first().map(|_| 1).into_iter().collect());
            Ok(())
        })
    };
    let message = std::panic::catch_unwind(check).err().map(|panic| *panic.downcast::<String>().unwrap());
    // A real GPU gets garbage only on request.
    let is_fed = std::env::var("GPU_TEST_GARBAGE")
        .map_or(gpu_testkit::fastest().capabilities().is_software, |times| times != "0");
    assert_eq!(message.map(|text| text.contains("is outside every output")), is_fed.then_some(true));
}

#[test]
fn a_benchmark_case_is_timed_and_checked_as_a_stage_too() {
    fn run(bench: &Bench, expected: u32) -> anyhow::Result<Outcome> {
        let (mut other, mut graph) = (bench.graph(), bench.graph());
        bench.input(&mut other, "other", || vec![1.0f32])?;
        let (x, _) = bench.input(&mut graph, "x", || vec![[1u32, 2]; 3])?;
        let sums = graph.map::<u32>("fn map(x: vec2u) -> u32 { return x.x + x.y; }").bind("x", x).store()?;
        bench.measure_rows(graph, sums, || vec![expected; 3])
    }
    let bench = Bench::new(Context::clone(fastest()));
    for (expected, is_right) in [(3, true), (4, false)] {
        let (plain, staged) = bench.both_ways(&Case { op: "sums", log2_sizes: &[], run }, expected);
        assert_eq!([plain, staged.unwrap()].map(|outcome| outcome.unwrap().is_right), [is_right; 2]);
        bench.forget();
    }
}
