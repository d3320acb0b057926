// The steps of combining masks.
fn is_set(a: bool) -> bool { return a; }
fn is_clear(a: bool) -> bool { return !a; }
fn both(a: bool, b: bool) -> bool { return a & b; }
fn either(a: bool, b: bool) -> bool { return a | b; }
fn only_one(a: bool, b: bool) -> bool { return a != b; }
fn only_first(a: bool, b: bool) -> bool { return a & !b; }
