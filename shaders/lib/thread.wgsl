{#
A thread's number in its workgroup, in an order that subgroup operations can follow.

WGSL promises no relation between `local_invocation_index` and lanes, so with subgroups the number
is made from the subgroup's. The workgroup must be one-dimensional and a multiple of SUBGROUP_MAX.

    {% import "lib/thread.wgsl" as threads %}
    {{ threads.declare() }}
    @compute @workgroup_size(256)
    fn main({{ threads.builtins() }}) { {{ threads.start(256) }} ... }

This gives `thread`, and with subgroups also `lane`, `subgroup` and `subgroup_width`.
#}
{% macro declare() %}
var<private> thread: u32;
{% if SUBGROUPS %}
var<private> lane: u32;
var<private> subgroup: u32;
{% if SUBGROUP_MIN == SUBGROUP_MAX %}
const subgroup_width = {{ SUBGROUP_MIN }}u;
{% else %}
var<private> subgroup_width: u32;
{% endif %}
{% endif %}
{% endmacro %}

{% macro builtins() -%}
{% if SUBGROUPS -%}
@builtin(subgroup_id) own_subgroup: u32, @builtin(subgroup_invocation_id) own_lane: u32, @builtin(subgroup_size) own_width: u32
{%- else -%}
@builtin(local_invocation_index) own_thread: u32
{%- endif %}
{%- endmacro %}

{# Given the workgroup's size, a power of two, compilers can drop their range checks on indices made from `thread`. #}
{% macro start(size=0) %}
{% if SUBGROUPS %}
    {% if SUBGROUP_MIN != SUBGROUP_MAX %}subgroup_width = own_width;{% endif %}
    lane = own_lane;
    subgroup = own_subgroup;
    thread = subgroup * subgroup_width + lane;
{% else %}
    thread = own_thread;
{% endif %}
{% if size %}thread &= {{ size - 1 }}u;{% endif %}
{% endmacro %}
