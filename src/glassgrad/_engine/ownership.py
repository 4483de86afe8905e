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
from glassgrad._core.devices import device_of
from glassgrad._core.locks import process_lock
from glassgrad._core.sites import Site
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, share, wrap
from glassgrad._core.types import Array
from glassgrad._engine.gradients import as_tensor
from glassgrad._engine.hand_updates import HandUpdates
from glassgrad._graph.journal import TRACKED
from glassgrad._graph.node import AccumulateGrad
from glassgrad._graph.regions import as_buffer, raw
from glassgrad._graph.sparse import is_sparse
from glassgrad._graph.tangents import has_tangent
from glassgrad._kernels import buffers
from glassgrad._table.generated import writes
from glassgrad._table.generated.conversion import clone

Box = list[Any]

ADOPTED = "adopted"
OTHER_LAYOUT = "other layout"  # detail: the strides of the gradient, and of the leaf
SHARED = "shared"  # detail: a weak reference to the array that owns its memory
PART_OF_LARGER = "part of larger"  # detail: the bytes of the whole buffer
HAS_HISTORY = "has history"
SPARSE = "sparse"
ADDED_IN_PLACE = "added in place"
ADDED_OUT_OF_PLACE = "added out of place"


@dataclass(slots=True)
class Outcome:
    """What became of the last gradient that reached a leaf."""

    verdict: str
    detail: Any
    site: Site
    by_hand: HandUpdates | None = None


# Several threads may run backward into one leaf.
_lock = process_lock()


def _references(box: Box) -> int:
    return getrefcount(box[0])


_ALONE = _references([np.empty(0)])


def is_shared(box: Box, storage: Storage | None = None) -> bool:
    """Whether anything but the box, and `storage` if given, can reach the array's memory."""
    in_storage = storage is not None and storage.array is box[0]
    if _references(box) > _ALONE + in_storage:
        return True
    if type(box[0].base) is type(box[0]):
        box = [box[0].base]
        if _references(box) > _ALONE + 1 + (storage is not None and not in_storage):
            return True
    return box[0].base is not None and not buffers.is_pooled(box[0])


def _unwrap(box: Box) -> tuple[Storage | None, bool]:
    """Leave an array in the box. Return its storage, if it came as a tensor, and `is_shared`."""
    if not isinstance(box[0], Tensor):
        if isinstance(box[0], np.generic):
            box[0] = np.asarray(box[0])
        return None, is_shared(box)
    storages = [box[0]._storage]
    box[0] = raw(box[0])
    shared = _references(storages) > _ALONE or is_shared(box, storages[0])
    return storages[0], shared


def _rewrap(box: Box, storage: Storage | None) -> Tensor:
    return wrap(box.pop()) if storage is None else share(box.pop(), storage).detach()


def on_own_memory(box: Box) -> Tensor:
    """The gradient in `box`, copied if anything else can see it."""
    if type(box[0]) is np.ndarray and not is_shared(box):
        return wrap(box.pop())
    if is_sparse(box[0]):
        return as_tensor(box.pop()).clone()
    storage, shared = _unwrap(box)
    return _rewrap(box, storage).clone() if shared else _rewrap(box, storage)


def strides_for(leaf: Array) -> tuple[int, ...]:
    if layout.is_dense(leaf.shape, leaf.strides, leaf.itemsize):
        return layout.element_strides(leaf)
    return layout.contiguous_strides(leaf.shape)


def _judge(box: Box, leaf: Array, shared: bool) -> tuple[str, Any]:
    both_contiguous = box[0].flags.c_contiguous and leaf.flags.c_contiguous
    if not both_contiguous:
        strides, wanted = layout.element_strides(box[0]), strides_for(leaf)
        for size, own, other in zip(leaf.shape, strides, wanted):
            if size > 1 and own != other:
                return OTHER_LAYOUT, (strides, wanted)
    if shared or not getattr(box[0].flags, "writeable", True):
        return SHARED, weakref.ref(layout.root_of(box[0]))
    if box[0].base is not None and layout.root_of(box[0]).nbytes > box[0].nbytes:
        return PART_OF_LARGER, layout.root_of(box[0]).nbytes
    return ADOPTED, None


