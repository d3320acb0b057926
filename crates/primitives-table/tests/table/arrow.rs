use std::sync::Arc;

use gpu_primitives_table::{
    arrow::{Column, arrow_array::*},
    *,
};
use gpu_testkit::{
    check, fastest,
    proptest::{collection::vec, prelude::*},
};

use crate::dry_graph;

/// `array` from row 3 on, as slices that start within a byte of its bitmap. One is empty.
fn slices(array: &dyn Array) -> Vec<ArrayRef> {
    let middle = (array.len() + 3) / 2;
    vec![array.slice(3, middle - 3), array.slice(middle, 0), array.slice(middle, array.len() - middle)]
}

#[test]
fn sliced_and_chunked_arrays_come_back_equal() {
    check(12, vec(any::<(Option<i64>, Option<bool>)>(), 3..200), |rows| {
        let numbers: Int64Array = rows.iter().map(|row| row.0).collect();
        let booleans: BooleanArray = rows.iter().map(|row| row.1).collect();
        let mut graph = Graph::<()>::new(fastest(), "test");
        let column = Column::<i64>::upload(&mut graph, "numbers", &slices(&numbers)).unwrap();
        let mask = Column::upload_booleans(&mut graph, "flags", &slices(&booleans)).unwrap();
        let (column, mask) = (column.export(&mut graph).unwrap(), mask.export(&mut graph).unwrap());
        let mut plan = graph.compile().unwrap();
        plan.submit(&()).unwrap();
        assert_eq!(column.read(&plan).unwrap(), numbers.slice(3, rows.len() - 3));
        assert_eq!(mask.read_booleans(&plan).unwrap(), booleans.slice(3, rows.len() - 3));
    });
}

#[test]
fn long_chunks_and_no_chunks_come_back_equal() -> Result<()> {
    let long = Float32Array::from_iter((0..600_000).map(|row| (row != 599_990).then_some(row as f32)));
    let mut graph = Graph::<()>::new(fastest(), "test");
    let column = Column::<f32>::upload(&mut graph, "long", &slices(&long))?.export(&mut graph)?;
    let empty = Column::<u32>::upload(&mut graph, "empty", &[])?.export(&mut graph)?;
    let mut plan = graph.compile()?;
    plan.submit(&())?;
    assert_eq!(column.read(&plan)?, long.slice(3, long.len() - 3));
    assert!(empty.read(&plan)?.is_empty());
    Ok(())
}

/// A null's slot holds the same bytes as the empty string.
#[test]
fn a_null_key_never_joins() -> Result<()> {
    let right = StringArray::from(vec![None, Some(""), Some("a"), Some("a\0"), Some("seven 7")]);
    let left = StringViewArray::from(vec![Some("a\0"), None, Some(""), Some("b"), Some("seven 7")]);
    let seats = Int32Array::from(vec![Some(0), Some(10), Some(20), Some(30), None]);
    let mut graph = Graph::<()>::new(fastest(), "test");
    let right = Column::<u64>::upload_text(&mut graph, "right", &[Arc::new(right)])?;
    let left = Column::<u64>::upload_text(&mut graph, "left", &[Arc::new(left)])?;
    let seats = Column::<i32>::upload(&mut graph, "seats", &[Arc::new(seats)])?;
    let table = graph.add(right.index())?;
    let joined = graph.add(left.join(HashJoin::left_outer, table))?;
    let seats = seats.take(&mut graph, joined.right)?.export(&mut graph)?;
    let rows = Column::from(joined.right).export(&mut graph)?;
    let mut plan = graph.compile()?;
    plan.submit(&())?;
    assert_eq!(rows.read(&plan)?, UInt32Array::from(vec![3, INVALID, 1, INVALID, 4]));
    assert_eq!(seats.read(&plan)?, Int32Array::from(vec![Some(30), None, Some(10), None, None]));
    Ok(())
}

#[test]
fn other_types_are_named_and_not_cast() {
    let graph = &mut dry_graph();
    let chunks: [ArrayRef; 2] = [Arc::new(Int32Array::from(vec![1])), Arc::new(Date32Array::from(vec![1]))];
    let long: [ArrayRef; 1] = [Arc::new(LargeStringArray::from(vec!["eight 88"]))];
    for (error, part) in [
        (Column::<i32>::upload(graph, "day", &chunks).err(), "`day` has the Arrow type Date32, not Int32"),
        (Column::<f32>::upload(graph, "x", &chunks).err(), "Int32, not Float32"),
        (Column::upload_booleans(graph, "x", &long).err(), "LargeUtf8, not Boolean"),
        (Column::<u64>::upload_text(graph, "x", &chunks).err(), "Int32, not Utf8"),
        (Column::<u64>::upload_text(graph, "x", &long).err(), "8 bytes in a string, but the limit is 7"),
    ] {
        assert!(error.as_ref().is_some_and(|error| error.to_string().contains(part)), "{error:?}");
    }
}
