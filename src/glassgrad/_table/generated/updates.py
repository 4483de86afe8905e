"""Written by `python -m tools.generate` from `_table/updates.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    compute,
)
from glassgrad._dispatch.writing import overwrite
from glassgrad._table import updates as table


def adam_step(
    params: Sequence[Tensor],
    grads: Sequence[Tensor],
    means: Sequence[Tensor],
    squares: Sequence[Tensor],
    peaks: Sequence[Tensor],
    steps: Sequence[Tensor],
    settings: dict[str, Any],
    kind: int | None,
) -> None:
    """One step of Adam, which adds one to each of `steps`. With `peaks`, it is AMSGrad."""
    state = local.state
    if isinstance(kind, Tensor):
        kind = as_number(kind)
    if state.interceptors:
        divert(table.adam_step, (params, grads, means, squares, peaks, steps, settings, kind))
        return
    overwrite(table.adam_step, (params, grads, means, squares, peaks, steps, settings, kind), state)


table.adam_step.bind(adam_step)


def sgd_step(
    params: Sequence[Tensor],
    grads: Sequence[Tensor],
    velocities: Sequence[Tensor],
    first_step: Sequence[bool],
    settings: dict[str, Any],
    kind: int | None,
) -> None:
    """One step of SGD. Where `first_step` is true, the velocity is replaced unread."""
    state = local.state
    if isinstance(kind, Tensor):
        kind = as_number(kind)
    if state.interceptors:
        divert(table.sgd_step, (params, grads, velocities, first_step, settings, kind))
        return
    overwrite(table.sgd_step, (params, grads, velocities, first_step, settings, kind), state)


table.sgd_step.bind(sgd_step)


def clip_by_norm(grads: Sequence[Tensor], norm: Tensor, max_norm: float) -> None:
    """Scale `grads` by `max_norm / norm`, if that is below one. A NaN norm spreads to them."""
    state = local.state
    if isinstance(max_norm, Tensor):
        max_norm = as_number(max_norm)
    if state.interceptors:
        divert(table.clip_by_norm, (grads, norm, max_norm))
        return
    overwrite(table.clip_by_norm, (grads, norm, max_norm), state)


table.clip_by_norm.bind(clip_by_norm)


def inverse_hessian_product(
    input: Tensor,
    moves: Sequence[Tensor],
    changes: Sequence[Tensor],
    scales: Sequence[Tensor],
    diagonal: Tensor,
) -> Tensor:
    """The two-loop recursion of L-BFGS, over its past moves and the gradient's changes in them."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(
            table.inverse_hessian_product, (input, moves, changes, scales, diagonal)
        )
        return diverted
    plan = None
    array = table.inverse_hessian_product.launch(input, moves, changes, scales, diagonal)
    if array is None:
        plan, array = compute(
            table.inverse_hessian_product, (input, moves, changes, scales, diagonal), state
        )
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.inverse_hessian_product.bind(inverse_hessian_product)
