// Whether a bounded list lacks anything.
fn map(required: u32, capacity: u32, is_incomplete: bool) -> bool {
    return required > capacity || is_incomplete;
}
