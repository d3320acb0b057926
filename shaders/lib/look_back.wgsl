// The entry point of a single-pass scan over tiles, for any associative operator.
//
// Use:      set THREADS (64 or more), and ITEM_WORDS unless it is 1. Declare a `tile` and
//           `lib/thread.wgsl`, include `lib/forget.wgsl`, define the functions below, and include this
//           file. `look_back_kernel` starts it and binds `state`.
//             load_tile(tile) -> total    reads a tile into private or workgroup variables. It may be
//                                         called for any tile, more than once, and has a barrier
//             prepare_tile()              does what it can for that tile while others finish theirs
//             store_tile(tile, before)    writes the tile that was loaded last
//             store_grand_total(total)    called by one thread
//             start_value(), no_value()   what comes before the first row; the operator's identity
//             join(a, b), scan_threads    the operator, and its `workgroup_scan`
// Needs:    inputs and outputs disjoint, since a stalled tile's input is read a second time.
// Method:   BLOCK tiles make a block, and GROUP blocks a group. Each tile publishes its total. A block's
//           last tile also publishes the block's total, or the running total if the group ends there.
//           A tile joins the last running total, its group's earlier blocks and its block's earlier
//           tiles, which it polls all at once. Timing never changes the grouping, so floats repeat.
// Progress: polls MAX_POLLS times, then does the silent tile's publishing itself, as in Smith, Levien,
//           Owens, "Decoupled Fallback" (SPAA 2025).
// Sharing:  workgroups talk through `state` atomics only. Each word has a ready bit of its own, so
//           nothing relies on the order of two stores.
{% set N = ITEM_WORDS if ITEM_WORDS is defined else 1 %}
{% set FORCE_FALLBACK = option("FORCE_FALLBACK", [false]) %}
{% set GROUP = option("GROUP", [32]) %}
{% set BLOCK = [option("BLOCK", [32]), THREADS - GROUP + 1] | min %}
{% set X0 = option("X0", [0]) %}
{{ atomics("state") }}
{{ carry("running", N) }}

const MAX_POLLS = {{ 2 if FORCE_FALLBACK else 128 }}u;
const READY = 0x80000000u;
const NO_TILE = 0xFFFFFFFFu;

// Word 0 of `state` deals tickets, and its top bit says which of two sets of planes this run uses.
// Each run zeroes the other set for the next, so no clearing pass is needed. A plane has the tiles'
// entries from its start and the blocks' from its end. The last plane has the top bits of the others.
const HEADER_WORDS = 32u;
const PLANES = {{ N + 1 }}u;

var<workgroup> wg_ticket: u32;
var<workgroup> wg_stalled: atomic<u32>;

// What comes before the tile. It is not returned, since a struct with it would not count as uniform.
var<private> found_before: {{ words(N) }};

fn plane_words() -> u32 {
    return (len_state() - HEADER_WORDS) / (2u * PLANES);
}

fn state_word(parity: u32, plane: u32, entry: u32) -> u32 {
    return HEADER_WORDS + (parity * PLANES + plane) * plane_words() + entry;
}

fn block_entry(block: u32) -> u32 {
    return plane_words() - 1u - block;
}

fn publish(parity: u32, entry: u32, value: {{ words(N) }}) {
    if thread < PLANES {
        var bits = 0u{% for w in range(N) %} | (({{ word("value", w, N) }} >> 31u) << {{ w }}u){% endfor %};
        {% for w in range(N) %}if thread == {{ w }}u { bits = {{ word("value", w, N) }}; } {% endfor %}
        store_state(state_word(parity, thread, entry), bits | READY);
    }
}

// The value of an entry that tile `publisher` owes. If it does not come, that tile is noted as stalled.
fn awaited(parity: u32, entry: u32, publisher: u32) -> {{ words(N) }} {
    for (var polls = 0u; polls < MAX_POLLS; polls++) {
        {% for w in range(N + 1) %}let bits{{ w }} = load_state(state_word(parity, {{ w }}u, entry)); {% endfor %}
        if (bits0{% for w in range(1, N + 1) %} & bits{{ w }}{% endfor %}) >= READY {
            return {{ words(N) }}({% for w in range(N) %}bits{{ w }} & ((bits{{ N }} << {{ 31 - w }}u) | ~READY), {% endfor %});
        }
    }
    atomicMin(&wg_stalled, publisher);
    return no_value();
}

