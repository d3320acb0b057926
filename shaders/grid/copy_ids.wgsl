// Copies the ids of a batch of THREADS strips, a thread's strip each, to their places in the list.
{% set ITEMS = 4 %}
{{ table("ids", "u32") }}
{{ list("output", "u32") }}

// The ids that a workgroup copies at a time.
const CHUNK = {{ THREADS * ITEMS }}u;

var<workgroup> wg_starts: array<u32, {{ THREADS }}>;
// From an id's place in the output to its slot in the index.
var<workgroup> wg_shifts: array<u32, {{ THREADS }}>;

// All threads call it together. The starts must ascend.
fn store_batch(thread: u32, start: u32, first_slot: u32) {
    wg_starts[thread] = start;
    wg_shifts[thread] = first_slot - start;
    workgroupBarrier(); // the batch is stored
}

fn slot_of(place: u32) -> u32 {
    var strip = 0u;
    {% for step in [512, 256, 128, 64, 32, 16, 8, 4, 2, 1] if step < THREADS %}
    strip = select(strip, strip | {{ step }}u, wg_starts[strip | {{ step }}u] <= place);
    {% endfor %}
    return place + wg_shifts[strip];
}

// Copies a chunk from `first` on, and from each `stride` further, up to `end`. All threads call it together.
fn copy_chunks(thread: u32, first: u32, stride: u32, end: u32) {
    for (var place = first + thread; place < end; place += stride) {
        // Past the end it copies the last id again, which changes nothing.
        {% for k in range(ITEMS) %}
        let place{{ k }} = min(place + {{ THREADS * k }}u, end - 1u);
        let id{{ k }} = load_ids(slot_of(place{{ k }}));
        {% endfor %}
        {% for k in range(ITEMS) %}store_output(place{{ k }}, id{{ k }}); {% endfor %}
    }
    workgroupBarrier(); // the batch has been read
}
