"""Gradient clipping. `foreach` picks an implementation in PyTorch, and changes nothing here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.errors import warn_at_user
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.unrecorded import UPDATES, unrecorded
from glassgrad._engine.infinities import check_clipping
from glassgrad._graph.leftovers import Leftover
from glassgrad._graph.sparse import is_sparse
from glassgrad._table.generated.updates import clip_by_norm

__all__ = [
    "clip_grad_norm",
    "clip_grad_norm_",
    "clip_grad_value_",
    "clip_grads_with_norm_",
    "get_total_norm",
]


def _listed(tensors: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _with_gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    listed = _listed(parameters)
    if not listed and isinstance(parameters, Iterator):
        warn_at_user(
            "`parameters` is an empty generator, no gradient clipping will occur.", UserWarning
        )
    return [parameter for parameter in listed if parameter.grad is not None]


def _gradients(parameters: list[Tensor]) -> list[Any]:
    return [parameter._grad for parameter in parameters]


def _followed(parameters: list[Tensor]) -> list[tuple[Leftover, Any]]:
    """The gradients that an optimizer is checking for being cleared. Clipping is no clearing."""
    return [
        (leftover, parameter._grad)
        for parameter in parameters
        if (leftover := getattr(parameter._edge, "_leftover", None))
        and leftover.is_intact(parameter._grad)
    ]


@gg.no_grad()
def get_total_norm(
    tensors: Tensor | Iterable[Tensor],
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The norm of all the tensors' elements, taken as one vector."""
    order = float(norm_type)
    norms = [tensor.norm(order) for tensor in _listed(tensors)]
    total = gg.stack(norms).norm(order) if norms else gg.tensor(0.0)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(
            f"The total norm of order {order} for gradients from `parameters` is non-finite, so it "
            "cannot be clipped. Set `error_if_nonfinite=False` to scale by it anyway."
        )
    return total


@gg.no_grad()
def _scale(parameters: list[Tensor], max_norm: float, total_norm: Tensor) -> None:
    state, norm = local.state, gg.as_tensor(total_norm)
    state.invalid, followed = False, _followed(parameters)
    values = [grad._values() if is_sparse(grad) else grad for grad in _gradients(parameters)]
    clip_by_norm(values, norm, float(max_norm))
    for leftover, grad in followed:
        leftover.remember(grad)
    if state.invalid:
        check_clipping(parameters, norm)


@unrecorded(UPDATES)
def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    total_norm: Tensor,
    foreach: bool | None = None,
) -> None:
    """Scale the gradients by `max_norm / total_norm`, if that is below one."""
    _scale(_with_gradients(parameters), max_norm, total_norm)


@unrecorded(UPDATES)
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale the gradients so that their joint norm is at most `max_norm`. Return the old norm."""
    listed = _with_gradients(parameters)
    total_norm = get_total_norm(_gradients(listed), norm_type, error_if_nonfinite)
    _scale(listed, max_norm, total_norm)
    return total_norm


clip_grad_norm = clip_grad_norm_


@unrecorded(UPDATES)
@gg.no_grad()
def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Clamp each element of the gradients to ±`clip_value`."""
    listed = _with_gradients(parameters)
    followed = _followed(listed)
    for grad in _gradients(listed):
        grad.clamp_(-float(clip_value), float(clip_value))
    for leftover, grad in followed:
        leftover.remember(grad)
