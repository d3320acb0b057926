//! The graph of the flights example, and its report.

use std::{
    fmt,
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader, cast::AsArray};
use arrow_schema::SchemaRef;
use gpu_primitives_table::{
    Binding, Context, Gather, Graph, GroupAggregation, HashJoin, Histogram, Mask, Sort, Statistic,
    arrow::Column,
};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

/// A tail number of up to 15 bytes.
type Tail = [u32; 4];

/// The edges of the histogram, in minutes.
const DELAYS: [f32; 8] = [f32::MIN, -10.0, 0.0, 15.0, 30.0, 60.0, 180.0, f32::MAX];

const IS_LONG: &str =
    "fn map(distance: i32, is_known: bool, least: i32) -> bool { return is_known && distance >= least; }";
const OR_MISSING: &str =
    "fn map(x: f32, is_known: bool, missing: f32) -> f32 { return select(missing, x, is_known); }";

/// A Parquet file, decoded.
pub struct Table {
    path: PathBuf,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Table {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?
                .with_batch_size(1 << 20)
                .build()?;
            Ok(Self {
                path: path.into(),
                schema: reader.schema(),
                batches: reader.collect::<Result<_, _>>()?,
            })
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn column(&self, name: &str) -> Result<Vec<ArrayRef>> {
        let found = self.schema.column_with_name(name);
        let (index, _) = found.with_context(|| format!("{} has no column `{name}`", self.path.display()))?;
        Ok(self.batches.iter().map(|batch| batch.column(index).clone()).collect())
    }

    /// The distinct texts of a column in order, and each row's place among them.
    fn dictionary(&self, name: &str) -> Result<(Vec<String>, Vec<u32>)> {
        let (chunks, mut texts) = (self.column(name)?, Vec::new());
        for chunk in &chunks {
            let own: Option<Vec<_>> = (chunk.as_string_opt::<i32>().map(|texts| texts.iter().collect()))
                .or_else(|| chunk.as_string_opt::<i64>().map(|texts| texts.iter().collect()))
                .or_else(|| chunk.as_string_view_opt().map(|texts| texts.iter().collect()));
            let own =
                own.with_context(|| format!("`{name}` has the Arrow type {}, not Utf8", chunk.data_type()))?;
            texts.extend(own.into_iter().map(|text| text.unwrap_or("(unknown)")));
        }
        let mut distinct = texts.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let codes = texts.iter().map(|text| distinct.partition_point(|other| other < text) as u32).collect();
        Ok((distinct.into_iter().map(String::from).collect(), codes))
    }
}

pub struct Report {
    /// The flights that are long enough and whose plane is known.
    pub flights: u32,
    /// Each manufacturer's name, flights and mean delay, with the most flights first.
    pub manufacturers: Vec<(String, u32, f32)>,
    /// The flights between each two of `DELAYS`.
    pub delays: Vec<u32>,
}

pub fn run(gpu: &Context, flights: &Table, planes: &Table, min_distance: i32) -> Result<Report> {
    let mut graph = Graph::<i32>::new(gpu, "flights");
    let tail = Column::<Tail>::upload_text(&mut graph, "tailnum", &flights.column("tailnum")?)?;
    let distance = Column::<i32>::upload(&mut graph, "distance", &flights.column("distance")?)?;
    let delay = Column::<f32>::upload(&mut graph, "dep_delay", &flights.column("dep_delay")?)?;
    let plane = Column::<Tail>::upload_text(&mut graph, "plane", &planes.column("tailnum")?)?;
    let (names, codes) = planes.dictionary("manufacturer")?;
    let manufacturer = graph.upload("manufacturer", &codes)?;

    // The filter is lazy, so it runs inside the join's lookup.
    let least = graph.uniform("min distance", |least| *least);
    let is_long = graph.map(IS_LONG).bind("distance", distance.values).bind("least", least);
    let is_long = is_long.bind("is_known", Binding::or(distance.validity, 1u32)).lazy()?;
    let is_wanted = graph.add(Mask::and(tail.validity.into_iter().chain([is_long])))?;
    let table = graph.add(plane.index().values(manufacturer))?;
    let joined = graph.add(HashJoin::inner(table, tail.values).validity(is_wanted))?;

    // Aggregations and histograms take NaN for a missing value.
    let delays = graph.map::<f32>(OR_MISSING).bind("x", delay.values).bind("missing", f32::NAN);
    let delays = delays.bind("is_known", Binding::or(delay.validity, 1u32)).lazy()?;
    let delays = graph.add(Gather::new(delays, joined.left))?;
    let histogram = graph.add(Histogram::with_edges(delays, &DELAYS))?;
    let wanted = (Statistic::count(), Statistic::mean(delays));
    let (counts, means) =
        graph.add(GroupAggregation::new(joined.right, names.len().max(1) as u32, wanted))?;
    let sorted = graph.add(Sort::indices(counts).descending())?;
    let means = graph.add(Gather::new(means, sorted.values))?;

    let (order, counts, means) =
        (graph.export(sorted.values)?, graph.export(sorted.keys)?, graph.export(means)?);
    let (flights, histogram) = (graph.export(joined.count.row())?, graph.export(histogram)?);
    let mut plan = graph.compile()?;
    plan.submit(&min_distance)?;

    let groups = plan.read(order)?.into_iter().zip(plan.read(counts)?).zip(plan.read(means)?);
    let groups = groups.filter(|((_, count), _)| *count > 0);
    Ok(Report {
        flights: plan.read(flights)?[0],
        manufacturers: groups
            .map(|((code, count), mean)| (names[code as usize].clone(), count, mean))
            .collect(),
        delays: plan.read(histogram)?,
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} flights\n\n{:<30} {:>8} {:>15}",
            self.flights, "manufacturer", "flights", "mean dep_delay"
        )?;
        for (name, count, mean) in &self.manufacturers {
            writeln!(f, "{:<30} {count:>8} {mean:>15.3}", name.replace(char::is_control, " "))?;
        }
        writeln!(f, "\n{:<30} {:>8}", "dep_delay (minutes)", "flights")?;
        let most = self.delays.iter().copied().max().unwrap_or(0).max(1);
        for (edges, &count) in DELAYS.windows(2).zip(&self.delays) {
            let range = match (edges[0], edges[1]) {
                (f32::MIN, high) => format!("under {high}"),
                (low, f32::MAX) => format!("{low} or more"),
                (low, high) => format!("{low} to under {high}"),
            };
            let bar = "#".repeat((40 * u64::from(count)).div_ceil(most.into()) as usize);
            writeln!(f, "{range:<30} {count:>8} {bar}")?;
        }
        Ok(())
    }
}