// Publishes what `tile` owes, and finds what comes before it. Returns a stalled tile, if there is one.
fn look_back(parity: u32, tile: u32, total: {{ words(N) }}, is_silent: bool) -> u32 {
    let block = tile / {{ BLOCK }}u;
    let ends_block = tile % {{ BLOCK }}u == {{ BLOCK - 1 }}u;
    let ends_group = ends_block && block % {{ GROUP }}u == {{ GROUP - 1 }}u;
    // A block's total must not wait for earlier blocks, or they would form a chain.
    var is_block_only = ends_block && !ends_group;
    loop {
        let is_for_block = thread < {{ GROUP }}u;
        let blocks_end = block - block % {{ GROUP }}u + thread;
        let other = select(block * {{ BLOCK }}u + thread - {{ GROUP }}u, blocks_end * {{ BLOCK }}u - 1u, is_for_block);
        var value = no_value();
        if !(is_for_block && is_block_only) {
            if other < tile {
                {% if X0 != 2 %}
                value = awaited(parity, select(other, block_entry(blocks_end - 1u), is_for_block), other);
                {% endif %}
            } else if thread == 0u {
                value = carry_in_running(start_value());
            }
        }
        let stalled = workgroupUniformLoad(&wg_stalled);
        if stalled != NO_TILE {
            if thread == 0u { atomicStore(&wg_stalled, NO_TILE); }
            return stalled;
        }
        found_before = scan_threads_total(value);
        if (is_block_only || ends_group) && !is_silent { publish(parity, block_entry(block), join(found_before, total)); }
        if !is_block_only { break; }
        is_block_only = false;
    }
    return NO_TILE;
}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    start_forgetting(group);
    // With no rows there is still one tile, which passes the total on. A lone tile leaves `state` alone.
    let tiles = max(tile_count(), 1u);
    let is_alone = tiles == 1u;
    for (var turn = group.x; turn < tiles; turn += group_count()) {
        {% if X0 == 1 %}
        var drawn = 0u;
        if thread == 0u && !is_alone { drawn = atomic_add_state(0u, 1u); }
        let tile = turn;
        var parity = 0u;
        {% else %}
        // Tiles go in the order that workgroups start, so an earlier tile is already being worked on.
        if thread == 0u {
            var drawn = 0u;
            if !is_alone { drawn = atomic_add_state(0u, 1u); }
            wg_ticket = drawn;
            atomicStore(&wg_stalled, NO_TILE);
        }
        let ticket = workgroupUniformLoad(&wg_ticket);
        let tile = ticket & 0x7FFFFFFFu;
        let parity = ticket >> 31u;
        {% endif %}

        // Own and stalled tiles go through the same calls, so floats cannot round two ways.
        var working = tile;
        var total = no_value();
        loop {
            forget(0u);
            total = load_tile(working);
            forget(0u);
            {% if X0 == 1 %}
            if thread == 0u { wg_ticket = drawn; atomicStore(&wg_stalled, NO_TILE); }
            parity = workgroupUniformLoad(&wg_ticket) >> 31u;
            {% endif %}
            let is_silent = is_alone{{ " || (working == tile && tile % 4u != 2u)" if FORCE_FALLBACK }};
            if !is_silent { publish(parity, working, total); }
            prepare_tile();
            forget(0u);
            let stalled = look_back(parity, working, total, is_silent);
            if stalled == NO_TILE && working == tile { break; }
            working = min(stalled, tile);
        }
        forget({{ word("found_before", 0, N) }});
        store_tile(tile, found_before);

        if thread == 0u && tile == tiles - 1u {
            let running = join(found_before, total);
            carry_out_running(running);
            if is_last_piece() { store_grand_total(running); }
        }
        if !is_alone {
            // Every ticket has been taken.
            if thread == 0u && {{ "(drawn & 0x7FFFFFFFu)" if X0 == 1 else "tile" }} == tiles - 1u { store_state(0u, (parity ^ 1u) << 31u); }
            for (var word = tile * {{ THREADS }}u + thread; word < PLANES * plane_words(); word += tiles * {{ THREADS }}u) {
                store_state(state_word(parity ^ 1u, 0u, word), 0u);
            }
        }
    }
}
