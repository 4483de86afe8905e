"""What `debug.explain` says of a compiled function."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import Any

from glassgrad._core.sites import quote
from glassgrad._transforms.capture.compiled import Compiled

_MOST_KERNELS = 8


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _size(count: int) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e5 else f"{count / 1e3:.1f} kB"


def lines_about(compiled: Compiled) -> Iterator[str]:
    programs = [program for listed in compiled.programs.values() for program in listed]
    calls, eager = _count(compiled.calls, "call"), compiled.calls - compiled.hits
    yield f"{compiled.name}: {calls}, {compiled.hits:,} replayed and {eager:,} run eagerly."
    if compiled.is_stopped:
        yield "It is no longer captured. torch.compiler.reset() starts again."
    elif not programs and not compiled.notes:
        yield "Nothing is captured yet. That takes two calls with the same shapes."
    for number, program in enumerate(programs, 1):
        yield from _program(number, program)
    for note, count in compiled.notes.items():
        times = f" ({count} times)" if count > 1 else ""
        yield f"{note.what.capitalize()}{times}: {note.cause}."
        if note.site is not None:
            yield f"  at {quote(note.site)}"
        if note.repair:
            yield f"  {note.repair}"


def _program(number: int, program: Any) -> Iterator[str]:
    kernels = sum((tape.kernels for tape in program.tapes), collections.Counter[str]())
    ops = _count(program.ops, "op") + ", backward included," * bool(program.backward)
    hits = f"{_count(program.hits, 'hit')}, {program.misses:,} missed"
    yield f"Capture {number}: {ops} as {_count(kernels.total(), 'instruction')}. {hits}."
    scratch, kept = _size(program.scratch_size), _size(program.kept_size)
    tapes = _size(sum(tape.size for tape in program.tapes))
    yield f"  memory: {scratch} of work space, {kept} kept for backward, {tapes} of tape"
    guards = _count(len(program.snapshot.cells) + len(program.snapshot.wholes), "guard")
    effects = _count(sum(len(part.effects) for part in program.parts), "call")
    yield f"  in Python: {guards}, and {effects} for gradients and optimizers"
    for name, count in kernels.most_common(_MOST_KERNELS):
        yield f"  {count:>7,} x {name if len(name) <= 80 else name[:77] + '...'}"
    if len(kernels) > _MOST_KERNELS:
        yield f"  and {_count(len(kernels) - _MOST_KERNELS, 'other kernel')}"
