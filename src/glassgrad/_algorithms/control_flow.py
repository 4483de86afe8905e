"""Branches and loops as functions. They run as Python's own do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from glassgrad._api import Tensor


def _truth(value: Any, what: str) -> bool:
    if isinstance(value, int | float) or (isinstance(value, Tensor) and value.numel() == 1):
        return bool(value)
    raise RuntimeError(f"Expected {what} to be bool or a tensor of one element, but got {value!r}")


def _check_sequence(value: object, what: str) -> None:
    if not isinstance(value, tuple | list):
        raise RuntimeError(f"Expected {what} to be a tuple or list, got {type(value).__name__}")


def cond(
    pred: bool | float | Tensor,
    true_fn: Callable[..., Any],
    false_fn: Callable[..., Any],
    operands: Sequence[Any] = (),
) -> Any:
    """Return `true_fn(*operands)` if `pred` holds, and else `false_fn(*operands)`."""
    _check_sequence(operands, "operands")
    return (true_fn if _truth(pred, "pred") else false_fn)(*operands)


def while_loop(
    cond_fn: Callable[..., Any], body_fn: Callable[..., Any], carried_inputs: Sequence[Any]
) -> tuple[Any, ...]:
    """Replace the values with `body_fn(*values)` while `cond_fn(*values)`, and return the last."""
    _check_sequence(carried_inputs, "carried_inputs")
    values = tuple(carried_inputs)
    while _truth(cond_fn(*values), "the result of cond_fn"):
        result = body_fn(*values)
        following = tuple(result) if isinstance(result, tuple | list) else (result,)
        if len(following) != len(values):
            raise RuntimeError(
                f"body_fn was given {len(values)} values, and returned {len(following)}"
            )
        values = following
    return values
