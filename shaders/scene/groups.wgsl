// The verdict on a command, as a bin: g if it suits group g, G + g if it breaks that group's
// rules, 2G if it has no group, and INVALID if it draws nothing.
//
// Needs:    `groups` ascending by id.
// CPU twin: reference::check_groups
{% from "lib/bisect.wgsl" import bisect %}
{{ table("groups", "Group") }}
{{ table("group_ids", "u32") }}
{{ table("geometries", "u32") }}
{{ bisect("groups_below", "load_groups(at).id < key") }}

struct Group { id: u32, position: u32, first: u32, count: u32, has_geometry: u32, geometry: u32 }

fn map(row: u32, instance_count: u32, record: u32) -> u32 {
    if instance_count == 0u { return 0xFFFFFFFFu; }
    let id = load_group_ids(record);
    let found = groups_below(0u, len_groups(), id);
    let group = load_groups(found);
    if record >= len_group_ids() || found == len_groups() || group.id != id { return 2u * len_groups(); }
    let suits = row - group.first < group.count && (group.has_geometry == 0u || group.geometry == load_geometries(record));
    return group.position + select(len_groups(), 0u, suits);
}
