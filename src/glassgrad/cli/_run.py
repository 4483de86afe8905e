"""`glassgrad run`: `python`, with `torch` resolving to glassgrad."""

from __future__ import annotations

import argparse
import importlib
import os

from glassgrad._core.modes import set_strict_everywhere
from glassgrad.cli import _ranks
from glassgrad.cli._program import Commands, Program, add_program_arguments


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "run",
        help="run a PyTorch program on glassgrad",
        usage="%(prog)s [options] (SCRIPT | -m MODULE | -c CODE) [ARGS]",
        description="Run a program as `python` does, with `torch` resolving to glassgrad.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="refuse what PyTorch refuses, in every thread and child process",
    )
    parser.add_argument(
        "--compile",
        action="store_true",
        help="replay the calls of outermost modules from tapes, where that pays",
    )
    parser.add_argument(
        "--nproc",
        type=int,
        metavar="N",
        help="start N ranks on this machine, for torch.distributed",
    )
    add_program_arguments(parser)
    parser.set_defaults(execute=execute)


def execute(arguments: argparse.Namespace) -> int:
    program = Program.from_arguments(arguments)
    if arguments.strict:
        os.environ["GLASSGRAD_STRICT"] = "1"  # For child processes.
        set_strict_everywhere(True)
    if arguments.compile:
        importlib.import_module("glassgrad.compat._compiled").compile_outermost_modules()
    if arguments.nproc is None:
        return _ranks.run(program)
    return _ranks.start(program, arguments.nproc, ["--compile"] if arguments.compile else [])
