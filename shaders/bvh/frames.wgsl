// Finds where most of each segment's boxes lie, from a sample of them. One workgroup per segment.
//
// Method:   takes the median of 64 centres, and quantiles of their distances from it. The frame is
//           the bounds of those of 1024 centres that are not far beyond these.
// Sharing:  none.
{% include "bvh/segments.wgsl" %}
{% include "bvh/source.wgsl" %}
{{ rows("frames", "Frame") }}
{{ tile(1) }}
{{ uninitialized_workgroup_memory() }}

const VOTERS = 64u;

// Ordered coordinates, and then magnitudes. Those of empty boxes are INVALID, and so rank last.
var<workgroup> wg_votes: array<vec3u, VOTERS>;
var<workgroup> wg_voters: atomic<u32>;
var<workgroup> wg_median: array<atomic<u32>, 3>;
var<workgroup> wg_magnitudes: array<atomic<u32>, 2>;
var<workgroup> wg_low: array<atomic<u32>, 3>;
var<workgroup> wg_high: array<atomic<u32>, 3>;

// Steps of the golden ratio cover the rows evenly, and fall in with no period of theirs.
fn sampled(segment: Segment, number: u32) -> Source {
    let fraction = f32((number * 0x9E3779B9u) >> 8u) * 0x1p-24f;
    return source_box(segment, u32(fraction * f32(stored_rows(segment))));
}

// How many votes are below `own`, on each axis.
fn rank_of(own: vec3u) -> vec3u {
    var below = vec3u();
    for (var first = 0u; first < VOTERS; first += 8u) {
        {% for k in range(8) %}
        below += vec3u(wg_votes[first + {{ k }}u] < own);
        {% endfor %}
    }
    return below;
}

fn decoded(keys: vec3u) -> vec3f {
    return bitcast<vec3f>(vec3u(from_ordered(keys.x), from_ordered(keys.y), from_ordered(keys.z)));
}

fn encoded(point: vec3f) -> vec3u {
    let bits = bitcast<vec3u>(point);
    return vec3u(to_ordered(bits.x), to_ordered(bits.y), to_ordered(bits.z));
}

// How many times `longer` is halved to come nearest to `shorter`, within a float's precision.
fn halvings(longer: f32, shorter: f32) -> u32 {
    return min((bitcast<u32>(longer) - bitcast<u32>(shorter) + 0x400000u) >> 23u, 24u);
}

fn frame_around(low: vec3f, high: vec3f) -> Frame {
    // The sample stops a little short of the extremes.
    let margin = (high - low) * 0x1p-7f;
    let size = (high + margin) - (low - margin);
    var axes = vec3u(0u, 1u, 2u);
    if size[axes.y] > size[axes.x] { axes = axes.yxz; }
    if size[axes.z] > size[axes.y] { axes = axes.xzy; }
    if size[axes.y] > size[axes.x] { axes = axes.yxz; }
    let scale = 1.0 / clamp(size, vec3f(0x1p-120f), vec3f(0x1p126f));
    let singles = halvings(size[axes.x], size[axes.y]);
    return Frame(low - margin, high + margin, scale, axes, singles, halvings(size[axes.y], size[axes.z]));
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let segment = load_segments(first_row() + tile);
        {% for k in range(4) %}
        let box{{ k }} = sampled(segment, thread + {{ 256 * k }}u);
        {% endfor %}
        let votes = thread < VOTERS && box0.is_valid;
        let own = encoded(centre_of(box0));
        if thread < VOTERS { wg_votes[thread] = select(vec3u(INVALID), own, votes); }
        if thread == 0u {
            atomicStore(&wg_voters, 0u);
            {% for k in range(3) %}
            atomicStore(&wg_median[{{ k }}], encoded(vec3f(-0x1p126f)).x);
            atomicStore(&wg_low[{{ k }}], INVALID);
            atomicStore(&wg_high[{{ k }}], 0u);
            {% endfor %}
            atomicStore(&wg_magnitudes[0], 0u);
            atomicStore(&wg_magnitudes[1], 0u);
        }
        workgroupBarrier(); // the coordinates are stored
        if votes { atomicAdd(&wg_voters, 1u); }
        workgroupBarrier(); // and counted

        // A quantile is the greatest vote that has at most so many below it.
        let voters = atomicLoad(&wg_voters);
        if votes {
            let rank = rank_of(own);
            {% for k in range(3) %}
            if rank[{{ k }}] <= voters / 2u { atomicMax(&wg_median[{{ k }}], own[{{ k }}]); }
            {% endfor %}
        }
        workgroupBarrier(); // the median is known
        let median = decoded(vec3u(atomicLoad(&wg_median[0]), atomicLoad(&wg_median[1]), atomicLoad(&wg_median[2])));
        let away = magnitude(centre_of(box0) - median);
        if votes { wg_votes[thread] = vec3u(away); }
        workgroupBarrier(); // the magnitudes are stored
        if votes {
            let rank = rank_of(vec3u(away)).x;
            if rank <= voters / 2u { atomicMax(&wg_magnitudes[0], away); }
            if rank <= voters * 7u / 8u { atomicMax(&wg_magnitudes[1], away); }
        }
        workgroupBarrier(); // their quantiles are known

        // The nearer half keeps at least 9 of the curve's 20 bits an axis.
        let most = min(atomicLoad(&wg_magnitudes[0]) + 10u, atomicLoad(&wg_magnitudes[1]) + 4u);
        var low = vec3u(INVALID);
        var high = vec3u();
        {% for k in range(4) %}
        if box{{ k }}.is_valid && (voters == 0u || magnitude(centre_of(box{{ k }}) - median) <= most) {
            low = min(low, encoded(centre_of(box{{ k }})));
            high = max(high, encoded(centre_of(box{{ k }})));
        }
        {% endfor %}
        {% for k in range(3) %}
        atomicMin(&wg_low[{{ k }}], low[{{ k }}]);
        atomicMax(&wg_high[{{ k }}], high[{{ k }}]);
        {% endfor %}
        workgroupBarrier(); // the bounds are complete
        if thread == 0u {
            low = vec3u(atomicLoad(&wg_low[0]), atomicLoad(&wg_low[1]), atomicLoad(&wg_low[2]));
            high = vec3u(atomicLoad(&wg_high[0]), atomicLoad(&wg_high[1]), atomicLoad(&wg_high[2]));
            if low.x > high.x {
                low = encoded(vec3f());
                high = low;
            }
            store_frames(first_row() + tile, frame_around(decoded(low), decoded(high)));
        }
    }
}
