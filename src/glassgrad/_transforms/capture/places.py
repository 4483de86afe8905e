"""A captured call, with its tensors as places in numbered memories."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from glassgrad._core.devices import NUMPY
from glassgrad._core.sites import Site
from glassgrad._core.types import Backend, NumpyDtype, Shape
from glassgrad._graph.op import Op


class Layout(NamedTuple):
    shape: Shape
    strides: Shape  # in bytes
    dtype: NumpyDtype
    extent: int  # the bytes from its first element to the end of its last


@functools.lru_cache(1 << 16)
def layout_for(shape: Shape, strides: Shape, dtype: NumpyDtype) -> Layout:
    strides = tuple([stride if size > 1 else 0 for size, stride in zip(shape, strides)])
    reach = sum([(size - 1) * stride for size, stride in zip(shape, strides)])
    return Layout(shape, strides, dtype, 0 if 0 in shape else reach + dtype.itemsize)


class Memory:
    """One allocation. One that has a `slot` is seen from outside, and the rest are the tape's."""

    __slots__ = (
        "address",
        "becomes",
        "block",
        "first",
        "fresh",
        "group",
        "is_input",
        "last",
        "layout",
        "margin",
        "offset",
        "slot",
        "strides",
        "writes",
        "xp",
    )

    def __init__(self, address: int, layout: Layout, strides: Shape, xp: Backend = NUMPY) -> None:
        self.xp = xp
        self.address, self.layout, self.strides = address, layout, strides  # at the capture
        self.slot: int | None = None
        self.is_input = False
        self.fresh: Callable[[], Any] | None = None  # allocates it for a replay
        # Memories of one group may overlap.
        self.group: object = self
        # The steps that write to it, each with its storage's version until then.
        self.writes: list[tuple[int, Step]] | None = None
        self.becomes: Memory | None = None
        # Its first and last instruction, and where it then lies.
        self.first = self.last = -1
        self.block = self.offset = 0
        self.margin = 0  # the bytes before it, and after it, that are its own too


class Place(NamedTuple):
    memory: Memory
    offset: int
    layout: Layout

    @property
    def is_whole(self) -> bool:
        return not self.offset and self.layout == self.memory.layout

    def overlaps(self, other: Place) -> bool:
        if self.memory is not other.memory:
            return self.memory.group is other.memory.group
        return -other.layout.extent < other.offset - self.offset < self.layout.extent


def along(place: Place, dim: int, start: int, count: int) -> Place:
    """The part with `count` indices of one dimension, from `start`."""
    shape, strides, dtype, _ = place.layout
    sizes = list(shape)
    sizes[dim] = count
    return Place(
        place.memory, place.offset + start * strides[dim], layout_for(tuple(sizes), strides, dtype)
    )


class Step:
    """One op. Its arguments have places for tensors."""

    __slots__ = ("args", "before", "op", "reads", "results", "site", "written")

    def __init__(
        self,
        op: Any,
        args: tuple[Any, ...],
        reads: list[Place],
        results: tuple[Place | None, ...],
        site: Site | None,
        written: tuple[Place, ...] = (),
    ) -> None:
        self.op: Op = op
        self.args, self.reads, self.results, self.site, self.written = (
            args,
            reads,
            results,
            site,
            written,
        )
        # Copies of what it overwrites, which backward will need.
        self.before: list[Step] | None = None


def _marker(name: str) -> Op:
    return Op(name, lambda xp: None)


# Steps that are no op of the table. COPY converts a place or a number. CHECK compares a place with
# a truth, or with bytes. PRODUCT writes `a @ b + addend`.
COPY, CHECK, PRODUCT = _marker("copy"), _marker("check"), _marker("product")


def copying(source: Any, target: Place, site: Site | None, is_new: bool = True) -> Step:
    reads = [source] if type(source) is Place else []
    if is_new:
        return Step(COPY, (source,), reads, (target,), site)
    return Step(COPY, (source,), reads, (), site, (target,))


@dataclass
class Segment:
    """Steps that run as one tape, and then the Python that cannot be skipped."""

    steps: list[Step] = field(default_factory=list)
    effects: list[Callable[[Any], None]] = field(default_factory=list)
    has_backward: bool = False
