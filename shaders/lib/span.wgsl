// The first tile of a workgroup and the one past its last, when each takes an unbroken span of the piece.
//
// Needs:    a `tile`.
fn span_of(group: u32) -> vec2u {
    let each = tile_count() / group_count();
    let spare = tile_count() % group_count();
    return vec2u(group, group + 1u) * each + min(vec2u(group, group + 1u), vec2u(spare));
}
