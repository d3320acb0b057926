// The command slot that a record asks for.
//
// CPU twin: reference::draws
const INVALID = 0xFFFFFFFFu;

fn request(flags: u32, slot: u32, is_visible: bool) -> u32 {
    return select(INVALID, slot, is_visible & ((flags & 1u) != 0u));
}
