// A node's link for `hierarchy/ancestors.wgsl`. Only a visible node links to itself.
fn map(row: u32, parent: u32, visibility: u32, tag: u32, is_tagged: bool) -> u32 {
    return select(select(parent, 0xFFFFFFFFu, parent == row), row, (visibility == tag) == is_tagged);
}
