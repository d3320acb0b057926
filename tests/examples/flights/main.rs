//! Filters, joins, groups and sorts two Parquet tables in one graph.

mod query;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Parser;
use gpu_primitives_table::Context;

/// Counts long flights by the manufacturer of their plane, with their departure delays.
#[derive(Parser)]
struct Arguments {
    /// With the columns tailnum (text), distance (Int32) and dep_delay (Float32)
    #[arg(value_name = "FLIGHTS.parquet")]
    flights: PathBuf,
    /// With the columns tailnum and manufacturer (text)
    #[arg(value_name = "PLANES.parquet")]
    planes: PathBuf,
    /// Leave out shorter flights
    #[arg(long, default_value_t = 1000)]
    min_distance: i32,
}

fn run(Arguments { flights, planes, min_distance }: Arguments) -> Result<()> {
    let (flights, planes) = (query::Table::read(&flights)?, query::Table::read(&planes)?);
    print!("{}", query::run(&Context::request_blocking()?, &flights, &planes, min_distance)?);
    Ok(())
}

fn main() -> ExitCode {
    gpu_tests::exit_code(run(Arguments::parse()))
}
