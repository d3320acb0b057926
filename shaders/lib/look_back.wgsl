// The entry point of a single-pass scan over tiles, for any associative operator.
//
// Use:      set THREADS (64 or more), and ITEM_WORDS unless it is 1. Declare a `tile` and
//           `lib/thread.wgsl`, include `lib/forget.wgsl`, define the functions below, and include this
//           file. `look_back_kernel` starts it and binds `state`.
//             load_tile(tile) -> total    reads a tile into private or workgroup variables. It may be
//                                         called for any tile, more than once, and has a barrier
//             prepare_tile()              does what it can for that tile while others finish theirs
//             store_tile(tile, before)    writes the tile that was prepared last
//             store_grand_total(total)    called by one thread
//             start_value(), no_value()   what comes before the first row; the operator's identity
//             join(a, b), scan_threads    the operator, and its `workgroup_scan`
//           With LOADS_AHEAD set, a workgroup loads its next tile before it stores this one, so
//           `prepare_tile` must set aside all that `store_tile` needs. Otherwise workgroups fall into
//           step, and memory idles while they all wait. POLLS_EARLY then sends the first poll along
//           with those loads.
//           Set FILLS_LIST if the value is one word, and each tile stores rows `before` up to
//           `before + total` of the kernel's `list`. The run for a part of that list then starts
//           at the first tile that reaches it, and with LOADS_AHEAD stops soon after the last.
// Needs:    inputs and outputs disjoint, since a stalled tile's input is read a second time.
// Method:   BLOCK tiles make a block, and GROUP blocks a group. Each tile publishes its total. A block's
//           last tile also publishes the block's total, or the running total if the group ends there.
//           A tile joins the last running total, its group's earlier blocks and its block's earlier
//           tiles, which it polls all at once. Timing never changes the grouping, so floats repeat.
// Progress: polls MAX_POLLS times, then does the silent tile's publishing itself, as in Smith, Levien,
//           Owens, "Decoupled Fallback" (SPAA 2025).
// Sharing:  workgroups talk through `state` atomics only. Each word has a ready bit of its own, so
//           nothing relies on the order of two stores.
{% set AHEAD = LOADS_AHEAD is defined and LOADS_AHEAD %}
{% set PEEK = AHEAD and POLLS_EARLY is defined and POLLS_EARLY %}
{% set FILLS = FILLS_LIST is defined and FILLS_LIST %}
{% set N = ITEM_WORDS if ITEM_WORDS is defined else 1 %}
{% set FORCE_FALLBACK = option("FORCE_FALLBACK", [false]) %}
{% set GROUP = option("GROUP", [32]) %}
{% set BLOCK = [option("BLOCK", [224]), THREADS - GROUP + 1] | min %}
{{ atomics("state") }}

const MAX_POLLS = {{ 2 if FORCE_FALLBACK else 128 }}u;
const READY = 0x80000000u;
const NO_TILE = 0xFFFFFFFFu;

// Word 0 of `state` deals tickets, and its top bit says which of two sets of planes this run uses.
// Each run zeroes the other set for the next, so no clearing pass is needed. A plane has the tiles'
// entries from its start and the blocks' from its end. The last plane has the top bits of the others.
// Words 32 and 64 start two notes, in which runs take turns to tell the next what comes before its
// first tile, and how many of the piece's tiles are done. A `carry` would take two more bindings.
const HEADER_WORDS = 96u;
const PLANES = {{ N + 1 }}u;
const NO_END = 0xFFFFFFFFu;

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

// Without FILLS_LIST, every run of a piece starts from the same note.
{% set TURN = "run_number()" if FILLS else "piece_number()" %}
fn note_word(turn: u32, word: u32) -> u32 {
    return 32u + turn % 2u * 32u + word;
}

// What comes before this run's first tile.
fn opening() -> {{ words(N) }} {
    if {{ TURN }} == 0u { return start_value(); }
    return {{ words(N) }}({% for w in range(N) %}load_state(note_word({{ TURN }}, {{ w }}u)), {% endfor %});
}

fn leave_note(running: {{ words(N) }}, tiles_done: u32) {
    {% for w in range(N) %}store_state(note_word({{ TURN }} + 1u, {{ w }}u), {{ word("running", w, N) }}); {% endfor %}
    {% if FILLS %}store_state(note_word({{ TURN }} + 1u, 1u), tiles_done);{% endif %}
}

