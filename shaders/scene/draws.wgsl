// The command slots that records ask for, and what the winners write there.
//
// CPU twin: reference::draws
const INVALID = 0xFFFFFFFFu;

fn request(flags: u32, slot: u32, is_visible: bool) -> u32 {
    return select(INVALID, slot, is_visible & ((flags & 1u) != 0u));
}

// The instance count and the first instance.
fn instances(winner: u32) -> vec2u {
    return select(vec2u(), vec2u(1u, winner), winner != INVALID);
}
