// The entry point of a single-pass scan over tiles, for one word and a commutative, exact operator.
//
// Use:      set THREADS, declare a `tile` and `lib/thread.wgsl`, include `lib/forget.wgsl`, define the
//           functions below, and include this file. `look_back_kernel` starts it and binds `state`.
//             load_tile(tile) -> u32      reads a tile into private or workgroup variables, and gives
//                                         its total. It may be called for any tile, more than once
//             prepare_tile()              does what it can for the own tile while others finish theirs
//             store_tile(tile, before)    writes the tile that was loaded last
//             store_grand_total(total)    called by one thread
//             start_value(), no_value()   what comes before the first row; the operator's identity
//             join(a, b), scan_threads(v) the operator, and its `workgroup_scan`
// Needs:    inputs and outputs disjoint, since a stalled tile's input is read a second time.
// Progress: polls an earlier tile MAX_POLLS times, then loads that tile itself.
// Sharing:  workgroups talk through `state` atomics only. A value travels as two halves that each
//           carry a ready bit, so nothing relies on the order of two stores.
// Method:   Smith, Levien, Owens, "Decoupled Fallback" (SPAA 2025).
{% set WINDOW = [option("WINDOW", [128]), THREADS] | min %}
{% set FORCE_FALLBACK = option("FORCE_FALLBACK", [false]) %}
{{ atomics("state") }}
{{ carry("running", 1) }}

const MAX_POLLS = {{ 2 if FORCE_FALLBACK else 128 }}u;
const READY = 0x10000u;
const NO_TILE = 0xFFFFFFFFu;

// Word 0 of `state` deals tickets, and its top bit says which of two sets of planes this run uses.
// Each run zeroes the other set for the next, so no clearing pass is needed.
const HEADER_WORDS = 32u;
const TILE_TOTAL = 0u; // planes 0 and 1
const RUNNING_TOTAL = 2u; // planes 2 and 3

var<workgroup> wg_ticket: u32;
var<workgroup> wg_nearest_stop: atomic<u32>;

fn plane_words() -> u32 {
    return (len_state() - HEADER_WORDS) / 8u;
}

fn first_word(parity: u32, plane: u32) -> u32 {
    return HEADER_WORDS + (parity * 4u + plane) * plane_words();
}

fn publish(parity: u32, plane: u32, tile: u32, value: u32) {
    if thread < 2u {
        store_state(first_word(parity, plane + thread) + tile, READY | ((value >> (16u * thread)) & 0xFFFFu));
    }
}

// What comes before the tile. It is not returned, since a struct with it would not count as uniform.
var<private> found_before: u32;

// Each thread watches one earlier tile. A running total, or a tile that stays silent, is a stop.
// Returns the stalled tile, if there is one.
fn look_back(parity: u32, tile: u32) -> u32 {
    found_before = no_value();
    for (var skipped = 0u; skipped <= tile; skipped += {{ WINDOW }}u) {
        let distance = skipped + thread;
        var value = no_value();
        if thread < {{ WINDOW }}u && distance <= tile {
            var stop = 2u * distance + 1u;
            if distance == tile {
                value = carry_in_running(start_value());
            } else {
                stop -= 1u;
                let other = tile - 1u - distance;
                for (var polls = 0u; polls < MAX_POLLS; polls++) {
                    {% for plane in range(4) %}
                    let half{{ plane }} = load_state(first_word(parity, {{ plane }}u) + other);
                    {% endfor %}
                    if (half2 & half3) >= READY {
                        value = (half2 & 0xFFFFu) | (half3 << 16u);
                        stop += 1u;
                        break;
                    }
                    if (half0 & half1) >= READY {
                        value = (half0 & 0xFFFFu) | (half1 << 16u);
                        stop = NO_TILE;
                        break;
                    }
                }
            }
            if stop != NO_TILE { atomicMin(&wg_nearest_stop, stop); }
        }
        let stop = workgroupUniformLoad(&wg_nearest_stop);
        if thread == 0u { atomicStore(&wg_nearest_stop, NO_TILE); }
        found_before = join(scan_threads(select(no_value(), value, distance <= stop / 2u)).total, found_before);
        if stop != NO_TILE { return select(tile - 1u - stop / 2u, NO_TILE, stop % 2u == 1u); }
    }
    return NO_TILE;
}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    start_forgetting(group);
    // With no rows there is still one tile, which passes the total on.
    let tiles = max(tile_count(), 1u);
    for (var turn = group.x; turn < tiles; turn += group_count()) {
        // Tiles go in the order that workgroups start, so an earlier tile is already being worked on.
        if thread == 0u {
            wg_ticket = atomic_add_state(0u, 1u);
            atomicStore(&wg_nearest_stop, NO_TILE);
        }
        let ticket = workgroupUniformLoad(&wg_ticket);
        let tile = ticket & 0x7FFFFFFFu;
        let parity = ticket >> 31u;

        // Own and stalled tiles load through one call, so a float predicate cannot round two ways.
        var loading = tile;
        var running = 0u;
        loop {
            forget(0u);
            let total = load_tile(loading);
            forget(0u);
            let is_silent = {{ "loading == tile && tile % 3u != 2u" if FORCE_FALLBACK else "false" }};
            if !is_silent { publish(parity, TILE_TOTAL, loading, total); }
            if loading == tile {
                prepare_tile();
                forget(0u);
                loading = look_back(parity, tile);
                if loading == NO_TILE {
                    running = join(found_before, total);
                    if !is_silent { publish(parity, RUNNING_TOTAL, tile, running); }
                    forget(found_before);
                    store_tile(tile, found_before);
                    break;
                }
            } else {
                loading = tile;
            }
        }

        if thread == 0u && tile == tiles - 1u {
            store_state(0u, (parity ^ 1u) << 31u); // every ticket has been taken
            carry_out_running(running);
            if is_last_piece() { store_grand_total(running); }
        }
        for (var word = tile * {{ THREADS }}u + thread; word < 4u * plane_words(); word += tiles * {{ THREADS }}u) {
            store_state(first_word(parity ^ 1u, 0u) + word, 0u);
        }
    }
}