{% if FILLS %}
// The tiles that earlier parts have finished with, or all if this part gets nothing from the piece.
fn tiles_to_skip(all_tiles: u32, passes_note_on: bool) -> u32 {
    let done = select(0u, load_state(note_word(run_number(), 1u)), part_start() > 0u);
    let position = opening();
    if (done < all_tiles) & ((position < part_end()) | (part_end() == NO_END)) { return done; }
    if passes_note_on { leave_note(position, done); }
    return all_tiles;
}
{% endif %}

// Whether the results that follow `before` begin beyond this run's part, and whether they end there.
fn is_past_part(before: {{ words(N) }}, total: {{ words(N) }}) -> vec2<bool> {
    {% if FILLS %}
    // Counted from the opening, positions do not wrap.
    if part_end() != NO_END { return vec2u(before, before + total) - opening() > vec2u(part_end() - opening()); }
    {% endif %}
    return vec2(false);
}

fn publish(parity: u32, entry: u32, value: {{ words(N) }}) {
    if thread < PLANES {
        var bits = 0u{% for w in range(N) %} | (({{ word("value", w, N) }} >> 31u) << {{ w }}u){% endfor %};
        {% for w in range(N) %}if thread == {{ w }}u { bits = {{ word("value", w, N) }}; } {% endfor %}
        store_state(state_word(parity, thread, entry), bits | READY);
    }
}

// The entry that this thread polls for `tile`, and the tile that owes it. Only an earlier one counts.
fn watched(tile: u32) -> vec2u {
    let block = tile / {{ BLOCK }}u;
    let blocks_end = block - block % {{ GROUP }}u + thread;
    let neighbour = block * {{ BLOCK }}u + thread - {{ GROUP }}u;
    return select(vec2u(neighbour), vec2u(block_entry(blocks_end - 1u), blocks_end * {{ BLOCK }}u - 1u), thread < {{ GROUP }}u);
}

fn poll(parity: u32, entry: u32) -> array<u32, {{ N + 1 }}> {
    return array<u32, {{ N + 1 }}>({% for w in range(N + 1) %}load_state(state_word(parity, {{ w }}u, entry)), {% endfor %});
}

fn is_ready(bits: array<u32, {{ N + 1 }}>) -> bool {
    return (bits[0]{% for w in range(1, N + 1) %} & bits[{{ w }}]{% endfor %}) >= READY;
}

// Finds what comes before `tile`, in its block or in all. `seen` is an earlier poll, or zeros.
// Returns a stalled tile, if there is one.
fn look_back(parity: u32, tile: u32, is_block_only: bool, seen: array<u32, {{ N + 1 }}>) -> u32 {
    let own = watched(tile);
    var value = no_value();
    if thread >= {{ GROUP }}u || !is_block_only {
        if own.y < tile {
            var bits = seen;
            for (var polls = 0u; polls < MAX_POLLS && !is_ready(bits); polls++) { bits = poll(parity, own.x); }
            if !is_ready(bits) {
                atomicMin(&wg_stalled, own.y);
            } else {
                value = {{ words(N) }}({% for w in range(N) %}bits[{{ w }}] & ((bits[{{ N }}] << {{ 31 - w }}u) | ~READY), {% endfor %});
            }
        } else if thread == 0u {
            value = opening();
        }
    }
    found_before = scan_threads_total(value);
    let stalled = workgroupUniformLoad(&wg_stalled);
    if stalled != NO_TILE && thread == 0u { atomicStore(&wg_stalled, NO_TILE); }
    return stalled;
}

// Publishes what `tile` owes. Returns a stalled tile, if there is one.
fn announce(parity: u32, tile: u32, total: {{ words(N) }}) -> u32 {
    publish(parity, tile, total);
    if tile % {{ BLOCK }}u != {{ BLOCK - 1 }}u { return NO_TILE; }
    // A block's total must not wait for earlier blocks, or they would form a chain.
    let block = tile / {{ BLOCK }}u;
    let stalled = look_back(parity, tile, block % {{ GROUP }}u != {{ GROUP - 1 }}u, array<u32, {{ N + 1 }}>());
    if stalled == NO_TILE { publish(parity, block_entry(block), join(found_before, total)); }
    return stalled;
}

