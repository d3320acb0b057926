// Merges sorted runs of RUN_ROWS rows in one pass: each row finds its rank in every run.
//
// Needs:    RUN_ROWS a power of two.
// Method:   binary searches in eight runs at a time, so that their loads are in flight together.
{% set KEY_WORDS = option("KEY_WORDS", [1, 2]) %}
{% include "sort/keys.wgsl" %}
{{ table("keys", KEY_WORDS) }}
{{ table("values", 1) }}
{{ table("sorted_keys", KEY_WORDS) }}
{{ table("sorted_values", 1) }}

const RUN_ROWS = {{ option("RUN_ROWS", [2048]) }}u;

// Whether row `other` goes before `key`, which is in `row`. Ties go by row, so the merge is stable.
// A test for the end would become a branch around the load, so the last row stands for those after it.
fn goes_before(wanted: u32, key: Key, row: u32) -> bool {
    let other = min(wanted, total_rows() - 1u);
    let other_key = encoded(load_keys(other)) & compared();
    return is_below(other_key, key) | (all(other_key == key) & (other < row));
}

fn each_row(row: u32) {
    let own_key = load_keys(row);
    let value = load_values(row);
    let key = encoded(own_key) & compared();
    var place = 0u;
    for (var first = 0u; first < total_rows(); first += 8u * RUN_ROWS) {
        {% for k in range(8) %}var at{{ k }} = first + {{ k }}u * RUN_ROWS; {% endfor %}
        // The last step is taken twice, which lets a search pass its run's last row.
        for (var width = RUN_ROWS; width > 0u; width /= 2u) {
            let step = max(width / 2u, 1u);
            {% for k in range(8) %}at{{ k }} += select(0u, step, goes_before(at{{ k }} + step - 1u, key, row)); {% endfor %}
        }
        {% for k in range(8) %}place += min(at{{ k }}, total_rows()) - min(first + {{ k }}u * RUN_ROWS, total_rows()); {% endfor %}
    }
    store_sorted_keys(place, own_key);
    store_sorted_values(place, value);
}

{% include "lib/each_row.wgsl" %}
