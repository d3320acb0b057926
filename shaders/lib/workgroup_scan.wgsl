{#
Scans one value from each thread, in thread order, with any associative operator.

    {% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
    {{ workgroup_scan("scan_counts", 256) }}                             // wrapping sum of u32
    {{ workgroup_scan("scan_boxes", 256, 4, "unite", "empty_box()") }}   // of 4 raw words

This declares `fn NAME(value) -> NAME_Result`, whose `before` combines the lower threads' values and
whose `total` combines all. Every thread holds both. `NAME_total(value)` gives the total alone. With
subgroups it also declares `NAME_subgroup(value)`, the inclusive scan of one subgroup.

Needs:    `lib/thread.wgsl`; `threads` a power of two from 64 up; uniform control flow.
Barriers: it has some, and needs none around it, so calls can follow each other.
#}
{% macro shuffled(call, value, argument, n) -%}
{% if n <= 4 -%}
{{ call }}({{ value }}, {{ argument }})
{%- else -%}
{{ words(n) }}({% for k in range(n) %}{{ call }}({{ value }}[{{ k }}], {{ argument }}), {% endfor %})
{%- endif %}
{%- endmacro %}

{% macro workgroup_scan(name, threads, n=1, combine=none, identity="0u") %}
{% set T = words(n) %}
{% set nothing = identity if combine else T ~ "()" %}
{% set join = combine or name ~ "_add" %}
struct {{ name }}_Result { before: {{ T }}, total: {{ T }} }
{% if not combine %}
fn {{ join }}(a: {{ T }}, b: {{ T }}) -> {{ T }} { return a + b; }
{% endif %}

{% if SUBGROUPS %}
var<workgroup> wg_{{ name }}: array<{{ T }}, {{ (threads + SUBGROUP_MIN - 1) // SUBGROUP_MIN }}>;

{# The scan of the subgroups' totals need not reach across more lanes than there are subgroups. #}
{% set most_subgroups = [threads // SUBGROUP_MIN, SUBGROUP_MAX] | min %}
{% for suffix, reach in [["subgroup", SUBGROUP_MAX], ["of_subgroups", most_subgroups]] %}
fn {{ name }}_{{ suffix }}(value: {{ T }}) -> {{ T }} {
    // On an H100 this takes half the shuffles of `subgroupInclusiveAdd`.
    var own = value;
    {% for step in [1, 2, 4, 8, 16, 32, 64] if step < reach %}
    let lower{{ step }} = {{ shuffled("subgroupShuffleUp", "own", step ~ "u", n) }};
    if lane >= {{ step }}u { own = {{ join }}(lower{{ step }}, own); }
    {% endfor %}
    return own;
}
{% endfor %}

fn {{ name }}(value: {{ T }}) -> {{ name }}_Result {
    let inclusive = {{ name }}_subgroup(value);
    if lane == subgroup_width - 1u { wg_{{ name }}[subgroup] = inclusive; }
    workgroupBarrier(); // every subgroup's total is stored

    // Each subgroup scans all the totals itself, which saves a barrier.
    let subgroups = {{ threads }}u / subgroup_width;
    var result = {{ name }}_Result({{ nothing }}, {{ nothing }});
    {% if threads > SUBGROUP_MIN * SUBGROUP_MIN %}
    for (var first = 0u; first < subgroups; first += subgroup_width) {
    {% else %}
    {
        let first = 0u;
    {% endif %}
        var part = {{ nothing }};
        if first + lane < subgroups { part = wg_{{ name }}[first + lane]; }
        part = {{ name }}_of_subgroups(part);
        let place = subgroup - 1u - first;
        let lower = {{ shuffled("subgroupShuffle", "part", "place & (subgroup_width - 1u)", n) }};
        if place < subgroup_width { result.before = {{ join }}(result.total, lower); }
        result.total = {{ join }}(result.total, {{ shuffled("subgroupShuffle", "part", "min(subgroups, subgroup_width) - 1u", n) }});
    }
    {% if combine %}
    let neighbour = {{ shuffled("subgroupShuffleUp", "inclusive", "1u", n) }};
    if lane > 0u { result.before = {{ combine }}(result.before, neighbour); }
    {% else %}
    result.before += inclusive - value;
    {% endif %}
    workgroupBarrier(); // the totals have been read
    return result;
}

{% else %}
{% set run = 32 if threads > 256 else 16 if threads > 64 else 8 %}
{% set runs = threads // run %}
// A run's last place holds its total, which also keeps the runs in different banks.
var<workgroup> wg_{{ name }}: array<{{ T }}, {{ threads + runs }}>;

fn {{ name }}(value: {{ T }}) -> {{ name }}_Result {
    let own_run = thread / {{ run }}u;
    wg_{{ name }}[thread + own_run] = value;
    workgroupBarrier(); // every value is stored
    if thread < {{ runs }}u {
        var sum = {{ nothing }};
        {% for k in range(run) %}
        let value{{ k }} = wg_{{ name }}[thread * {{ run + 1 }}u + {{ k }}u];
        wg_{{ name }}[thread * {{ run + 1 }}u + {{ k }}u] = sum;
        sum = {{ join }}(sum, value{{ k }});
        {% endfor %}
        wg_{{ name }}[thread * {{ run + 1 }}u + {{ run }}u] = sum;
    }
    workgroupBarrier(); // every run is scanned
    if thread == 0u {
        var sum = wg_{{ name }}[{{ run }}];
        {% for k in range(1, runs) %}
        let total{{ k }} = wg_{{ name }}[{{ k * (run + 1) + run }}u];
        wg_{{ name }}[{{ k * (run + 1) + run }}u] = sum;
        sum = {{ join }}(sum, total{{ k }});
        {% endfor %}
        wg_{{ name }}[{{ run }}] = sum;
    }
    workgroupBarrier(); // the first run's last place holds the total, and the others' what comes before them
    // Until its first barrier, the next call writes only places that no other thread reads here.
    var before = wg_{{ name }}[thread + own_run];
    if own_run > 0u { before = {{ join }}(wg_{{ name }}[own_run * {{ run + 1 }}u + {{ run }}u], before); }
    return {{ name }}_Result(before, wg_{{ name }}[{{ run }}]);
}
{% endif %}

fn {{ name }}_total(value: {{ T }}) -> {{ T }} {
    {% if SUBGROUPS and not combine and threads <= SUBGROUP_MIN * SUBGROUP_MIN %}
    // Not `subgroupAdd`: NVIDIA's driver 580 can guard it with the wrong predicate, and skip it.
    var part = value;
    {% for step in [1, 2, 4, 8, 16, 32, 64] if step < SUBGROUP_MAX %}
    part += select({{ T }}(), {{ shuffled("subgroupShuffleXor", "part", step ~ "u", n) }}, {{ step }}u < subgroup_width);
    {% endfor %}
    if lane == 0u { wg_{{ name }}[subgroup] = part; }
    workgroupBarrier(); // every subgroup's total is stored
    var total = {{ T }}();
    {% for k in range(threads // SUBGROUP_MIN) %}
    total += select({{ T }}(), wg_{{ name }}[{{ k }}], {{ k }}u * subgroup_width < {{ threads }}u);
    {% endfor %}
    workgroupBarrier(); // the totals have been read
    return total;
    {% else %}
    return {{ name }}(value).total;
    {% endif %}
}
{% endmacro %}