// Tiles go in the order that they are asked for, so an earlier tile is already being worked on.
fn draw(is_alone: bool) -> u32 {
    if thread != {{ THREADS - 1 }}u || is_alone { return 0u; }
    return atomic_add_state(0u, varying_one());
}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    start_forgetting(group);
    // With no rows there is still one tile, which passes the total on. The last tile owes nothing.
    let all_tiles = max(tile_count(), 1u);
    var skipped = 0u;
    {% if FILLS %}
    if (part_start() > 0u) | (part_end() != NO_END) {
        if thread == 0u { wg_ticket = tiles_to_skip(all_tiles, group.x == 0u); }
        skipped = workgroupUniformLoad(&wg_ticket);
    }
    {% endif %}
    let tiles = all_tiles - skipped;
    if group.x >= tiles { return; }
    if thread == 0u { atomicStore(&wg_stalled, NO_TILE); }
    // The tile that is prepared, and waits to be stored.
    var held = NO_TILE;
    var held_total = no_value();
    {% if AHEAD %}
    // Each workgroup goes on until it draws a ticket past the last tile.
    let tickets = tiles + min(group_count(), tiles);
    let is_alone = false;
    var drawn = draw(is_alone);
    loop {
    {% else %}
    let tickets = tiles;
    // A lone tile leaves the tickets and the planes as they are.
    let is_alone = tiles == 1u;
    for (var turn = group.x; turn < tiles; turn += group_count()) {
        let drawn = draw(is_alone);
    {% endif %}
        if thread == {{ THREADS - 1 }}u { wg_ticket = drawn; }
        let ticket = workgroupUniformLoad(&wg_ticket);
        let tile = ticket & 0x7FFFFFFFu;
        let parity = ticket >> 31u;
        if thread == 0u && tile == tickets - 1u && !is_alone { store_state(0u, (parity ^ 1u) << 31u); }
        var seen = array<u32, {{ N + 1 }}>();
        {% if PEEK %}
        if held != NO_TILE && watched(held).y < held { seen = poll(parity, watched(held).x); }
        {% endif %}

        // Own and stalled tiles go through the same calls, so floats cannot round two ways.
        var working = tile;
        var total = no_value();
        loop {
            var stalled = NO_TILE;
            if {{ "working < tiles" if AHEAD else "true" }} {
                forget(0u);
                total = load_tile(skipped + working);
                forget(0u);
                let is_silent = working == tiles - 1u{{ " || (working == tile && tile % 4u != 2u)" if FORCE_FALLBACK }};
                if !is_silent { stalled = announce(parity, working, total); }
            }
            if stalled == NO_TILE && working == tile {
                {% if not AHEAD %}
                prepare_tile();
                forget(0u);
                held = tile;
                held_total = total;
                {% endif %}
                if is_alone {
                    workgroupBarrier(); // the tile is prepared
                    found_before = opening();
                } else if held != NO_TILE {
                    stalled = look_back(parity, held, false, seen);
                }
                if stalled == NO_TILE { break; }
            }
            working = min(stalled, tile);
        }

        if held != NO_TILE {
            forget({{ word("found_before", 0, N) }});
            store_tile(skipped + held, found_before);
            if thread == {{ THREADS - 1 }}u {
                let is_past = is_past_part(found_before, held_total);
                if is_past.y & !is_past.x {
                    leave_note(found_before, skipped + held);
                    {% if AHEAD %}
                    // No more tiles are dealt. This thread has a ticket yet to draw, so the run is not over.
                    if tile < tiles { atomic_max_state(0u, (parity << 31u) | tiles); }
                    {% endif %}
                }
                if (held == tiles - 1u) & !is_past.y {
                    let running = join(found_before, held_total);
                    if !is_last_piece() | (part_end() != NO_END) { leave_note(running, all_tiles); }
                    if is_last_piece() { store_grand_total(running); }
                }
            }
        }
        {% if AHEAD %}
        if tile >= tiles { break; }
        // A ticket drawn before the stores keeps others waiting for its tile.
        drawn = draw(is_alone);
        workgroupBarrier(); // the held tile has been read
        prepare_tile();
        held = tile;
        held_total = total;
        {% endif %}
    }
    if !is_alone {
        let parity = wg_ticket >> 31u;
        let threads = min(group_count(), tiles) * {{ THREADS }}u;
        for (var word = group.x * {{ THREADS }}u + thread; word < PLANES * plane_words(); word += threads) {
            store_state(state_word(parity ^ 1u, 0u, word), 0u);
        }
    }
}
