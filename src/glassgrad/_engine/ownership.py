"""Who owns `.grad`: a leaf adopts a gradient that nothing else can see, and otherwise copies it.

A gradient is handed over in a `box`, a one-element list that holds the engine's only reference
to it. Every tensor, view, NumPy array and DLPack capsule on its memory holds another, directly
or through `.base`, so reference counts say exactly whether it is shared. They are read from the
box, never from an argument, which Python 3.14 may pass without counting.
"""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from sys import getrefcount
from typing import Any

import numpy as np

from glassgrad._core import layout
from glassgrad._core.devices import backend_of, moved
from glassgrad._core.locks import process_lock
from glassgrad._core.sites import Site
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Array
from glassgrad._graph.journal import TRACKED, log_write
from glassgrad._graph.node import AccumulateGrad
from glassgrad._graph.regions import as_buffer, raw
from glassgrad._graph.tangents import has_tangent
from glassgrad._kernels import buffers, copies

Box = list[Any]

ADOPTED = "adopted"
OTHER_LAYOUT = "other layout"  # detail: the strides of the gradient, and of the leaf
SHARED = "shared"  # detail: a weak reference to the array that owns its memory
PART_OF_LARGER = "part of larger"  # detail: the bytes of the whole buffer
HAS_HISTORY = "has history"
ADDED_IN_PLACE = "added in place"
ADDED_OUT_OF_PLACE = "added out of place"


@dataclass(slots=True)
class Outcome:
    """What became of the last gradient that reached a leaf."""

    verdict: str
    detail: Any
    site: Site


# Several threads may run backward into one leaf.
_lock = process_lock()


def _references(box: Box) -> int:
    return getrefcount(box[0])


_ALONE = _references([np.empty(0)])


def is_shared(box: Box) -> bool:
    """Whether anything but the box can reach the memory of the array in it."""
    if _references(box) > _ALONE:
        return True
    if type(box[0].base) is type(box[0]):
        box = [box[0].base]
        if _references(box) > _ALONE + 1:
            return True
    return box[0].base is not None and not buffers.is_pooled(box[0])


def _strides_for(leaf: Array) -> tuple[int, ...]:
    if layout.is_dense(leaf.shape, leaf.strides, leaf.itemsize):
        return layout.element_strides(leaf)
    return layout.contiguous_strides(leaf.shape)


def _judge(box: Box, leaf: Array) -> tuple[str, Any]:
    both_contiguous = box[0].flags.c_contiguous and leaf.flags.c_contiguous
    if not both_contiguous:
        strides, wanted = layout.element_strides(box[0]), _strides_for(leaf)
        if any(n > 1 and a != b for n, a, b in zip(leaf.shape, strides, wanted)):
            return OTHER_LAYOUT, (strides, wanted)
    if is_shared(box) or not getattr(box[0].flags, "writeable", True):
        return SHARED, weakref.ref(layout.root_of(box[0]))
    if box[0].base is not None and layout.root_of(box[0]).nbytes > box[0].nbytes:
        return PART_OF_LARGER, layout.root_of(box[0]).nbytes
    return ADOPTED, None


def _first_gradient(box: Box, leaf: Array) -> tuple[Tensor, str, Any]:
    if isinstance(box[0], Tensor):
        if box[0].requires_grad or has_tangent(box[0]):
            return as_buffer(box.pop(), leaf.shape, _strides_for(leaf)).value, HAS_HISTORY, None
        box[0] = box[0]._array
    if type(box[0]) is not type(leaf):
        xp = backend_of(leaf)
        box[0] = xp.asarray(moved(box[0], xp))
    verdict, detail = _judge(box, leaf)
    if verdict is ADOPTED:
        return wrap(box.pop()), verdict, detail
    if leaf.flags.c_contiguous:
        return wrap(copies.copy(box.pop())), verdict, detail
    return wrap(as_buffer(box.pop(), leaf.shape, _strides_for(leaf)).value), verdict, detail


def accumulate(node: AccumulateGrad, leaf: Tensor, box: Box, in_place: bool, site: Site) -> None:
    """Add the gradient in `box` to `leaf.grad`."""
    detail = None
    with _lock:
        held = leaf._grad
        if held is None:
            leaf._grad, verdict, detail = _first_gradient(box, leaf._array)
        elif in_place and not layout.expanded_dims(held._array) and not has_tangent(box[0]):
            verdict = ADDED_IN_PLACE
            # Tracked, because this very graph may have saved `.grad` and not yet used it.
            log_write(held._storage, held._array, ..., TRACKED, site)
            xp = backend_of(held._array)
            copies.add_into(held._array, xp.asarray(moved(raw(box.pop()), xp)))
        else:
            verdict = ADDED_OUT_OF_PLACE
            grad = box.pop()
            leaf._grad = held + (
                grad if isinstance(grad, Tensor) else wrap(backend_of(grad).asarray(grad))
            )
        stored: Any = leaf._grad
        stored._extras().gradient_of = node._leaf
        node._outcome = Outcome(verdict, detail, site)
