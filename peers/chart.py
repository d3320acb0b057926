"""Draws our times beside the peers'. Usage: chart.py OUT.svg RESULTS.csv..."""

import csv
import fileinput
import sys

from matplotlib import pyplot, rcParams

LIBRARIES = [("ours", "gpu-primitives (WGSL)", "#d9480f"), ("cub", "CUB (CUDA)", "#5c940d"),
             ("lampshade", "lampshade (wgpu)", "#868e96")]

# Title, log2 of the rows, the case's name here and in CUB's harness, and its name in lampshade's.
CASES = [
    ("Sum", 27, "reduce", "reduce_sum"),
    ("Scan", 27, "scan", "scan_exclusive"),
    ("Compaction by flags", 27, "compact_flags", "compact_50"),
    ("Compaction by a predicate", 27, "compact_predicate", None),
    ("Histogram, 256 bins", 27, "histogram_uniform", "histogram_256_uniform"),
    ("Sort of keys", 27, "sort_keys", None),
    ("Sort of 64-bit keys", 27, "sort_keys_u64", None),
    ("Sort of pairs", 24, "sort_pairs", "sort_pairs_soa"),
    ("Sort of pairs", 20, "sort_pairs", "sort_pairs_soa"),
    ("Cull, compact and sort", 24, "frame_without_draw", "frame_without_draw"),
]

results = {tuple(row[:3]): row[3] for row in csv.reader(fileinput.input(sys.argv[2:])) if len(row) > 3}
rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
figure, axes = pyplot.subplots(figsize=(7.5, 6), layout="constrained")
for place, (peer, label, color) in enumerate(LIBRARIES):
    bars = []
    for line, (_, log2, op, lampshade_op) in enumerate(CASES):
        if ms := results.get((peer, lampshade_op if peer == "lampshade" else op, str(1 << log2))):
            ours = float(results["ours", op, str(1 << log2)])
            bars.append((line + 0.27 * (place - 1), float(ms) / ours, f"{float(ms):.3g} ms"))
    heights, ratios, texts = zip(*bars)
    axes.bar_label(axes.barh(heights, ratios, 0.26, color=color, label=label), texts, padding=3, fontsize=8)
axes.set_yticks(range(len(CASES)), [f"{title}, 2^{log2}" for title, log2, *_ in CASES])
axes.set_xlabel("Time, as a multiple of ours (shorter is faster)")
axes.invert_yaxis()
axes.margins(x=0.12, y=0.02)
axes.spines[["top", "right"]].set_visible(False)
figure.legend(loc="outside upper center", ncols=3, frameon=False)
figure.savefig(sys.argv[1], metadata={"Date": None})
