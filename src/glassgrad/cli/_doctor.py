"""`glassgrad doctor`: run a program, and say why its model does not learn."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from glassgrad.cli._program import INTERRUPTED, Commands, Program, UsageError, add_program_command


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Every word after SCRIPT is the script's. The exit status is 0 with no findings, 1 with "
        "some, and 2 if the script could not be run."
    )
    parser.add_argument("--steps", type=int, metavar="N", help="end the program after N steps")
    parser.add_argument("-o", "--output", metavar="FILE.html", help="also write a page")
    parser.add_argument(
        "--json", action="store_true", help="print JSON; the program prints to standard error"
    )


def register(commands: Commands) -> None:
    summary = "run a program and say why its model does not learn"
    add_program_command(commands, "doctor", summary, _add_options, execute)


def execute(arguments: argparse.Namespace) -> int:
    from glassgrad.debug import Doctor

    class EndingDoctor(Doctor):
        def _have_enough(self) -> None:
            super()._have_enough()
            sys.exit()

    program = Program.from_arguments(arguments)
    try:
        doctor = EndingDoctor(arguments.steps, arguments.output)
    except OSError as error:
        raise UsageError(f"cannot write {arguments.output!r}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(str(error)) from None
    # The program may replace or close `sys.stdout`, and print at exit.
    with open(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace") as report:
        if arguments.json:
            os.dup2(2, 1)
        doctor.start()
        with _quiet_interrupt():
            status = program.run()
        if status:
            doctor._ending = "interrupted" if status == INTERRUPTED else "failed"
        try:
            doctor.stop()
        except OSError as error:
            print(f"glassgrad: cannot write {arguments.output!r}: {error}", file=sys.stderr)
            status = 2
        with contextlib.suppress(ValueError):
            sys.stdout.flush()
        print(doctor.to_json() if arguments.json else f"\n{doctor}", file=report)
    return 2 if status not in (0, INTERRUPTED) else int(bool(doctor.findings))


@contextlib.contextmanager
def _quiet_interrupt() -> Iterator[None]:
    """Ctrl-C is a way to ask for the report, and needs no traceback."""
    usual = sys.excepthook

    def hook(kind: type[BaseException], *details: Any) -> None:
        if not issubclass(kind, KeyboardInterrupt):
            usual(kind, *details)

    sys.excepthook = hook
    try:
        yield
    finally:
        sys.excepthook = usual
