// Small steps that the compositions share.
{% from "lib/bisect.wgsl" import bisect %}
{{ table("values", "u32") }}
{{ param("otherwise", "u32") }}
{{ bisect("lower_bound", "load_values(at) < key") }}

fn offset(row: u32, first: u32) -> u32 { return first + row; }
fn is_valid(id: u32) -> bool { return id != 0xFFFFFFFFu; }
fn is_above(a: u32, b: u32) -> bool { return a > b; }
fn capped(value: u32, most: u32) -> u32 { return min(value, most); }
fn difference(a: u32, b: u32) -> u32 { return a - b; }
fn product(a: u32, b: u32) -> u32 { return a * b; }

fn lookup(index: u32) -> u32 {
    return select(otherwise(), load_values(index), index < len_values());
}

// Among ascending values.
fn values_below(row: u32) -> u32 {
    return lower_bound(0u, len_values(), row);
}
