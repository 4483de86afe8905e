"""The `glassgrad` command.

Each command is a module whose `register(commands)` adds its parser and sets `execute`, a function
from the parsed arguments to an exit status.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from glassgrad._version import VERSION
from glassgrad.cli import _check, _doctor, _graph, _inspect, _run, _source, _trace, _warmup
from glassgrad.cli._program import INTERRUPTED, UsageError

__all__ = ["main"]

_COMMANDS = (_run, _doctor, _source, _trace, _graph, _inspect, _check, _warmup)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv` (by default the process's) and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="glassgrad",
        description="Run and inspect PyTorch programs on glassgrad.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"glassgrad {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.register(commands)
    arguments = parser.parse_args(argv)
    try:
        status: int = arguments.execute(arguments)
    except UsageError as error:
        print(f"glassgrad: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader has left, as `head` does. Python's last flush must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    if status == INTERRUPTED:
        # The traceback is already out. Python now shuts down and dies of SIGINT, which is how a
        # shell knows to stop its loop too.
        sys.excepthook = lambda *_: None
        raise KeyboardInterrupt
    return status
