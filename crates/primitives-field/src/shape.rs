//! Checking that rows hold a field of a given size, and binding them.

use gpu_primitives::{Binding, Builder, MAX_ROWS, Result, Row, Rows, Window};

/// The product of `sides`. It saturates, so that a limit can refuse it.
pub(crate) fn volume(sides: &[u32]) -> u64 {
    sides.iter().fold(1, |product, &side| product.saturating_mul(side.into()))
}

/// The number of values in a field with these `sides`.
pub(crate) fn checked_len(graph: &Builder, operand: &str, sides: &[u32]) -> Result<u32> {
    let len = volume(sides);
    graph.check_limit(operand, len, MAX_ROWS.into(), "rows", "split the work")?;
    Ok(len as u32)
}

/// Refuses a side below `least`.
pub(crate) fn check_sides(graph: &Builder, operand: &str, sides: &[u32], least: u32) -> Result<()> {
    if sides.iter().all(|&side| side >= least) {
        return Ok(());
    }
    Err(graph.invalid(operand, format!("has the size {sides:?}, but each side must be at least {least}")))
}

/// Refuses `rows` unless they are exactly a field with these `sides`.
pub(crate) fn check_field<T>(graph: &Builder, operand: &str, rows: Rows<T>, sides: &[u32]) -> Result<()> {
    let (len, found) = (checked_len(graph, operand, sides)?, rows.capacity());
    let reason = if rows.len().count().is_some() {
        "has a count, but a field's size is fixed; take `without_count` first".into()
    } else if found != len {
        let sides: Vec<_> = sides.iter().map(u32::to_string).collect();
        format!("has {found} rows, but a size of {} needs {len}", sides.join(" x "))
    } else {
        return Ok(());
    };
    Err(graph.invalid(operand, reason))
}

/// Whether one dispatch can bind all of `rows` where they lie.
pub(crate) fn is_one_piece(graph: &Builder, rows: Rows) -> Result<bool> {
    Ok(graph.grid(rows, 1, 1, &[rows])?.pieces() == 1)
}

/// A [`Window`] on `field`, or all of it if it lies in one binding, which saves two instructions a load.
pub(crate) fn neighbourhood(graph: &Builder, field: Rows, before: u32, after: u32) -> Result<Binding> {
    Ok(if is_one_piece(graph, field)? { field.into() } else { Window::new(field, before, after).into() })
}

/// Exactly `len` rows to write, apart from all `inputs`: the start of `given`, or a new transient.
pub(crate) fn output_for<T: Row>(
    graph: &mut Builder,
    given: Option<Rows<T>>,
    len: u32,
    inputs: &[Rows],
) -> Result<Rows<T>> {
    let output = graph.output("output", given, len)?;
    graph.check_disjoint(inputs, &[output.erase()])?;
    graph.slice(output, ..len)
}