def _first_gradient(box: Box, leaf: Tensor) -> tuple[Tensor, str, Any]:
    model = raw(leaf)
    if isinstance(box[0], Tensor) and (box[0].requires_grad or has_tangent(box[0])):
        return as_buffer(box.pop(), model.shape, strides_for(model)).value, HAS_HISTORY, None
    if type(raw(box[0])) is not type(model) and device_of(raw(box[0])) != leaf.device:
        box[0] = as_tensor(box[0]).to(leaf.device)
    storage, shared = _unwrap(box)
    verdict, detail = _judge(box, model, shared)
    grad = _rewrap(box, storage)
    if verdict is not ADOPTED:
        grad = clone(grad, layout.memory_order(model.shape, strides_for(model)))
    return grad, verdict, detail


def _accumulate_sparse(
    node: AccumulateGrad, leaf: Tensor, grad: Tensor, in_place: bool, site: Site
) -> None:
    """`accumulate` where anything is sparse. The sum is dense only if one of its terms is."""
    with _lock:
        held, leftover = leaf._grad, node._leftover
        if leftover is not None and not leftover.is_intact(held):
            leftover = node._leftover = None
        if held is None:
            held, verdict = grad.clone(), SPARSE
        elif in_place and (is_sparse(grad) or not is_sparse(held)):
            held, verdict = held.add_(grad), ADDED_IN_PLACE
        else:
            held, verdict = held + grad, ADDED_OUT_OF_PLACE
        leaf._grad = held
        if leftover is not None:
            leftover.added_at = site
            leftover.remember(held)
        held._extras().gradient_of = node._leaf
        node._outcome = Outcome(verdict, None, site, None)


def accumulate(node: AccumulateGrad, leaf: Tensor, box: Box, in_place: bool, site: Site) -> None:
    """Add the gradient in `box` to `leaf.grad`."""
    model = raw(leaf)
    # The usual case of what follows: a first gradient, in rows, that has just been computed.
    if type(box[0]) is type(model) is np.ndarray and leaf._grad is None:
        is_own = box[0].base is None or buffers.is_pooled(box[0])
        if is_own and box[0].flags.carray and model.flags.c_contiguous:
            with _lock:
                if leaf._grad is None and node._leftover is None and _references(box) <= _ALONE:
                    leaf._grad = first = wrap(box.pop())
                    first._extras().gradient_of = node._leaf
                    node._outcome = Outcome(ADOPTED, None, site, None)
                    return
    if is_sparse(leaf) or is_sparse(box[0]) or is_sparse(leaf._grad):
        _accumulate_sparse(node, leaf, as_tensor(box.pop()), in_place, site)
        return
    detail = by_hand = None
    with _lock:
        held, leftover = leaf._grad, node._leftover
        if leftover is not None and not leftover.is_intact(held):
            leftover = node._leftover = None
        if held is not None and node._outcome is not None:
            by_hand = node._outcome.by_hand or HandUpdates()
            if by_hand.pause:
                by_hand.pause -= 1
            else:
                by_hand.before_adding(leaf)
        if held is None:
            held, verdict, detail = _first_gradient(box, leaf)
        elif in_place and not layout.expanded_dims(raw(held)) and not has_tangent(box[0]):
            verdict = ADDED_IN_PLACE
            # Tracked, because this very graph may have saved `.grad` and not yet used it.
            writes.accumulate(held, as_tensor(box.pop()), TRACKED)
        else:
            held, verdict = held + as_tensor(box.pop()), ADDED_OUT_OF_PLACE
        leaf._grad = held
        if leftover is not None:
            leftover.added_at = site
            leftover.remember(held)
        held._extras().gradient_of = node._leaf
        node._outcome = Outcome(verdict, detail, site, by_hand)
    if by_hand is not None and not by_hand.pause:
        by_hand.after_adding(leaf, held, site)
