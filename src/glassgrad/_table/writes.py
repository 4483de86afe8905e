"""Ops that write into tensors, and those that keep what a write replaces."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core.devices import moved
from glassgrad._core.errors import unfit_value, warn_at_user
from glassgrad._core.types import Array, Backend, Index, Values
from glassgrad._graph.journal import TRACKED
from glassgrad._graph.regions import Steps, replay
from glassgrad._graph.writes import CopyBackwards, Write, full_index
from glassgrad._kernels import copies, scatter
from glassgrad._table.declare import UNCHANGED, op, sample
from glassgrad._table.shapes import LIKE_INPUT


def _store(array: Array, index: Any, source: Any, accumulate: bool) -> None:
    if getattr(source, "dtype", array.dtype).kind == "c" and array.dtype.kind not in "cb":
        warn_at_user("Casting complex values to real discards the imaginary part")
        source = source.real
    indexed_on_device = index is not ... and type(array) is not np.ndarray
    if indexed_on_device:
        scatter.check_bounds(array.shape, index)
    try:
        if accumulate:
            if not getattr(array.flags, "writeable", True):  # NumPy's `add.at` does not ask.
                raise ValueError("assignment destination is read-only")
            scatter.add_at(array, index, source)
        elif indexed_on_device:
            scatter.put_on_device(array, index, source)
        elif index is ...:
            copies.copy_into(array, source)
        elif scatter.PUT.on_arrays(array, source, index) is None:
            array[index] = source
    except (ValueError, TypeError) as error:
        if index is ... or not getattr(array.flags, "writeable", True):
            raise RuntimeError(f"cannot write to this tensor: {error}") from None
        raise unfit_value(source.shape, array[index].shape) from None


@op(
    None,
    samples=[sample((2, 3), (3,)), sample((2, 3), (3,), indices=[np.array([1])])],
    writes=("self",),
    public=False,
)
def assign(
    xp: Backend,
    self: Array,
    value: Array,
    steps: Steps = (),
    indices: Sequence[Index | None] | None = None,
    accumulate: bool = False,
    node_class: type[Write] | None = CopyBackwards,
) -> None:
    """`replay(input, steps)[indices] = value`, where `value` is a tensor or a number.

    Unlike other ops that write, it is recorded: as a `node_class`, or with none by handing the
    history of the value to the target.
    """
    target = replay(self, steps) if steps else self
    _store(target, ... if indices is None else full_index(indices), value, accumulate)


@op(None, samples=[sample((2, 3), (2, 3), TRACKED)], writes=("self",), public=False)
def accumulate(xp: Backend, self: Array, gradient: Array, kind: int) -> None:
    """Add to a `.grad`, in place."""
    copies.add_into(self, xp.asarray(moved(gradient, xp)))


@op(None, form=LIKE_INPUT, promote=UNCHANGED, widen=False, public=False, samples=[sample((2, 3))])
def snapshot(xp: Backend, self: Array) -> Array:
    """A copy that stands in for a tensor which is about to be overwritten."""
    return self.copy(order="K")


@op(
    None,
    form=LIKE_INPUT,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=lambda rng: [sample((2,), version=0, values=rng.random(2))],
)
def recall(xp: Backend, self: Array, version: int, values: Values) -> Array:
    """What the input held at `version`, before later writes. The journal supplies the `values`."""
    return xp.array(moved(values, xp), self.dtype)
