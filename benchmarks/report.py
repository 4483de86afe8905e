"""Results as a Markdown table."""

import importlib.metadata
import os
import platform
import re
from pathlib import Path

from benchmarks.catalog import GROUPS

COLUMNS = {
    "workload": 44,
    "glassgrad": 9,
    "PyTorch": 9,
    "time ratio": 18,
    "target": 12,
    "memory, MB": 17,
    "memory ratio": 12,
    "results": 7,
}
PEERS = {
    "tuned": "PyTorch tuned",
    "compile": "torch.compile",
    "jax": "jax.jit",
    "mutation": "allow_mutation_on_saved_tensors",
    "aligned": "glassgrad on aligned weights",
    "float32": "glassgrad in float32",
    "alone": "glassgrad without the doctor",
}
WORST_CALLS = 15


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


def shown(results, every_call):
    """Those of a row's results that go in the table: of the calls, the worst and the wrong."""
    if results[0]["group"] != "calls":
        return results
    ranked = sorted(results, key=lambda result: -result["time_ratio"])
    return [
        result
        for place, result in enumerate(ranked)
        if every_call or place < WORST_CALLS or result["disagree"]
    ]


def summaries(results):
    """The mean and the worst time ratio of each group that ran."""
    found = {}
    for name, group in GROUPS.items():
        ratios = {r["name"]: r["time_ratio"] for r in results if r["group"] == name}
        if ratios:
            found[name] = {
                "cases": len(ratios),
                "mean": group.mean(list(ratios.values())),
                "worst": max(ratios.values()),
                "worst_case": max(ratios, key=ratios.get),
                "missed": sum(ratio > group.worst_target for ratio in ratios.values()),
            }
    return found


def summary_line(name, summary):
    group, mean, worst = GROUPS[name], summary["mean"], summary["worst"]
    return (
        f"{name}, {summary['cases']} cases: "
        f"{group.mean_name} {mean:.2f} (target {_verdict(mean, group.mean_target)}); "
        f"worst {worst:.2f}, {summary['worst_case']} "
        f"(target {_verdict(worst, group.worst_target)}; {summary['missed']} above it)"
    )


def table_line(result):
    ours, theirs = result["runs"]["glassgrad"], result["runs"].get("torch")
    ratio = target = memory = ""
    if theirs:
        ratio = "{} ({}-{})".format(
            *map(ratio_text, (result["time_ratio"], *result["time_ratio_range"]))
        )
        if result["target"]:
            target = _verdict(result["time_ratio"], result["target"])
    if result["target_seconds"]:
        target = _verdict(ours["seconds"], result["target_seconds"], "{:g} s")
    if kind := result["memory"]:
        sign = "+" if kind == "extra_bytes" else ""
        memory = " / ".join(f"{sign}{run[kind] / 1e6:.0f}" for run in (ours, theirs) if run)
    compared = "DIFFER" if result["disagree"] else "agree" if result["compared"] else ""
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
    if result["sizes"]:
        yield ", ".join(f"{name} {size}" for name, size in result["sizes"].items())
    for peer in (peer for peer in PEERS if peer in runs):
        ratio = ours["seconds"] / runs[peer]["seconds"]
        memory = f", +{runs[peer]['extra_bytes'] / 1e6:.0f} MB" if peer == "mutation" else ""
        taken = _duration(runs[peer]["seconds"])
        yield f"{PEERS[peer]} takes {taken}{memory}; ratio {ratio_text(ratio)}"
    if result["name"].startswith("compiled-"):
        names = {"glassgrad": "glassgrad"} | {peer: PEERS[peer] for peer in ("compile", "jax")}
        waits = [
            f"{name} {_duration(runs[peer]['seconds_to_warm'])}"
            for peer, name in names.items()
            if peer in runs
        ]
        yield f"to the first fast step: {', '.join(waits)}"
    if "products" in runs:
        share = runs["products"]["seconds"] / ours["seconds"]
        yield f"the bare matrix products take {share:.0%} of our step"
    yield from result["notes"]


def ratio_text(value):
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"


def _verdict(value, target, style="{:g}"):
    return style.format(target) + " missed" * (value > target)


def _line(cells):
    return "| " + " | ".join(c.ljust(width) for c, width in zip(cells, COLUMNS.values())) + " |"


def _duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"
