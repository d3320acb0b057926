// Puts the number of elements after the segments' offsets, from the last slot's offset and flag.
//
// Needs:    one workgroup for each piece.
{{ rows("before", "u32") }}
{{ rows("flags", "u32") }}
{{ param("segments", "u32") }}
{{ list("offsets", "u32") }}
{{ table("stored", "u32") }}
{{ tile(1) }}

@compute @workgroup_size(1)
fn main() {
    store_stored(0u, segments() + 1u);
    let last = total_rows() - 1u;
    if total_rows() == 0u {
        store_offsets(0u, 0u);
    } else if first_row() <= last && last < end_row() {
        store_offsets(segments(), load_before(last) + u32(load_flags(last) != 0u));
    }
}
