"""`glassgrad trace`: run a program, and print where its ops spent their time."""

from __future__ import annotations

import argparse
import os
import sys

from glassgrad.cli._program import (
    Commands,
    Program,
    UsageError,
    add_program_command,
    with_late_options,
)


def _row_count(text: str) -> int:
    if text == "all":
        return sys.maxsize
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number or 'all', but got {text!r}")
    return int(text)


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--by", choices=("line", "module", "function", "op"), help="print only this table"
    )
    parser.add_argument(
        "--rows",
        type=_row_count,
        default=20,
        metavar="N",
        help="of a table, or all (20)",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE.json", help="also write a trace for Perfetto"
    )
    parser.add_argument(
        "--max-events", type=int, default=100_000, metavar="N", help="to write (%(default)s)"
    )


def register(commands: Commands) -> None:
    summary = "run a program and say where its time went, by line, module and op"
    add_program_command(commands, "trace", summary, _add_options, execute)


def execute(arguments: argparse.Namespace) -> int:
    from glassgrad.debug import trace
    from glassgrad.debug._draw import check_writable

    program = Program.from_arguments(with_late_options(arguments, _add_options))
    output = arguments.output and os.path.abspath(arguments.output)  # the program may change folder
    if output:
        if not output.lower().endswith(".json"):
            raise UsageError(
                f"cannot write a trace to {arguments.output!r}: the suffix must be .json"
            )
        try:
            check_writable(output)
        except OSError as error:
            raise UsageError(f"cannot write {arguments.output!r}: {error.strerror}") from None
    if arguments.max_events < 0:
        raise UsageError(f"--max-events must not be negative, but is {arguments.max_events}")
    with trace(arguments.max_events) as record:
        status = program.run()
    by, rows = arguments.by, arguments.rows
    report = record.summary(rows) if by is None else record.table(by, rows)
    print(report)
    if " more rows" in report:
        print("`--rows all` prints every row.")
    if output:
        record.export_chrome_trace(output)
    return status
