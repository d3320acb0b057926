{#
Joins the variable `value` across each subgroup with `join`, an expression of it and `other`, so that one
lane runs the block that follows. Without subgroups every thread runs it.

NVIDIA's driver 580 can skip a reduction such as `subgroupOr`, so this shuffles.
#}
{% macro once_joined(value, join) %}
{% if SUBGROUPS %}
{% for bit in range(7) if 2 ** bit < SUBGROUP_MAX %}
{ let other = subgroupShuffle({{ value }}, (lane ^ {{ 2 ** bit }}u) & (subgroup_width - 1u)); {{ value }} = {{ join }}; }
{% endfor %}
if lane == 0u
{% endif %}
{% endmacro %}
