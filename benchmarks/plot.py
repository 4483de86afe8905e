"""Results as a picture: each row's time over PyTorch eager's, with the other peers beside it."""

from benchmarks.report import PEERS, ratio_text, summaries

BLUE = "#3b7dd8"
STYLES = ("tuned", "D", "#e07b39"), ("compile", "s", "#9b59b6"), ("jax", "o", "#2a9d6f")


def plot(results, threads, path):
    from matplotlib.figure import Figure

    rows = [r for r in results if "time_ratio" in r and r["group"] not in ("calls", "run-compile")]
    if calls := summaries(results).get("calls"):
        rows.insert(0, {"name": "calls, geometric mean", "time_ratio": calls["mean"], "runs": {}})
    compiled = [row for row in rows if row["name"].startswith("compiled-")]
    panels = [part for part in ([row for row in rows if row not in compiled], compiled) if part]
    figure = Figure(figsize=(8, 1 + 0.7 * len(panels) + 0.25 * len(rows)), layout="constrained")
    heights = [len(part) for part in panels]
    grid = figure.subplots(len(panels), height_ratios=heights, squeeze=False)
    legend = {}
    for (axes,), part in zip(grid, panels):
        _draw(axes, part, is_compiled=part is compiled)
        axes.set_xlabel(f"time over PyTorch eager's, threads: {threads} (lower is faster)")
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles))
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130)


def _draw(axes, rows, is_compiled):
    names, ratios = [row["name"] for row in rows], [row["time_ratio"] for row in rows]
    if is_compiled:
        axes.set_xscale("log")
        axes.scatter(ratios, names, marker="*", s=90, color=BLUE, label="glassgrad, compiled")
        axes.grid(axis="y", color="#eeeeee")
        axes.set_axisbelow(True)
    else:
        axes.barh(names, ratios, height=0.6, color=BLUE, label="glassgrad")
    axes.secondary_yaxis("right").set_yticks(range(len(rows)), [*map(ratio_text, ratios)])
    axes.axvline(1, color="#444444", linewidth=1, label="PyTorch eager")
    for peer, marker, color in STYLES:
        points = [
            (row["runs"][peer]["seconds"] / row["runs"]["torch"]["seconds"], row["name"])
            for row in rows
            if peer in row["runs"]
        ]
        if points:
            axes.scatter(*zip(*points), marker=marker, color=color, label=PEERS[peer], zorder=3)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.spines[["top", "right"]].set_visible(False)
