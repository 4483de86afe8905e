"""`glassgrad explain` and `glassgrad memory`: run a program, and report on one backward pass."""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Callable
from typing import Any

from glassgrad._core.clock import passes
from glassgrad._core.sites import place
from glassgrad._core.state import local
from glassgrad._dispatch.interceptors import watching
from glassgrad._graph.node import Node, RunningPass, running_pass
from glassgrad.cli._program import (
    Commands,
    Program,
    UsageError,
    add_program_command,
    with_late_options,
)

# It is called as the pass begins, and gives what makes the report once the pass has ended.
Reporter = Callable[[RunningPass], Callable[[], object]]


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backward",
        type=int,
        metavar="N",
        help="take the Nth call of backward or grad; by default, the first without create_graph",
    )
    parser.add_argument("--stop", action="store_true", help="end the program after that pass")


def register(commands: Commands) -> None:
    summary = "run a program and list its parameters' gradients after one backward pass"
    add_program_command(commands, "explain", summary, _add_options, _explain)
    summary = "run a program and list the lines whose graphs keep memory alive"
    add_program_command(commands, "memory", summary, _add_options, _memory)


def _explain(arguments: argparse.Namespace) -> int:
    from glassgrad.debug._explain import explain_graph

    return _run(arguments, lambda running: lambda: explain_graph(running.roots))


def _memory(arguments: argparse.Namespace) -> int:
    from glassgrad.debug._memory import memory, memory_below

    def before_it_frees(running: RunningPass) -> Callable[[], object]:
        report = memory_below(running.roots)
        return lambda: report

    status = _run(arguments, before_it_frees)
    if not arguments.stop:
        print("When the program had ended:", memory(), sep="\n")
    return status


def _run(arguments: argparse.Namespace, reporter: Reporter) -> int:
    program = Program.from_arguments(with_late_options(arguments, _add_options))
    nth, earlier = arguments.backward, passes.begun
    if nth is not None and nth < 1:
        raise UsageError(f"--backward counts from 1, but got {nth}")
    is_taken = False

    def observe(node: Node, grad: Any, proceed: Callable[[], Any]) -> Any:
        nonlocal is_taken
        running, number = running_pass(), passes.begun - earlier
        is_wanted = not local.state.recording if nth is None else number == nth
        if is_wanted and not is_taken and running.depth == 0:
            is_taken, report = True, reporter(running)

            def finish() -> None:
                watch.close()
                # This is inside the program's backward, which a reader that has left must not fail.
                with contextlib.suppress(BrokenPipeError):
                    print(f"Backward pass {number}, at {place(running.site)}:", report(), sep="\n")
                if arguments.stop:
                    sys.exit()

            running.callbacks.append(finish)
        return proceed()

    with contextlib.ExitStack() as watch:
        watch.enter_context(watching("node_observers", observe))
        status = program.run()
    if not is_taken:
        ran = passes.begun - earlier
        print(
            f"glassgrad: the program ran {ran} backward passes, and not that one", file=sys.stderr
        )
    return status or int(not is_taken)
