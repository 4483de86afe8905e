"""`glassgrad warmup`: compile the common kernels ahead of their first use."""

from __future__ import annotations

import argparse

from glassgrad.cli._program import Commands


def register(commands: Commands) -> None:
    summary = "compile the common kernels now, by training a few small models"
    parser = commands.add_parser("warmup", help=summary, description=f"{summary.capitalize()}.")
    parser.set_defaults(execute=execute)


def execute(arguments: argparse.Namespace) -> int:
    from glassgrad._kernels import compiler

    if compiler.can_build():
        from glassgrad.cli._small_models import train_all

        train_all()
    return 0
