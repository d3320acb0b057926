// A range's first flag and its end, or zeros if it is not active or leaves the flags. Those are of the `rows` from `base` on.
//
// CPU twin: reference::compact_ranges
fn map(first: u32, length: u32, is_active: bool, base: u32, rows: u32) -> vec2u {
    let fits = (first >= base) & (first - base <= rows) & (length <= rows - (first - base));
    return select(vec2u(), first - base + vec2u(0u, length), is_active & fits);
}
