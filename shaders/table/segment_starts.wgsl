// The start flags of a layout whose first slot opens a segment whatever its flag says.
fn map(start: bool, row: u32) -> bool { return start | (row == 0u); }
