//! The streaming operations on more rows than a buffer holds, made and checked on the GPU.
//!
//! `GPU_TEST_GIB=6` takes that much input, and about four times the memory. Without it the `cramped`
//! device cuts a few rows just as finely.

use gpu_primitives::{
    Compaction, Context, Graph, Histogram, INVALID, Mask, Param, Plan, Reduction, Result, Row, Rows, Scan,
};
use gpu_primitives_field::{Boundary, Convolution, Edges, FiniteDifference2d, Strategy};
use gpu_primitives_table::{GroupAggregation, HashIndex, HashIndexQuery, HashJoin, Statistic};

use super::{Comparisons, device, formula, setting};

/// A field's width. Every length is a multiple of it, and so of 8.
const WIDTH: u32 = 1000;

/// A graph whose input holds its own row numbers, in chunks of odd sizes.
struct Stream {
    graph: Graph,
    input: Rows<u32>,
    len: u32,
    rows: Comparisons,
}

impl Stream {
    fn new(gpu: &Context, len: u32) -> Result<Self> {
        let mut graph = Graph::<()>::new(gpu, "large");
        let cuts = [0, 1, 1, len / 7 + 3, len / 3, len];
        let chunks = cuts.windows(2).map(|ends| graph.transient("chunk", ends[1] - ends[0]));
        let chunks = chunks.collect::<Result<Vec<_>>>()?;
        let (input, numbers) = (graph.concat(&chunks)?, graph.row_numbers(len)?);
        graph.copy(numbers, input)?;
        Ok(Self { graph, input, len, rows: Comparisons::default() })
    }

    /// A lazy WGSL `expression` of the input `x` and its length `y`.
    fn derived<T: Row>(&mut self, expression: &str) -> Result<Rows<T>> {
        let words =
            formula::<u32>(&mut self.graph, expression).bind("x", self.input).bind("y", self.len).lazy()?;
        self.graph.cast(words)
    }

    /// Expects `len` rows to have the bits of an `expression` of `row` and the input's length `y`.
    fn expect<T>(&mut self, name: &'static str, got: Rows<T>, len: u32, expression: &str) -> Result<()> {
        let want = formula::<u32>(&mut self.graph, expression)
            .bind("x", 0u32)
            .bind("y", self.len)
            .over(len)
            .lazy()?;
        let got = self.graph.cast(got)?;
        self.rows.expect(&mut self.graph, name, got, want)
    }

    fn export<T>(&mut self, value: Param<T>) -> Result<Rows<T>> {
        self.graph.export(value.row())
    }

    #[track_caller]
    fn run(self) -> Result<Plan> {
        let mut plan = self.graph.compile()?;
        plan.submit(&())?;
        self.rows.assert(&plan, 1, self.len);
        Ok(plan)
    }
}

/// One test, so that the graphs take their memory in turn.
#[test]
fn streaming_operations_work_past_the_size_of_a_buffer() -> Result<()> {
    let (names, len) = match setting("GPU_TEST_GIB") {
        Some(gib) => {
            (&["fastest", "baseline"][..], gib.checked_mul(1 << 28).expect("GPU_TEST_GIB is too large"))
        }
        None => (&["cramped"][..], 100_000),
    };
    for name in names {
        for check in [maps_and_masks, scans, reductions, compactions, histograms, groups, joins, stencils] {
            check(Stream::new(device(name), len.next_multiple_of(WIDTH))?)?;
        }
    }
    Ok(())
}

/// The sum of the numbers below `len`.
fn triangle(len: u32) -> u64 {
    u64::from(len) * u64::from(len - 1) / 2
}

fn maps_and_masks(mut own: Stream) -> Result<()> {
    let mapped = own.derived::<u32>("x * 2654435761u + y").and_then(|rows| own.graph.store(rows))?;
    own.expect("the map", mapped, own.len, "row * 2654435761u + y")?;
    let (thirds, output) = (own.derived("x % 3u")?, own.graph.transient("mask", own.len)?);
    own.graph.add(Mask::and([own.input, thirds]).output(output))?;
    own.expect("the mask", output, own.len, "row % 3u != 0u")?;

    // The CPU sees some rows too, so a fault that also blinds the comparisons shows.
    let (len, mut samples) = (own.len, Vec::new());
    for row in [0, len / 3, len / 3 * 2 + 1, len - 1] {
        let (from, to) = (own.graph.slice(mapped, row..=row)?, own.graph.persistent("sample", 1)?);
        samples.push((own.graph.copy(from, to)?, row.wrapping_mul(2_654_435_761).wrapping_add(len)));
    }
    let plan = own.run()?;
    samples.into_iter().try_for_each(|(sample, want)| plan.read(sample).map(|got| assert_eq!(got, [want])))
}

fn scans(mut own: Stream) -> Result<()> {
    const BELOW: &str = "select(row / 2u * (row - 1u), (row - 1u) / 2u * row, row % 2u == 1u)";
    let scanned = own.graph.add(Scan::sum(own.input))?;
    own.expect("the prefixes", scanned.rows, own.len, BELOW)?;
    // In place and in segments, it reduces first and scans second.
    let starts = own.derived("x == y / 2u")?;
    let starts = own.graph.store(starts)?;
    own.graph.add(Scan::min(own.input).inclusive().segments(starts).output(own.input))?;
    own.expect("the minima", own.input, own.len, "select(0u, y / 2u, row >= y / 2u)")?;
    let (total, want) = (own.export(scanned.total)?, triangle(own.len) as u32);
    assert_eq!(own.run()?.read(total)?, [want]);
    Ok(())
}

