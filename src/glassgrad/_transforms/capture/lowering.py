"""From recorded steps to instructions: drop what nothing reads, and fuse elementwise runs."""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from glassgrad._core.devices import NUMPY
from glassgrad._core.layout import may_overlap
from glassgrad._graph.op import OPS, Op
from glassgrad._kernels.random import Stream
from glassgrad._transforms.capture import products, rolls
from glassgrad._transforms.capture.fusing import Group, Plain, has_kernel
from glassgrad._transforms.capture.places import (
    CHECK,
    COPY,
    Memory,
    Place,
    Segment,
    Step,
    along,
    copying,
)

# Each distinct fused kernel takes some 20 ms to compile, the first time that a machine meets it.
MOST_FUSED_KERNELS = 40
_COPIES = ("clone", "convert", "snapshot")
# Past this many parts, one call of the op's own kernel is quicker than a copy for each.
_MOST_PARTS = 4


def lowered(segments: Sequence[Segment], on_host: bool) -> list[list[Group | Step]]:
    """The instructions of each segment."""
    listed = [each.steps for each in segments]
    if on_host:
        listed = rolls.as_windows(listed)
    listed = [[part for step in steps for part in _simplified(step)] for steps in listed]
    if on_host:
        listed = products.made_exact(listed)
    needed: set[Memory] = set()
    for steps in reversed(listed):
        steps[:] = reversed([step for step in reversed(steps) if _is_needed(step, needed)])
    products.join_additions(listed)
    _note_lifetimes([step for steps in listed for step in steps])
    start, grouped = 0, []
    for steps in listed:
        grouped.append(list(_grouped(_without_last_copies(steps, start))))
        start += len(steps)
    gains: collections.Counter[Any] = collections.Counter()
    for group in (each for groups in grouped for each in groups):
        if isinstance(group, Group) and len(group.steps) > 1:
            gains[group.recipe] += (len(group.steps) - 1) * (256 + math.prod(group.shape))
    chosen = {recipe for recipe, _ in gains.most_common(MOST_FUSED_KERNELS)}
    return [
        [
            part
            for each in groups
            for part in (
                (each,) if isinstance(each, Step) or each.recipe in chosen else each.apart()
            )
        ]
        for groups in grouped
    ]


def _simplified(step: Step) -> Iterator[Step]:
    """The step, or copies that do the same."""
    yield from step.before or ()
    args, site, name = step.args, step.site, step.op.name
    result = step.results[0] if step.results else None
    if not all(place.layout.extent for place in step.reads) or not (result or step.written):
        yield step
    elif result is None:
        is_plain = name == "assign" and args[3] is None and not args[4]
        is_plain = is_plain and _fits(args[1], step.written[0])
        yield (
            copying(args[1], step.written[0], site, is_new=False)
            if is_plain and _is_safe(args[1], step.written[0])
            else step
        )
    elif not result.layout.extent:
        yield step
    elif name in _COPIES and _fits(args[0], result):
        yield copying(args[0], result, site)
    elif name == "filled" and args[2] is None:
        pass
    elif name == "filled" and _fits(args[2], result):
        yield copying(args[2], result, site)
    elif result.memory.xp is not NUMPY:  # There, each part would cost a launch.
        yield step
    elif (rolled := rolls.dim_and_shift(step)) and _fits(args[0], result):
        dim, length = rolled[0], result.layout.shape[rolled[0]]
        shift = rolled[1] % length
        for source, target, count in ((0, shift, length - shift), (length - shift, 0, shift)):
            if count:
                parts = along(args[0], dim, source, count), along(result, dim, target, count)
                yield copying(*parts, site, is_new=False)
    elif (
        name == "cat"
        and len(args[0]) <= _MOST_PARTS
        and all(_has_kernel_dtypes(part, result) for part in args[0])
    ):
        position = 0
        for part in args[0]:
            count = part.layout.shape[args[1]]
            yield copying(part, along(result, args[1], position, count), site, is_new=False)
            position += count
    else:
        yield step


def _has_kernel_dtypes(source: Any, target: Place) -> bool:
    return has_kernel(COPY, (source,), target)


def _fits(source: Any, target: Place) -> bool:
    if type(source) is Place and len(source.layout.shape) > len(target.layout.shape):
        return False
    return bool(target.layout.extent) and _has_kernel_dtypes(source, target)


def _is_safe(source: Any, target: Place) -> bool:
    """Whether writing one element of `target` changes no other that is yet to be read."""
    if may_overlap(target.layout.shape, target.layout.strides):
        return False
    return type(source) is not Place or source == target or not source.overlaps(target)


def _is_needed(step: Step, needed: set[Memory]) -> bool:
    op, made = step.op, [place.memory for place in (*step.results, *step.written) if place]
    # Ops that take indices, factorise or draw may raise, or move a generator on.
    is_pure = op is COPY or bool(made and not op.cpu_only and (op.elementwise or not op.passed))
    if is_pure and not any(memory.slot or memory in needed for memory in made):
        if not any(type(arg) is Stream for arg in step.args):
            return False
    needed.update([place.memory for place in step.reads])
    return True


def _note_lifetimes(steps: Sequence[Step]) -> None:
    for position, step in enumerate(steps):
        for place in (*step.reads, *step.results, *step.written):
            if place is not None:
                memory = place.memory
                memory.first, memory.last = position if memory.first < 0 else memory.first, position


def _without_last_copies(steps: Sequence[Step], start: int) -> Iterator[tuple[int, Step]]:
    """A memory whose last use is to be copied out is computed in the copy's place."""
    dropped = set()
    for position, step in enumerate(steps, start):
        if step.op is COPY and step.results and step.reads and (target := step.results[0]):
            source = step.reads[0]
            memory = source.memory
            is_own = memory.slot is None and memory.first >= start and memory.last == position
            is_all = source.is_whole and not memory.margin and source.layout == target.layout
            if is_own and is_all and target.memory.slot:
                memory.becomes, memory.slot = target.memory, target.memory.slot
                dropped.add(position)
    return ((at, step) for at, step in enumerate(steps, start) if at not in dropped)


@functools.cache
def _out_of_place(op: Op) -> Op | None:
    if op is COPY or (op.elementwise and not op.writes and len(op.form) == 1):
        return op
    return OPS.get(op.name[:-1]) if op.elementwise and op.writes else None


def _as_plain(position: int, step: Step) -> Plain | None:
    op, args = _out_of_place(step.op), step.args
    if step.op.name == "accumulate":
        op, args = OPS["add"], args[:2]
    if op is None or step.op is CHECK:
        return None
    target = (step.written or step.results)[0]
    assert target is not None
    if not target.layout.extent or not has_kernel(op, args, target):
        return None
    if step.written and not all(_is_safe(place, target) for place in step.reads):
        return None
    return Plain(op, args, target, position, step.site)


def _grouped(steps: Iterator[tuple[int, Step]]) -> Iterator[Group | Step]:
    group = None
    for position, step in steps:
        plain = _as_plain(position, step)
        if group is not None and (plain is None or not group.takes(plain)):
            yield group.closed()
            group = None
        if plain is None:
            yield step
        else:
            group = group or Group(plain.target.layout.shape)
            group.add(plain)
    if group is not None:
        yield group.closed()
