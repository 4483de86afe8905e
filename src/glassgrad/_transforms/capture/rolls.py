"""Turns a short roll into a window on its source, so that a stencil copies only what wraps round.

The source gets a margin at each end, which repeats the other end:

    memory         d | a b c d | a
    roll(x, 1)     d   a b c
    roll(x, -1)          b c d   a
"""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import Any

from glassgrad._transforms.capture.fusing import has_kernel
from glassgrad._transforms.capture.places import COPY, Memory, Place, Step, along, copying

# A margin of more than this share of the source saves too little.
_WIDEST_MARGIN = 1 / 4


def dim_and_shift(step: Step) -> tuple[int, int] | None:
    """Those of a roll along one dimension, the shorter way round. None for any other step."""
    if step.op.name != "roll_dims":
        return None
    source, shifts, dims = step.args
    shape = source.layout.shape
    if len(shifts) != 1 or not (dims or len(shape) == 1) or not source.layout.extent:
        return None
    dim = dims[0] if dims else 0
    half = shape[dim] // 2
    return dim, (shifts[0] + half) % shape[dim] - half


def as_windows(listed: list[list[Step]]) -> list[list[Step]]:
    """Each segment's steps, without the rolls that need no memory of their own."""
    rolls = {step: found for steps in listed for step in steps if (found := dim_and_shift(step))}
    if not rolls:
        return listed
    written = {place.memory for steps in listed for step in steps for place in step.written}
    windows: dict[Memory, tuple[Memory, int]] = {}
    shifts: dict[Memory, list[int]] = collections.defaultdict(list)
    for step, (dim, shift) in list(rolls.items()):
        source, result = step.args[0], step.results[0]
        assert result is not None
        is_own = all(m.slot is None and m not in written for m in (source.memory, result.memory))
        if is_own and source.memory not in windows and _can_slide(source, result, dim, shift):
            offset = -shift * source.layout.strides[dim]
            windows[result.memory] = source.memory, offset
            source.memory.margin = max(source.memory.margin, abs(offset))
            shifts[source.memory].append(shift)
        else:
            del rolls[step]

    def moved(value: Any) -> Any:
        if type(value) is Place and value.memory in windows:
            memory, offset = windows[value.memory]
            return Place(memory, value.offset + offset, value.layout)
        return type(value)(map(moved, value)) if type(value) in (list, tuple) else value

    def replaced(step: Step) -> Iterator[Step]:
        if step not in rolls:
            if any(place.memory in windows for place in step.reads):
                step.args, step.reads = moved(step.args), moved(step.reads)
            yield step
        elif every := shifts.pop(step.args[0].memory, None):
            yield from _filling_margins(step, rolls[step][0], max(every), -min(every))

    return [[part for step in steps for part in replaced(step)] for steps in listed]


def _can_slide(source: Place, result: Place, dim: int, shift: int) -> bool:
    shape, strides, _, extent = source.layout
    return (
        source.is_whole
        and source.layout == result.layout
        and shape[dim] * strides[dim] == extent  # It is the outermost in memory.
        and abs(shift) <= _WIDEST_MARGIN * shape[dim]
        and has_kernel(COPY, (source,), result)
    )


def _filling_margins(roll: Step, dim: int, before: int, after: int) -> Iterator[Step]:
    whole = roll.args[0]
    length = whole.layout.shape[dim]
    for source, target, count in ((length - before, -before, before), (0, length, after)):
        if count > 0:
            parts = along(whole, dim, source, count), along(whole, dim, target, count)
            yield copying(*parts, roll.site, is_new=False)
