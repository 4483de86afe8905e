"""Runs of elementwise ops on one shape, each of which becomes one kernel.

Equal runs share their kernel. A run ends where a line recurs, so each turn of a loop has the same.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glassgrad._core.devices import NUMPY
from glassgrad._core.sites import Site
from glassgrad._core.types import Shape
from glassgrad._dispatch.launches import on_symbols
from glassgrad._graph.op import Op
from glassgrad._kernels.builder import maps
from glassgrad._kernels.builder.entry import DTYPES, ArrayKind, Unsupported
from glassgrad._kernels.builder.tracing import Symbol
from glassgrad._kernels.builder.walk import MOST_ARRAYS
from glassgrad._kernels.gpu.maps import DeviceMap
from glassgrad._transforms.capture.places import COPY, Place

_MOST_STEPS = 48
# Where an argument of a step in a recipe comes from.
_GIVEN, _EARLIER, _FIXED = range(3)


class Plain(NamedTuple):
    """`target[...] = op(*args)`."""

    op: Op
    args: tuple[Any, ...]
    target: Place
    position: int
    site: Site | None


class Recipe(NamedTuple):
    """All that decides a group's code."""

    steps: tuple[tuple[Op, tuple[tuple[Any, ...], ...], ArrayKind], ...]
    kinds: tuple[Any, ...]  # of the arrays and numbers that it is given
    stored: tuple[int, ...]


Description: TypeAlias = tuple[int, ...]


def _kind_of(place: Place) -> ArrayKind:
    return _array_kind(place.layout.dtype, not place.layout.shape)


_array_kind = functools.cache(ArrayKind)


class Group:
    __slots__ = ("given", "read", "recipe", "shape", "sites", "steps", "stored", "written")

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.steps: list[Plain] = []
        self.read: dict[Place, None] = {}
        self.written: dict[Place, int] = {}  # and by which step, last
        self.sites: set[Any] = set()

    def takes(self, step: Plain) -> bool:
        target = step.target
        if target.layout.shape != self.shape or len(self.steps) == _MOST_STEPS:
            return False
        if (step.site, step.op) in self.sites and step.site != self.steps[-1].site:
            return False
        new = [p for p in step.args if type(p) is Place and p not in self.written]
        alive = [p for p in self.written if p.memory.slot or p.memory.last > step.position]
        if len(self.read) + len(new) + len(alive) >= MOST_ARRAYS:
            return False
        if any(place.overlaps(other) for place in new for other in self.written):
            return False
        if target.memory.first == step.position and not target.memory.is_input:
            return True
        return not any(p != target and p.overlaps(target) for p in (*self.read, *self.written))

    def add(self, step: Plain) -> None:
        for place in step.args:
            if type(place) is Place and place not in self.written:
                self.read[place] = None
        self.written[step.target] = len(self.steps)
        self.sites.add((step.site, step.op))
        self.steps.append(step)

    def closed(self, stores_all: bool = False) -> Group:
        """Work out `recipe`, the places that are `stored`, and the arguments that it is `given`."""
        sources: dict[Any, tuple[int, int]] = {}
        given: list[Any] = []
        steps, end = [], self.steps[-1].position
        for position, step in enumerate(self.steps):
            arguments: list[tuple[Any, ...]] = []
            for at, arg in enumerate(step.args):
                if type(arg) is Place:
                    if arg not in sources:
                        sources[arg] = _GIVEN, len(given)
                        given.append(arg)
                    arguments.append(sources[arg])
                elif _is_word(step.op, at, arg):
                    arguments.append((_GIVEN, len(given)))
                    given.append(arg)
                else:
                    arguments.append((_FIXED, arg, type(arg)))
            sources[step.target] = _EARLIER, position
            steps.append((step.op, tuple(arguments), _kind_of(step.target)))
        kept = {
            place: position
            for place, position in self.written.items()
            if stores_all
            or place.memory.slot
            or place.memory.last > end
            or position == len(steps) - 1
        }
        kinds = [_kind_of(each) if type(each) is Place else type(each) for each in given]
        self.recipe = _interned(Recipe(tuple(steps), tuple(kinds), tuple(kept.values())))
        self.given, self.stored = given, list(kept)
        del self.read, self.written, self.sites
        return self

    def apart(self) -> Iterator[Group]:
        if len(self.steps) == 1:
            yield self
            return
        for step in self.steps:
            single = Group(self.shape)
            single.add(step)
            yield single.closed(stores_all=True)


