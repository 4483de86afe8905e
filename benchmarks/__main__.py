"""Time glassgrad beside PyTorch. The exit status is 1 if a workload fails or its losses differ."""

import argparse
import fnmatch
import importlib.util
import json
import sys
from pathlib import Path

from benchmarks import report
from benchmarks.catalog import ROWS
from benchmarks.runner import Failure, compile_sources, run_row


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"or a glob: {', '.join(r.name for r in ROWS)}")
    add("--threads", type=int, default=2)
    add("--rounds", type=int, help="processes for each library (default: 3)")
    add("--seconds", type=float, help="how long each process times steps")
    add("--dtype", choices=["float32", "float64"], default="float32")
    add("--odd", action="store_true", help="use odd widths, lengths and batch sizes")
    add("--quick", action="store_true", help="tiny sizes, once: only shows that everything runs")
    add("--peers", action="store_true", help="add PyTorch tuned, jax.jit and the bare products")
    add("--flags", default="", help="passed to each script, as in --flags='--batch 7'")
    add("--timeout", type=float, default=900, help="seconds that one turn may take")
    add("--json", type=Path, metavar="FILE", help="write every figure here")
    add("--plot", type=Path, metavar="FILE", help="draw the ratios, as .svg or .png")
    options = parser.parse_args()
    if options.rounds is None:
        options.rounds = 1 if options.quick else 3
    if options.quick and options.seconds is None:
        options.seconds = 0
    if min(options.rounds, options.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    for name in options.names:
        if not fnmatch.filter((row.name for row in ROWS), name):
            parser.error(f"no workload is called {name!r}; --help lists them")
    for path in filter(None, [options.json, options.plot]):
        if not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent}")
    for package in ["torch", *["matplotlib"] * bool(options.plot)]:
        if not importlib.util.find_spec(package):
            parser.error(f"{package} is not installed; `make bench` sets it up")
    return options


def is_chosen(row, names):
    return any(fnmatch.fnmatch(row.name, name) for name in names) if names else row.by_default


def main():
    options = parse_options()
    compile_sources()
    setup = report.describe_machine()
    setup |= {key: getattr(options, key) for key in ("threads", "rounds", "dtype", "odd", "quick")}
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
        print(*map(report.table_line, cases), sep="\n", flush=True)
    print()
    for result in results:
        for note in report.footnotes(result):
            print(f"- {result['name']}: {note}")
    if options.json:
        options.json.write_text(json.dumps({"setup": setup, "results": results}, indent=1) + "\n")
    if options.plot:
        report.plot(results, options.threads, options.plot)
    return int(failed or any(result["disagree"] for result in results))


if __name__ == "__main__":
    sys.exit(main())
