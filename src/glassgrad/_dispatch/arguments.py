"""Arguments that are not what their parameter asks for."""

from typing import Any

import numpy as np

from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.sites import quote, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._graph.tangents import has_tangent


def require_tensors(name: str, **arguments: object) -> None:
    """Refuse all but tensors and arrays, which operators hand on as they are."""
    for parameter, value in arguments.items():
        if not isinstance(value, Tensor | np.ndarray):
            raise TypeError(
                f"{name}(): argument '{parameter}' must be Tensor, not {type(value).__name__}"
            )


def as_number(value: Any) -> Any:
    """The Python number for a parameter that takes one. Anything else is returned as it is.

    A tensor is read now, and only now. No gradient can reach it, so one that needs it is warned of.
    """
    if not isinstance(value, Tensor):
        return value.item() if isinstance(value, np.generic) else value
    if (local.state.recording and value.requires_grad) or has_tangent(value):
        warn_at_user(
            "A tensor that requires grad was given where a plain number goes, so it gets no "
            f"gradient from this call.\n  at {quote(user_site())}\n"
            "To train it, write this step with tensor operations. If it is meant as a constant, "
            "pass its item().",
            GradientWarning,
        )
    return value.item()


def as_float(value: float | Tensor) -> float:
    return value if type(value) is float else float(as_number(value))


def scalar_for(dtype: Any, number: Any) -> Any:
    if dtype.kind in "iu" and not isinstance(number, complex):
        limits = np.iinfo(dtype)
        if not min(limits.min, -limits.max) <= number <= limits.max:
            raise RuntimeError(f"value cannot be converted to type {dtype} without overflow")
        return np.array(int(number)).astype(dtype)[()]
    if isinstance(number, complex) and dtype.kind != "c" and dtype.kind != "b":
        if number.imag:
            raise RuntimeError(f"value cannot be converted to type {dtype} without overflow")
        return number.real
    return number
