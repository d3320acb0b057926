// Writes each record to its slot of a scene.
{{ rows("slots", "u32") }}
{{ rows("records", 32) }}
{{ list("scene", 32) }}

fn each_row(row: u32) {
    store_scene(load_slots(row), load_records(row));
}

{% include "lib/each_row.wgsl" %}