fn reductions(mut own: Stream) -> Result<()> {
    let sum = own.graph.add(Reduction::wide_sum(own.input))?;
    let highest = own.graph.add(Reduction::argmax(own.input))?;
    let (count, sum, highest) = (own.export(sum.count)?, own.export(sum.value)?, own.export(highest.value)?);
    let (len, plan) = (own.len, own.run()?);
    assert_eq!(
        (plan.read(count)?[0], plan.read(sum)?[0], plan.read(highest)?[0]),
        (len, triangle(len), len - 1)
    );
    Ok(())
}

fn compactions(mut own: Stream) -> Result<()> {
    let (len, predicate) = (own.len, own.derived("x % 8u != 7u")?);
    let mut counts = Vec::new();
    for flags in [predicate, own.graph.store(predicate)?] {
        let kept = own.graph.add(Compaction::new(own.input, flags))?;
        own.expect("the kept rows", kept.rows, len / 8 * 7, "row / 7u * 8u + row % 7u")?;
        counts.push(own.export(kept.count)?);
    }
    let plan = own.run()?;
    counts.into_iter().try_for_each(|count| plan.read(count).map(|got| assert_eq!(got, [len / 8 * 7])))
}

fn histograms(mut own: Stream) -> Result<()> {
    let counts = own.graph.add(Histogram::new(own.input, WIDTH, [0, own.len]))?;
    let (counts, each) = (own.graph.export(counts)?, own.len / WIDTH);
    assert_eq!(own.run()?.read(counts)?, [each; WIDTH as usize]);
    Ok(())
}

fn groups(mut own: Stream) -> Result<()> {
    let (keys, each) = (own.derived(&format!("x % {WIDTH}u"))?, own.len / WIDTH);
    let statistics = (Statistic::count(), Statistic::wide_sum(own.input), Statistic::max(own.input));
    let (counts, sums, maxima) = own.graph.add(GroupAggregation::new(keys, WIDTH, statistics))?;
    let (counts, sums, maxima) =
        (own.graph.export(counts)?, own.graph.export(sums)?, own.graph.export(maxima)?);
    let (len, plan) = (own.len, own.run()?);
    let sum = |key: u32| u64::from(WIDTH) * triangle(each) + u64::from(key) * u64::from(each);
    assert_eq!(plan.read(counts)?, [each; WIDTH as usize]);
    assert_eq!(plan.read(sums)?, (0..WIDTH).map(sum).collect::<Vec<_>>());
    assert_eq!(plan.read(maxima)?, (len - WIDTH..len).collect::<Vec<_>>());
    Ok(())
}

fn joins(mut own: Stream) -> Result<()> {
    let each = own.len / WIDTH;
    let right: Vec<_> = (1..=WIDTH).map(|row| row * each - 1).collect();
    let table = own.graph.upload("right", &right).and_then(|keys| own.graph.add(HashIndex::new(keys)))?;
    let found = own.graph.add(HashIndexQuery::new(table, own.input))?;
    let value = format!("select({INVALID}u, row / (y / {WIDTH}u), (row + 1u) % (y / {WIDTH}u) == 0u)");
    own.expect("the values found", found.values, own.len, &value)?;
    let joined = own.graph.add(HashJoin::inner(table, own.input).capacity(WIDTH + 1))?;
    let (left, rows) = (own.graph.export(joined.left)?, own.graph.export(joined.right)?);
    let plan = own.run()?;
    assert_eq!((plan.read(left)?, plan.read(rows)?), (right, (0..WIDTH).collect()));
    Ok(())
}

/// The samples are small whole numbers, so the results are exact. The field wraps, which joins its first chunk to its last.
fn stencils(mut own: Stream) -> Result<()> {
    let sample = |row: &str| format!("f32((({row}) * 2654435761u) >> 24u)");
    let across = |step| sample(&format!("row / {WIDTH}u * {WIDTH}u + (row + {step}u) % {WIDTH}u"));
    let down =
        |step| sample(&format!("(row / {WIDTH}u + {step}) % (y / {WIDTH}u) * {WIDTH}u + row % {WIDTH}u"));
    let around =
        [across(1), across(WIDTH - 1), down("1u".to_owned()), down(format!("y / {WIDTH}u - 1u"))].join(" + ");
    let laplacian = format!("i32({around} - 4.0 * {})", sample("row"));

    let size = [WIDTH, own.len / WIDTH];
    let samples = own.derived::<f32>(&format!("bitcast<u32>({})", sample("x")))?;
    let field = own.graph.cast(own.input).and_then(|field| own.graph.copy(samples, field))?;
    let kernel = own.graph.upload("kernel", &[0.0, 1.0, 0.0, 1.0, -4.0, 1.0, 0.0, 1.0, 0.0])?;
    let convolution = Convolution::new(field, size, kernel, [3, 3]).boundary(Boundary::Wrap);
    for (name, result) in [
        (
            "the differences",
            own.graph.add(FiniteDifference2d::laplacian(field, size).edges(Edges::Periodic))?,
        ),
        ("the convolution", own.graph.add(convolution.strategy(Strategy::Direct))?),
    ] {
        let whole =
            own.graph.map::<i32>("fn map(x: f32) -> i32 { return i32(x); }").bind("x", result).lazy()?;
        own.expect(name, whole, own.len, &laplacian)?;
    }
    own.run().map(drop)
}