_interned = functools.lru_cache(4096)(lambda recipe: recipe)


def _is_word(op: Op, position: int, value: Any) -> bool:
    """Whether a number is an argument of the kernel. An exponent picks its code."""
    if type(value) is int:
        return (op is COPY or position in op.operands) and -(2**63) <= value < 2**63
    return type(value) is float and "exponent" not in op.parameters


def has_kernel(op: Op, args: Sequence[Any], target: Place) -> bool:
    kinds = [_kind_of(arg) if type(arg) is Place else type(arg) for arg in args]
    on_host = target.memory.xp is NUMPY
    key = op, tuple(kinds), _kind_of(target), on_host
    if (known := _has_kernel.get(key)) is None:
        arrays = [kind for kind in (*kinds, key[2]) if isinstance(kind, ArrayKind)]
        others = [kind for kind in kinds if not isinstance(kind, ArrayKind)]
        known = all(kind.dtype.name in DTYPES for kind in arrays)
        known = known and all(kind in (int, float, bool, type(None)) for kind in others)
        if known:
            group = Group(target.layout.shape)
            group.add(Plain(op, tuple(args), target, 0, None))
            recipe = group.closed(stores_all=True).recipe
            if on_host:
                known = maps.can_write(*_arguments(recipe))
            else:
                known = device_kernel_of(recipe) is not None
        _has_kernel[key] = known
    return known and all(type(arg) is not int or abs(arg) < 2**63 for arg in args)


_has_kernel: dict[Any, bool] = {}


def _arguments(recipe: Recipe) -> tuple[Any, int, list[Any]]:
    def elements(*symbols: Any) -> Any:
        given, values = symbols[len(recipe.stored) :], list[Any]()
        for op, sources, kind in recipe.steps:
            args = [
                value if how == _FIXED else (given, values)[how][value]
                for how, value, *_ in sources
            ]
            result = args[0] if op is COPY else on_symbols(op, *args)
            result = np.full_like(symbols[0].astype(kind.dtype), result)
            values.append(Symbol(result.value, is_scalar=kind.is_scalar))
        results = [values[position] for position in recipe.stored]
        return results if len(results) > 1 else results[0]

    outputs = [recipe.steps[position][2] for position in recipe.stored]
    return elements, len(outputs), [*outputs, *recipe.kinds]


@functools.lru_cache(4096)
def device_kernel_of(recipe: Recipe) -> DeviceMap | None:
    """A group's kernel on a GPU, which takes the arrays to store to and then what is given."""
    elements, written, kinds = _arguments(recipe)

    def ranked(*symbols: Symbol) -> Any:
        scalars = [isinstance(kind, ArrayKind) and kind.is_scalar for kind in kinds]
        return elements(*[Symbol(s.value, s.weak, flag) for s, flag in zip(symbols, scalars)])

    kernel = DeviceMap(ranked, written)
    examples = [kind if isinstance(kind, ArrayKind) else kind() for kind in kinds]
    return kernel if kernel.can_take(*examples) else None


@functools.lru_cache(4096)
def description_of(recipe: Recipe, most_lanes: int) -> Description:
    """The walk's description of a group's kernel, on vectors of at most so many lanes."""
    elements, written, kinds = _arguments(recipe)
    try:
        return tuple(maps.variant(elements, written, False, False, kinds, most_lanes)[1:])
    except Unsupported:
        raise NotImplementedError from None
