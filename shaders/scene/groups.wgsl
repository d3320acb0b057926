// The verdict on a command, as a bin: g if it suits group g, G + g if it breaks that group's
// rules, 2G if it has no group, and INVALID if it draws nothing.
//
// Needs:    `groups` ascending by id.
// Method:   it has no branch, not even in its search, so that the loads of several rows are in flight together.
// CPU twin: reference::check_groups
{{ table("groups", "Group") }}
{{ table("group_ids", "u32") }}
{{ table("geometries", "u32") }}

struct Group { id: u32, position: u32, first: u32, count: u32, has_geometry: u32, geometry: u32 }

fn map(row: u32, instance_count: u32, first_instance: u32) -> u32 {
    let record = select(0u, first_instance, instance_count != 0u);
    let id = load_group_ids(record);
    var found = 0u;
    {% for bit in range(option("SEARCH_BITS", [3])) | reverse %}
    found |= select(0u, {{ 2 ** bit }}u, load_groups(found | {{ 2 ** bit }}u).id <= id);
    {% endfor %}
    let group = load_groups(found);
    let is_known = (record < len_group_ids()) & (len_groups() > 0u) & (group.id == id);
    let suits = (row - group.first < group.count) & ((group.has_geometry == 0u) | (group.geometry == load_geometries(record)));
    let bin = select(2u * len_groups(), group.position + select(len_groups(), 0u, suits), is_known);
    return select(0xFFFFFFFFu, bin, instance_count != 0u);
}
