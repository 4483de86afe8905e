"""Gives small products that recur in a tape their own code, with the additions after them."""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from glassgrad._core.dtypes import F32, F64
from glassgrad._kernels.builder.exact_products import Product
from glassgrad._kernels.builder.tuning import GRAIN
from glassgrad._transforms.capture.places import (
    PRODUCT,
    Layout,
    Memory,
    Place,
    Step,
    copying,
    layout_for,
)

# Larger products are shared among threads, and longer sums are added in pieces, for accuracy.
_MOST_WORK, _DEEPEST = 2 * GRAIN, 512
# Each kind takes some 20 ms to compile, the first time that a machine meets it.
_LEAST_USES, _MOST_KINDS = 2, 24
# Machine code is never freed, so a process gives only so many kinds their own.
_MOST_KINDS_EVER = 1024
_ever_chosen: set[Product] = set()
_NAMES = frozenset(
    "mm mv dot matmul linear_with_bias linear_without_bias linear_backward sum sum_all".split()
)

# The result, the two factors and the addend, as matrices. With no first factor, it is all ones.
Terms = tuple[Place, Place | None, Place, Place | None]


@functools.lru_cache(4096)
def _as_rows(layout: Layout, columns: int) -> Layout | None:
    """The last `columns` dimensions as one, and the others as one."""
    merged, cut = [], len(layout.shape) - columns
    for part in (slice(cut), slice(cut, None)):
        dims = [dim for dim in zip(layout.shape[part], layout.strides[part]) if dim[0] > 1]
        if any(outer[1] != size * stride for outer, (size, stride) in zip(dims, dims[1:])):
            return None
        merged.append((math.prod(layout.shape[part]), dims[-1][1] if dims else 0))
    shape, strides = zip(*merged)
    return layout_for(shape, strides, layout.dtype)


def _matrix(place: Place, columns: int = 1) -> Place:
    if (layout := _as_rows(place.layout, columns)) is None:
        raise LookupError
    return Place(place.memory, place.offset, layout)


def _flipped(place: Any) -> Any:
    if place is None:
        return None
    shape, strides, dtype, extent = place.layout
    return Place(place.memory, place.offset, Layout(shape[::-1], strides[::-1], dtype, extent))


def _sum(source: Place, dims: Sequence[int], result: Place) -> Terms:
    ndim = len(source.layout.shape)
    dims = sorted(dim % max(ndim, 1) for dim in dims)
    row = _matrix(result, len(result.layout.shape))
    if ndim and dims == [*range(len(dims))]:
        return row, None, _matrix(source, ndim - len(dims)), None
    raise LookupError


def _terms_of(step: Step) -> Iterator[Terms]:
    name, args, results = step.op.name, step.args, step.results
    result: Any = results[0]
    if name in ("sum", "sum_all"):
        every = range(len(args[0].layout.shape))
        yield _sum(args[0], args[1] if name == "sum" and args[1] else every, result)
    elif name == "linear_backward":
        grad = _matrix(args[0])
        if result is not None:
            yield _sum(grad, (0,), result)
        if results[1] is not None:
            yield _matrix(results[1]), grad, args[2], None
        if results[2] is not None:
            yield results[2], _flipped(grad), _matrix(args[1]), None
    elif name.startswith("linear"):
        bias = _matrix(args[0]) if len(args) == 3 else None
        yield _matrix(result), _matrix(args[-2]), _flipped(args[-1]), bias
    elif len(args[1].layout.shape) == 2:
        yield _matrix(result), _matrix(args[0]), args[1], None
    elif len(args[1].layout.shape) == 1:
        yield _matrix(result, 0), _matrix(args[0]), _matrix(args[1], 0), None
    else:
        raise LookupError


def _has_dense_rows(place: Place) -> bool:
    shape, strides, dtype, _ = place.layout
    return shape[1] == 1 or strides[1] == dtype.itemsize


def _turned(terms: Terms) -> Terms:
    """One column fills one lane. As a row it may fill them all."""
    c, a, b, addend = terms
    if a and not addend and c.layout.shape[1] == 1:
        if _has_dense_rows(_flipped(a)) and _has_dense_rows(_flipped(c)):
            return _flipped(c), _flipped(b), _flipped(a), None
    return terms


def _exact_terms(step: Step) -> list[Terms]:
    """What `step` computes, if all of it can have exact code."""
    if step.op.name not in _NAMES or not step.reads:
        return []
    dtype = step.reads[0].layout.dtype
    places = [*step.reads, *filter(None, step.results)]
    if dtype not in (F32, F64) or any(
        p.layout.dtype != dtype or not p.layout.extent for p in places
    ):
        return []
    try:
        found = [_turned(terms) for terms in _terms_of(step)]
    except LookupError:
        return []
    for c, _, b, addend in found:
        (rows, columns), depth = c.layout.shape, b.layout.shape[0]
        if rows * columns * depth > _MOST_WORK or depth > _DEEPEST or not _has_dense_rows(c):
            return []
        if addend and not (_has_dense_rows(addend) and addend.layout.shape[1] == columns):
            return []
    return found


