"""`glassgrad graph`: run a program, and draw the graph of one of its backward passes."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys

from glassgrad.cli._program import (
    Commands,
    Program,
    UsageError,
    add_program_command,
    with_late_options,
)


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", help=".html, .svg, .png or .dot; by default, print a tree"
    )
    parser.add_argument(
        "--backward",
        type=int,
        metavar="N",
        help="draw the Nth call of backward or grad; by default, the first without create_graph",
    )
    parser.add_argument(
        "--max-boxes", type=int, default=60, metavar="N", help="fold down to this (%(default)s)"
    )
    parser.add_argument("--stop", action="store_true", help="end the program once it is drawn")


def register(commands: Commands) -> None:
    summary = "run a program and draw the graph of one of its backward passes"
    add_program_command(commands, "graph", summary, _add_options, execute)


def execute(arguments: argparse.Namespace) -> int:
    from glassgrad.debug._camera import Camera
    from glassgrad.debug._draw import Picture, check_destination

    program = Program.from_arguments(with_late_options(arguments, _add_options))
    if arguments.backward is not None and arguments.backward < 1:
        raise UsageError(f"--backward counts from 1, but got {arguments.backward}")
    output = arguments.output and os.path.abspath(arguments.output)  # the program may change folder
    try:
        if output:
            check_destination(output)
    except OSError as error:
        raise UsageError(f"cannot write {arguments.output!r}: {error.strerror}") from None
    except (ValueError, ImportError) as error:
        raise UsageError(str(error)) from None

    def deliver(picture: Picture) -> None:
        if output:
            picture.save(output)
            which = f", from backward pass {camera.drawn}" if camera.drawn else ""
            print(f"glassgrad: wrote {arguments.output!r}{which}", file=sys.stderr)
        else:
            # This runs inside the program's backward, which a reader that has left must not fail.
            with contextlib.suppress(BrokenPipeError):
                print(picture)

    camera = Camera(
        arguments.backward,
        arguments.max_boxes,
        deliver,
        arguments.stop,
        program="-c" if program.kind == "code" else os.path.basename(program.target),
        for_page=bool(output) and output.lower().endswith(".html"),
    )
    with camera:
        status = program.run()
    if camera.drawn is not None:
        return status
    drew = "this is the last graph that it built" if camera.draw_latest() else "it built no graph"
    print(f"glassgrad: the program ran {camera.passes} backward passes; {drew}", file=sys.stderr)
    return status or int(camera.latest is None or camera.passes > 0)
