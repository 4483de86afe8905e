"""Time glassgrad beside PyTorch. The exit status is 1 if a workload fails or its results differ."""

import argparse
import fnmatch
import importlib.util
import json
import sys
from pathlib import Path

from benchmarks import report
from benchmarks.catalog import GROUPS, ROWS
from benchmarks.plot import plot
from benchmarks.runner import Failure, compile_sources, run_row


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    names = list(dict.fromkeys([*GROUPS, *(row.name for row in ROWS)]))
    add("names", nargs="*", metavar="NAME", help=f"or a glob: {', '.join(names)}")
    add("--seed", type=int, default=0, help="draws the programs' sizes and the calls' shapes")
    add("--calls", metavar="GLOBS", help="only these everyday calls, as in --calls='topk,index-*'")
    add("--every-call", action="store_true", help="list every call, not only the worst")
    add("--threads", type=int, default=2)
    add("--rounds", type=int, help="processes for each library (default: 3; 1 in a group)")
    add("--seconds", type=float, help="how long each process times steps")
    add("--dtype", choices=["float32", "float64"], default="float32")
    add("--odd", action="store_true", help="use odd widths, lengths and batch sizes")
    add("--quick", action="store_true", help="tiny sizes, once: only shows that everything runs")
    add("--peers", action="store_true", help="add torch.compile, jax.jit and other peers")
    add("--flags", default="", help="passed to each script, as in --flags='--batch 7'")
    add("--timeout", type=float, default=900, help="seconds that one turn may take")
    add("--json", type=Path, metavar="FILE", help="write every figure here")
    add("--plot", type=Path, metavar="FILE", help="draw the ratios, as .svg or .png")
    options = parser.parse_args()
    if options.calls and not options.names:
        options.names = ["calls"]
    if options.quick and options.rounds is None:
        options.rounds = 1
    if options.quick and options.seconds is None:
        options.seconds = 0
    if options.threads < 1 or (options.rounds is not None and options.rounds < 1):
        parser.error("--rounds and --threads must be at least 1")
    if options.seed < 0:
        parser.error("--seed must not be negative")
    for name in options.names:
        if not fnmatch.filter(names, name):
            parser.error(f"no workload is called {name!r}; --help lists them")
    for path in filter(None, [options.json, options.plot]):
        if not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent}")
    for package in ["torch", *["matplotlib"] * bool(options.plot)]:
        if not importlib.util.find_spec(package):
            parser.error(f"{package} is not installed; `make bench` sets it up")
    return options


def is_chosen(row, names):
    if not names:
        return row.by_default
    return any(name == row.group or fnmatch.fnmatch(row.name, name) for name in names)


def main():
    options = parse_options()
    compile_sources()
    setup = report.describe_machine()
    settings = ("threads", "seed", "rounds", "dtype", "odd", "quick")
    setup |= {key: value for key in settings if (value := getattr(options, key)) is not None}
    print(", ".join(f"{key}: {value}" for key, value in setup.items()), end="\n\n")
    print(report.header(), flush=True)
    results, failed = [], False
    for row in (row for row in ROWS if is_chosen(row, options.names)):
        try:
            cases = run_row(row, options)
        except Failure as failure:
            print(failure, file=sys.stderr)
            failed = True
            continue
        results += cases
        for case in report.shown(cases, options.every_call):
            print(report.table_line(case), flush=True)
    print()
    summaries = report.summaries(results)
    for name, summary in summaries.items():
        print(f"- {report.summary_line(name, summary)}")
    for result in results:
        for note in report.footnotes(result):
            print(f"- {result['name']}: {note}")
    if options.json:
        figures = {"setup": setup, "groups": summaries, "results": results}
        options.json.write_text(json.dumps(figures, indent=1) + "\n")
    if options.plot:
        plot(results, options.threads, options.plot)
    return int(failed or any(result["disagree"] for result in results))


if __name__ == "__main__":
    sys.exit(main())