def _code(c: Place, a: Place | None, b: Place, addend: Place | None) -> Product:
    (rows, columns), (c_row, _), dtype, _ = c.layout
    b_row = b.layout.strides[0] if _has_dense_rows(b) else columns * dtype.itemsize
    left = a and (a.layout.strides[0], a.layout.strides[1])
    added = addend and addend.layout.strides[0]
    return Product(dtype, rows, columns, b.layout.shape[0], c_row, left, b_row, added)


def code_for(step: Step) -> Product:
    return _code(*step.written, *step.args)


def _step(terms: Terms, site: Any) -> Step:
    return Step(PRODUCT, terms[1:], [p for p in terms[1:] if p], (), site, terms[:1])


def made_exact(listed: list[list[Step]]) -> list[list[Step]]:
    """Each segment's steps, with PRODUCT steps for the ops that gain by it."""
    found = {step: terms for steps in listed for step in steps if (terms := _exact_terms(step))}
    every = [terms for parts in found.values() for terms in parts]
    kinds = collections.Counter([_code(*terms) for terms in every])
    chosen = {kind for kind, uses in kinds.most_common(_MOST_KINDS) if uses >= _LEAST_USES}
    if len(_ever_chosen) + len(chosen) > _MOST_KINDS_EVER:
        chosen &= _ever_chosen
    _ever_chosen.update(chosen)
    # A right factor with gaps in its rows needs a copy, which pays only if it is shared.
    uses = collections.Counter([terms[2] for terms in every])
    found = {
        step: parts
        for step, parts in found.items()
        if all(_code(*terms) in chosen for terms in parts)
        and all(_has_dense_rows(b) or uses[b] > _LEAST_USES for _, _, b, _ in parts)
    }
    return [list(_replaced(steps, found)) for steps in listed] if found else listed


def _replaced(steps: list[Step], found: dict[Step, list[Terms]]) -> Iterator[Step]:
    copies: dict[object, dict[Place, Place]] = collections.defaultdict(dict)
    for step in steps:
        if step not in found:
            for place in step.written:
                copies.pop(place.memory.group, None)
            yield step
        for c, a, b, addend in found.get(step, ()):
            if not _has_dense_rows(b):
                if b not in (known := copies[b.memory.group]):
                    shape, _, dtype, _ = b.layout
                    strides = shape[1] * dtype.itemsize, dtype.itemsize
                    layout = layout_for(shape, strides, dtype)
                    known[b] = Place(Memory(0, layout, strides), 0, layout)
                    yield copying(b, known[b], step.site)
                b = known[b]
            yield _step((c, a, b, addend), step.site)


def join_additions(listed: list[list[Step]]) -> None:
    """A product that is only added to something moves to that addition, and does it too."""
    if not any(step.op is PRODUCT for steps in listed for step in steps):
        return
    reads = collections.Counter([p.memory for steps in listed for s in steps for p in s.reads])
    for steps in listed:
        products: dict[Memory, int] = {}
        last_writes: dict[object, int] = {}
        moved = set()
        for position, step in enumerate(steps):
            for product, other, target in _additions(step):
                at = products.get(product.memory)
                if at is None or reads[product.memory] > 1 or product.memory.slot:
                    continue
                groups = [place.memory.group for place in steps[at].reads]
                is_intact = all(last_writes.get(group, -1) < at for group in groups)
                if is_intact and last_writes[product.memory] == at:
                    if target.memory.group not in groups:
                        if joined := _joined(steps[at], product, other, target):
                            steps[position] = joined
                            moved.add(at)
                            break
            if step.op is PRODUCT and step.args[2] is None:
                products[step.written[0].memory] = position
            for place in step.written:
                last_writes[place.memory.group] = position
        steps[:] = [step for position, step in enumerate(steps) if position not in moved]


def _additions(step: Step) -> Iterator[tuple[Place, Place, Place]]:
    """Each operand of a plain addition, with the other and the result."""
    name, args = step.op.name, step.args
    if name in ("add", "add_", "accumulate"):
        if type(args[0]) is Place and type(args[1]) is Place:
            target: Any = (step.written or step.results)[0]
            yield args[1], args[0], target
            yield args[0], args[1], target


def _joined(step: Step, product: Place, other: Place, target: Place) -> Step | None:
    layout, (c,) = product.layout, step.written
    if not product.is_whole or target.layout != layout or other.layout.dtype != layout.dtype:
        return None
    if other != target and other.overlaps(target):
        return None
    if other.layout == layout:
        addend = other._replace(layout=c.layout)
    elif other.layout.shape == c.layout.shape[1:] == layout.shape[-1:]:  # a bias
        addend = _matrix(other)
    else:
        return None
    if not _has_dense_rows(addend):
        return None
    a, b, _ = step.args
    return _step((target._replace(layout=c.layout), a, b, addend), step.site)
