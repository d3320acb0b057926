// Sorts each job in one workgroup, if its one-word keys are well spread, and passes the others on.
//
// Needs:    ITEMS odd, which keeps the threads' windows in different banks, and below 20; at least 32 more
//           rows than 2^BIN_BITS; the count of `hard_jobs` zeroed.
//           A job's rows are in `keys` or already in `sorted_keys`, and are all read before any is written.
// Sharing:  workgroups append to `hard_jobs` with an atomic. No result depends on their order.
// Method:   each key's position between the least and the greatest deals it into one of about as many bins
//           as there are rows. That leaves it near its place, so a sorting network on each thread's window,
//           and a merge across each seam, finish the job. With IS_STABLE they sort tags that end in the row.
{% import "lib/thread.wgsl" as threads %}
{% import "lib/digit_rank.wgsl" as digits %}
{% import "sort/lists.wgsl" as lists %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set THREADS = option("THREADS", [128]) %}
{% set ITEMS = option("ITEMS", [17]) %}
{% set BIN_BITS = option("BIN_BITS", [11]) %}
{% set HAS_VALUES = option("HAS_VALUES", [true, false]) %}
{% set IS_STABLE = option("IS_STABLE", [HAS_VALUES]) %}
{% set KEY_WORDS = 1 %}
{% set RADIX_BITS = 1 %}
{% set SEAM = ITEMS // 2 %}
{% include "sort/workgroup.wgsl" %}
{{ tile(option("JOB_ROWS", [1024])) }}
{{ table("keys", 1) }}
{{ table("values", 1) }}
{{ table("sorted_keys", 1) }}
{{ table("sorted_values", 1) }}
{{ table("jobs", "vec2u") }}
{{ lists.job_writer("hard_jobs") }}
{{ workgroup_scan("scan_threads", THREADS) }}

const ITEMS = {{ ITEMS }}u;
const BIN_BITS = {{ BIN_BITS }}u;
// A tag is its bin's start, wrapped to 6 bits; its position within the bin; and the row.
const ROW_BITS = BIN_BITS + 1u;
// The bits of a position that neither the bin nor the tag has room for.
const LOST_BITS = 7u;
// With fewer rows in each bin, the bins that a thread meets start within 64 places.
const CROWD = 32u;
const MAX_ROUNDS = 4u;

var<workgroup> wg_words: array<atomic<u32>, THREADS * ITEMS>;
// The number of rounds that are known not to be enough.
var<workgroup> wg_rounds: atomic<u32>;

{% macro each(statements) %}{{ digits.each(ITEMS, statements) }}{% endmacro %}
{% set row = "(first_own_row() + 32u * #u)" %}
{% set slot = "&wg_words[thread * ITEMS + #u]" %}

// 32 threads hold 32 × ITEMS neighbouring rows, so a short job leaves whole subgroups idle and not lanes.
fn first_own_row() -> u32 {
    return thread / 32u * (32u * ITEMS) + thread % 32u;
}

{% macro load(name, table) %}
forget(0u);
if has_rows {
    if is_in_place { {{ each(name ~ "# = load_sorted_" ~ table ~ "(start + min(" ~ row ~ ", size - 1u));") }} }
    else { {{ each(name ~ "# = load_" ~ table ~ "(start + min(" ~ row ~ ", size - 1u));") }} }
}
{% endmacro %}

{% macro store(table, word) %}
forget(0u);
if has_rows { {{ each("store_sorted_" ~ table ~ "(select(0xFFFFFFFFu, start + " ~ row ~ ", " ~ row ~ " < size), " ~ word ~ ");") }} }
{% endmacro %}

{# One pass of Batcher's merge exchange (Knuth, 5.2.2M) over the tags with these numbers. Pass 1 merges the even ones with the odd. #}
{% macro exchanges(tags, pass) %}
{% for span in [0, 16, 8, 4, 2] if span == 0 or span > pass %}
{% set gap = span - pass if span else pass %}
{% for at in range([tags | length - gap, 0] | max) if at // pass % 2 == (1 if span else 0) %}
{% set a = "tag" ~ tags[at] %}{% set b = "tag" ~ tags[at + gap] %}
{ let low = min({{ a }}, {{ b }}); {{ b }} = max({{ a }}, {{ b }}); {{ a }} = low; }
{% endfor %}{% endfor %}
{% endmacro %}

// Sorts each window, and then merges its upper half with the next one's lower half. `origin` is
// taken from each tag first. Returns whether that was enough. It ends with a barrier.
fn sort_windows(size: u32, origin: u32, round: u32) -> bool {
    {{ digits.declare(ITEMS, "tag") }}
    forget(0u);
    let has_window = thread * ITEMS < size;
    if has_window {
        {{ each("tag# = atomicLoad(" ~ slot ~ ") - origin;") }}
        {% for pass in [16, 8, 4, 2, 1] %}{{ exchanges(range(ITEMS) | list, pass) }}{% endfor %}
        {{ digits.each(SEAM + 1, "atomicStore(" ~ slot ~ ", tag#);") }}
    }
    workgroupBarrier(); // each window's lower half and middle are stored
    if has_window {
        let next = (thread + 1u) * ITEMS;
        let step = {{ "ITEMS << 26u" if IS_STABLE else "0u" }};
        // The merge takes this window's half as the even tags, and the next one's as the odd.
        {% set merged = namespace(tags=[]) %}
        {% for k in range(SEAM) %}{% set merged.tags = merged.tags + [SEAM + 1 + k, k] %}{% endfor %}
        if next < size {
            {{ digits.each(SEAM, "tag# = atomicLoad(&wg_words[next + #u]) + step;") }}
            {{ exchanges(merged.tags, 1) }}
            {% for k in range(SEAM) %}
            atomicStore({{ slot | replace("#", (SEAM + 1 + k) | string) }}, tag{{ merged.tags[k] }});
            atomicStore(&wg_words[next + {{ k }}u], tag{{ merged.tags[SEAM + k] }} - step);
            {% endfor %}
            let next_middle = atomicLoad(&wg_words[next + {{ SEAM }}u]) + step;
            if tag{{ merged.tags[0] }} < tag{{ SEAM }} || tag{{ merged.tags[-1] }} > next_middle { atomicStore(&wg_rounds, round); }
        } else {
            {% for k in range(SEAM + 1, ITEMS) %}atomicStore({{ slot | replace("#", k | string) }}, tag{{ k }}); {% endfor %}
        }
    }
    return workgroupUniformLoad(&wg_rounds) < round;
}

// Returns false if it gave up, having written nothing.
fn sort_job(start: u32, size: u32, is_in_place: bool) -> bool {
    forget(0u);
    let has_rows = thread / 32u * (32u * ITEMS) < size;
    {{ digits.declare(ITEMS, "word") }}
    {{ digits.declare(ITEMS, "place") }}
    {{ load("word", "keys") }}
    {{ each("atomicStore(" ~ slot ~ ", 0u);") }}
    if thread == 0u { atomicStore(&wg_rounds, 0u); }
    start_extent();
    workgroupBarrier(); // the bins are empty
    {% set key = "(word# & compared())" if IS_STABLE else "word#" %}
    var own = vec2u(0xFFFFFFFFu, 0u);
    if has_rows { {{ each("word# = encoded(word#); own = vec2u(min(own.x, " ~ key ~ "), max(own.y, " ~ key ~ "));") }} }
    let extent = word_extent(own, 0u);

    // A row's position is a fraction of 2^32, linear in its key and its row.
    let key_range = min(extent.y - extent.x, 0xFFFFFFFEu) + 1u;
    var key_weight = 0xFFFFFFFFu / key_range;
    var row_weight = 0u;
    var first_position = 0u;
    {% if IS_STABLE %}
    if key_weight < (1u << LOST_BITS) { return false; }
    // With few keys, equal ones spread out by their rows. In a job of many buckets those lie near
    // `slope` times the key, so what counts is the distance from there.
    if key_range < (1u << BIN_BITS) / 2u {
        var slope = size / key_range;
        own = vec2u(0xFFFFFFFFu, 0u);
        forget(0u);
        if has_rows { {{ each("
            let distance = size + min(" ~ row ~ ", size - 1u) - (" ~ key ~ " - extent.x) * slope;
            own = vec2u(min(own.x, distance), max(own.y, distance));
        ") }} }
        var distances = word_extent(own, 1u);
        if distances.y - distances.x >= size {
            slope = 0u;
            distances = vec2u(size, 2u * size - 1u);
        }
        row_weight = key_weight / (distances.y - distances.x + 1u);
        key_weight -= slope * row_weight;
        first_position = (size - distances.x) * row_weight;
    }
    {% endif %}
    first_position -= extent.x * key_weight;
    {% set position = "(" ~ key ~ " * key_weight + (" ~ row ~ " * row_weight + first_position))" %}
    // Rows past the end take spare bins, and so the last places.
    {% set bin = "select((1u << BIN_BITS) + thread % 32u, " ~ position ~ " >> (32u - BIN_BITS), " ~ row ~ " < size)" %}
    {% set count_in_bin = "atomicAdd(&wg_words[" ~ bin ~ "], varying_one())" %}
    forget(0u);
    if has_rows { {{ each(count_in_bin ~ ";") }} }
    workgroupBarrier(); // the bins are counted
    forget(0u);
    {% for k in range(ITEMS) %}let count{{ k }} = atomicLoad({{ slot | replace("#", k | string) }}); {% endfor %}
    {% if IS_STABLE %}
    if (0u{% for k in range(ITEMS) %} | count{{ k }}{% endfor %}) >= CROWD { atomicStore(&wg_rounds, MAX_ROUNDS); }
    {% endif %}
    // A bin holds its next place, and with IS_STABLE also its start in a tag's top bits.
    let unit = {{ "0x4000001u" if IS_STABLE else "1u" }};
    var bin_start = unit * scan_threads(0u{% for k in range(ITEMS) %} + count{{ k }}{% endfor %}).before;
    {{ each("atomicStore(" ~ slot ~ ", bin_start); bin_start += unit * count#;") }}
    if workgroupUniformLoad(&wg_rounds) != 0u { return false; }

    forget(0u);
    key_weight = hidden(key_weight);
    if has_rows { {{ each("place# = " ~ count_in_bin ~ ";") }} }
    workgroupBarrier(); // the bins have been read
    forget(0u);
    if has_rows {
        {% if IS_STABLE %}
        key_weight = hidden(key_weight);
        {{ each("atomicStore(&wg_words[place# & 0xFFFFu], (place# & 0xFC000000u) + (((" ~ position ~ " << BIN_BITS) >> 6u) & (0x4000000u - (1u << ROW_BITS))) + " ~ row ~ ");") }}
        {% else %}
        {{ each("atomicStore(&wg_words[place#], select(0xFFFFFFFFu, word#, " ~ row ~ " < size));") }}
        {% endif %}
    }
    workgroupBarrier(); // every row is in its bin
    var origin = {{ "(thread * ITEMS - CROWD) << 26u" if IS_STABLE else "0u" }};
    for (var round = 1u; !sort_windows(size, origin, round); round++) {
        if round == MAX_ROUNDS { return false; }
        origin = 0u;
    }

    {% set own_word = "&wg_words[" ~ row ~ "]" %}
    forget(0u);
    {% if IS_STABLE %}
    // A thread reads and writes the same words here, so no barrier comes between.
    if has_rows {
        {{ each("place# = atomicLoad(" ~ own_word ~ ") & ((1u << ROW_BITS) - 1u);") }}
        {{ each("atomicStore(" ~ own_word ~ ", word#);") }}
    }
    {{ digits.declare(ITEMS, "value") }}
    {% if HAS_VALUES %}{{ load("value", "values") }}{% endif %}
    workgroupBarrier(); // every key is in its own row's word
    {% endif %}
    // A load that only a store uses would move into the store's branch, so all come before a barrier.
    if has_rows { {{ each("word# = atomicLoad(" ~ ("&wg_words[place#]" if IS_STABLE else own_word) ~ ");") }} }
    workgroupBarrier(); // the keys have been read
    {{ store("keys", "decoded(word#)") }}
    {% if HAS_VALUES %}
    forget(0u);
    if has_rows { {{ each("atomicStore(" ~ own_word ~ ", value#);") }} }
    workgroupBarrier(); // every value is in its own row's word
    if has_rows { {{ each("value# = atomicLoad(&wg_words[place#]);") }} }
    workgroupBarrier(); // the values have been read
    {{ store("values", "value#") }}
    {% endif %}
    return true;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    start_forgetting(group);
    let share = share_of(min(load_jobs(0u).x, len_jobs() - 1u));
    for (var index = share.x + group.x; index < share.y; index += group_count()) {
        let job = load_jobs(1u + index);
        let size = job.y & 0x7FFFFFFFu;
        var is_sorted = false;
        if size - 1u < THREADS * ITEMS { is_sorted = sort_job(job.x, size, job.y < 0x80000000u); }
        if !is_sorted && thread == 0u { push_hard_jobs(job.x, job.y); }
    }
}
