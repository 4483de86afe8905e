"""`glassgrad source`: the code behind an op or a node."""

from __future__ import annotations

import argparse

from glassgrad.cli._program import Commands, UsageError


def register(commands: Commands) -> None:
    summary = "print the declaration and generated code of an op or a node"
    parser = commands.add_parser("source", help=summary, description=f"{summary.capitalize()}.")
    parser.add_argument("name", metavar="NAME", help="such as addcmul or MulBackward1")
    parser.set_defaults(execute=execute)


def execute(arguments: argparse.Namespace) -> int:
    from glassgrad.debug import source

    try:
        print(source(arguments.name), flush=True)
    except LookupError as error:
        raise UsageError(str(error)) from None
    return 0
