"""`glassgrad warmup`: compile every kernel ahead of its first use."""

from __future__ import annotations

import argparse

from glassgrad.cli._program import Commands


def register(commands: Commands) -> None:
    summary = "compile every kernel now, so that no program waits for one"
    parser = commands.add_parser("warmup", help=summary, description=f"{summary.capitalize()}.")
    parser.set_defaults(execute=execute)


def execute(arguments: argparse.Namespace) -> int:
    from glassgrad._kernels.native import compiler

    compiler.warmup()
    return 0
