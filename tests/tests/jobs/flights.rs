//! The flights example, and the pages of real Parquet files.

#[path = "../../examples/flights/query.rs"]
mod query;

use std::{fs::File, path::Path, sync::Arc};

use anyhow::Result;
use arrow_array::{ArrayRef, Float32Array, Int32Array, RecordBatch, StringArray};
use gpu_primitives_table::{Graph, HashJoin, LzBatch, LzBlocks, LzPlan, arrow::Column};
use gpu_testkit::{assert_same, fastest};
use gpu_tests::shared_data;
use parquet::{
    arrow::ArrowWriter,
    basic::Compression,
    column::page::Page,
    file::{metadata::ParquetMetaDataReader, serialized_reader::SerializedPageReader},
};
use query::Table;

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn the_example_gives_the_answers_of_pandas() -> Result<()> {
    let [flights, planes] = ["flights.parquet", "planes.parquet"].map(|name| Table::read(&shared_data(name)));
    let (flights, planes) = (flights?, planes?);
    let text = query::run(fastest(), &flights, &planes, 1000)?.to_string();
    let lines =
        text.lines().skip(3).take(3).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let answers = ["BOEING 54487 10.677", "AIRBUS 32958 11.965", "AIRBUS INDUSTRIE 19269 12.160"];
    assert_eq!(lines.collect::<Vec<_>>(), answers);
    assert_eq!(query::run(fastest(), &flights, &planes, 0)?.flights, 284_170);
    Ok(())
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn a_self_join_on_origin_saturates() -> Result<()> {
    let origins = Table::read(&shared_data("flights.parquet"))?.column("origin")?;
    let mut graph = Graph::<()>::new(fastest(), "origins");
    let origin = Column::<u32>::upload_text(&mut graph, "origin", &origins)?;
    let table = graph.add(origin.index())?;
    let joined = graph.add(origin.join(HashJoin::inner, table).all_matches().capacity(0))?;
    let required = graph.export(joined.required.row())?;
    let mut plan = graph.compile()?;
    plan.submit(&())?;
    assert_eq!(plan.read(required)?, [u32::MAX]);
    Ok(())
}

fn table(name: &str, columns: &[(&str, ArrayRef)]) -> Result<Table> {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let batch = RecordBatch::try_from_iter(columns.iter().cloned())?;
    let mut writer = ArrowWriter::try_new(File::create(&path)?, batch.schema(), None)?;
    writer.write(&batch)?;
    writer.close()?;
    Table::read(&path)
}

#[test]
fn nulls_are_left_out_and_bad_tables_are_named() -> Result<()> {
    let texts = |texts: &[Option<&str>]| -> ArrayRef { Arc::new(StringArray::from(texts.to_vec())) };
    let (a, b) = (Some("a"), Some("b"));
    let planes = [("tailnum", texts(&[None, a, b])), ("manufacturer", texts(&[Some("X"), Some("Y"), None]))];
    let planes = table("planes.parquet", &planes)?;
    let distances = Int32Array::from(vec![Some(9), Some(9), Some(5), None, Some(4), Some(9), Some(9)]);
    let delays =
        Float32Array::from(vec![Some(1.0), None, Some(20.0), Some(2.0), Some(3.0), Some(-1.0), Some(4.0)]);
    let columns: [(_, ArrayRef); 3] = [
        ("tailnum", texts(&[None, a, a, a, a, b, Some("c")])),
        ("distance", Arc::new(distances)),
        ("dep_delay", Arc::new(delays)),
    ];
    let report = query::run(fastest(), &table("flights.parquet", &columns)?, &planes, 5)?;
    assert_eq!(report.manufacturers, [("Y".into(), 2, 20.0), ("(unknown)".into(), 1, -1.0)]);
    assert_eq!((report.flights, report.delays), (3, vec![0, 1, 0, 1, 0, 0, 0]));

    let message = |flights: Result<Table>| query::run(fastest(), &flights?, &planes, 0).map(drop);
    let mistyped = [columns[0].clone(), ("distance", columns[2].1.clone())];
    for (flights, part) in [
        (Table::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml")), "cannot read"),
        (table("short.parquet", &columns[..1]), "has no column `distance`"),
        (table("mistyped.parquet", &mistyped), "`distance` has the Arrow type Float32, not Int32"),
    ] {
        let error = message(flights).unwrap_err().to_string();
        assert!(error.contains(part), "{error}");
    }
    Ok(())
}

/// The bytes of a page that its codec covers.
fn packed_part(page: &Page) -> &[u8] {
    match page {
        Page::DataPageV2 { is_compressed: false, .. } => &[],
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            &buf[(def_levels_byte_len + rep_levels_byte_len) as usize..]
        }
        _ => page.buffer(),
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn parquet_pages_decode_as_the_parquet_crate_decodes_them() -> Result<()> {
    let (mut batch, mut expected, mut empty_pages) = (LzBatch::new(), Vec::new(), 0);
    let mut raw = Vec::new();
    for entry in std::fs::read_dir(shared_data("parquet"))? {
        let file = Arc::new(File::open(entry?.path())?);
        for group in ParquetMetaDataReader::new().parse_and_finish(&*file)?.row_groups() {
            for column in group.columns() {
                // A reader that takes the column for uncompressed gives the pages as they are stored.
                let stored =
                    column.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
                let [stored, decoded] = [&stored, column].map(|column| {
                    SerializedPageReader::new(file.clone(), column, group.num_rows() as usize, None)?
                        .collect::<Result<Vec<_>, _>>()
                });
                for (stored, decoded) in stored?.iter().zip(&decoded?) {
                    let (block, bytes) = (packed_part(stored), packed_part(decoded));
                    let plan = match column.compression() {
                        _ if block.is_empty() => LzPlan::from_spans([], 0, 0)?,
                        Compression::LZ4_RAW => LzPlan::lz4(block, bytes.len())?,
                        _ => LzPlan::snappy(block, 1 << 24)?,
                    };
                    empty_pages += u32::from(bytes.is_empty());
                    expected.push((batch.push(block, &plan)?, bytes.to_vec()));
                    raw.extend(
                        (!block.is_empty()).then(|| (block.to_vec(), column.compression(), bytes.len())),
                    );
                }
            }
        }
    }
    assert!(empty_pages > 0 && batch.output_bytes() > 400_000, "the files have changed");

    let mut graph = Graph::<()>::new(fastest(), "pages");
    let decompress = batch.upload(&mut graph, "pages")?;
    let mut blocks = LzBlocks::new();
    for (block, compression, size) in &raw {
        match compression {
            Compression::LZ4_RAW => blocks.push_lz4(block, *size)?,
            _ => blocks.push_snappy(block)?,
        };
    }
    let mut results = Vec::new();
    for decoded in [graph.add(decompress)?, graph.add(blocks)?] {
        results.push((decoded.bytes, graph.export(decoded.bytes.words)?, graph.export(decoded.error.row())?));
    }
    let mut plan = graph.compile()?;
    plan.submit(&())?;
    for (decoded, words, error) in results {
        let words = plan.read(words)?;
        for (range, bytes) in expected.iter().filter(|(range, _)| !range.is_empty()) {
            assert_same(&decoded.trim(&words)[range.clone()], bytes, range);
        }
        assert_eq!(plan.read(error)?, [0]);
    }
    Ok(())
}
