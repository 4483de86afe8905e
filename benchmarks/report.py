"""Results as a Markdown table, and as a plot."""

import importlib.metadata
import os
import platform
import re
from pathlib import Path

COLUMNS = {
    "workload": 26,
    "glassgrad": 9,
    "PyTorch": 9,
    "time ratio": 18,
    "target": 11,
    "memory, MB": 17,
    "memory ratio": 12,
    "losses": 6,
}
PEERS = {"tuned": "PyTorch tuned", "jax": "jax.jit", "mutation": "allow_mutation_on_saved_tensors"}


def describe_machine():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return {
        "cpu": model[1] if model else platform.processor() or platform.machine(),
        "cores": len(os.sched_getaffinity(0))
        if hasattr(os, "sched_getaffinity")
        else os.cpu_count(),
        "system": platform.system(),
        "python": platform.python_version(),
        **{name: importlib.metadata.version(name) for name in ("torch", "numpy")},
    }


def header():
    return f"{_line(COLUMNS)}\n{_line('-' * width for width in COLUMNS.values())}"


def table_line(result):
    ours, theirs = result["runs"]["glassgrad"], result["runs"].get("torch")
    ratio = target = memory = ""
    if theirs:
        ratio = "{:.2f} ({:.2f}-{:.2f})".format(result["time_ratio"], *result["time_ratio_range"])
        if result["target"]:
            target = f"{result['target']:.2f}" + " missed" * (
                result["time_ratio"] > result["target"]
            )
    if kind := result["memory"]:
        sign = "+" if kind == "extra_bytes" else ""
        memory = " / ".join(f"{sign}{run[kind] / 1e6:.0f}" for run in (ours, theirs) if run)
    compared = "DIFFER" if result["disagree"] else "agree" if theirs and ours["losses"] else ""
    return _line(
        [
            result["name"],
            _duration(ours["seconds"]),
            _duration(theirs["seconds"]) if theirs else "",
            ratio,
            target,
            memory,
            f"{result['memory_ratio']:.3f}" if "memory_ratio" in result else "",
            compared,
        ]
    )


def footnotes(result):
    runs = result["runs"]
    ours = runs["glassgrad"]
    for peer in (peer for peer in PEERS if peer in runs):
        ratio = ours["seconds"] / runs[peer]["seconds"]
        memory = f", +{runs[peer]['extra_bytes'] / 1e6:.0f} MB" if peer == "mutation" else ""
        yield f"{PEERS[peer]} takes {_duration(runs[peer]['seconds'])}{memory}; ratio {ratio:.2f}"
    if "products" in runs:
        share = runs["products"]["seconds"] / ours["seconds"]
        yield f"the bare matrix products take {share:.0%} of our step"
    for name in result["disagree"]:
        yield f"losses differ: {ours['losses']} here, {runs[name]['losses']} under {name}"
    yield from result["notes"]


def plot(results, threads, path):
    """Draw each row's time as a fraction of PyTorch eager's, with the other peers beside it."""
    from matplotlib.figure import Figure

    rows = [result for result in results if "time_ratio" in result]
    figure = Figure(figsize=(8, 1.4 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    names, ratios = [row["name"] for row in rows], [row["time_ratio"] for row in rows]
    axes.barh(names, ratios, height=0.6, color="#3b7dd8", label="glassgrad")
    column = axes.secondary_yaxis("right")
    column.set_yticks(range(len(rows)), [f"{ratio:.2f}" for ratio in ratios])
    axes.axvline(1, color="#444444", linewidth=1, label="PyTorch eager")
    for peer, marker, color in (("tuned", "D", "#e07b39"), ("jax", "o", "#2a9d6f")):
        points = [
            (row["runs"][peer]["seconds"] / row["runs"]["torch"]["seconds"], row["name"])
            for row in rows
            if peer in row["runs"]
        ]
        if points:
            axes.scatter(*zip(*points), marker=marker, color=color, label=PEERS[peer], zorder=3)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.set_xlabel(f"time over PyTorch eager's, threads: {threads} (lower is faster)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=150)


def _line(cells):
    return "| " + " | ".join(c.ljust(width) for c, width in zip(cells, COLUMNS.values())) + " |"


def _duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"
