// Transposes value by value, where matrices are so small or values so wide that no access is wasted.
//
// CPU twin: reference::transpose
{% set WORDS = option("WORDS", [1, 5]) %}
{{ rows("input", WORDS) }}
{{ list("output", WORDS) }}
{{ param("width", "u32") }}
{{ param("height", "u32") }}

fn each_row(row: u32) {
    let line = row / width();
    let y = line % height();
    store_output((line - y) * width() + row % width() * height() + y, load_input(row));
}
{% include "lib/each_row.wgsl" %}
