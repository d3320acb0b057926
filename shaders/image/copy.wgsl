// Stores quads, which are usually lazy, in lines of bytes with any pitch.
{% set MADE = option("WORDS", [3]) %}
{{ window("source", MADE) }}
{% include "image/tiles.wgsl" %}

fn each_tile(spot: Spot) {
    for (var line = 0u; line < tile_lines(); line += {{ STEP }}u) {
        {% for k in range(STEP) %}
        let quad{{ k }} = load_source(spot.corner + (line + {{ k }}u) * line_quads() + spot.column);
        {% endfor %}
        workgroupBarrier(); // the step before is stored
        {% for k in range(STEP) %}
        emit(spot, line, {{ k }}u, quad{{ k }});
        {% endfor %}
        end_step(spot, line);
    }
}
