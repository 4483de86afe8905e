"""Forward mode: tensors that carry a tangent along with their values.

>>> from glassgrad.autograd.forward_ad import dual_level, make_dual, unpack_dual
>>> with dual_level():
...     x = make_dual(tensor(3.0), tensor(1.0))
...     unpack_dual(x * x).tangent
tensor(6.)
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from glassgrad._core.grad_mode import Mode
from glassgrad._core.modes import is_strict
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._graph.tangents import opened
from glassgrad._transforms.forward.levels import Level, close_level, open_level

__all__ = [
    "UnpackedDualTensor",
    "dual_level",
    "enter_dual_level",
    "exit_dual_level",
    "make_dual",
    "unpack_dual",
]


class UnpackedDualTensor(NamedTuple):
    """A tensor's values, and its tangent if it has one."""

    primal: Tensor
    tangent: Tensor | None


def enter_dual_level() -> int:
    """Open a level in this thread and return its number. Prefer `dual_level`."""
    if opened.levels and is_strict():
        raise RuntimeError("Nested forward mode AD is not supported at the moment in strict mode")
    return open_level().index


def exit_dual_level(*, level: int | None = None) -> None:
    """Close the innermost level, and drop its tangents."""
    if not opened.levels:
        raise RuntimeError("Trying to exit a forward AD level, but none is open.")
    if level not in (None, len(opened.levels) - 1):
        raise RuntimeError(
            "Trying to exit a forward AD level that was not the last one that was created. "
            f"The last is {len(opened.levels) - 1}, not {level}."
        )
    close_level()


@contextmanager
def dual_level() -> Iterator[int]:
    """Carry tangents through the ops of a `with` block or a decorated function. Levels nest."""
    level = enter_dual_level()
    try:
        yield level
    finally:
        exit_dual_level(level=level)


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    """Return a view of `tensor` that has `tangent`, which is copied only if laid out otherwise."""
    table = _level(level, "_make_dual")
    if table is None:
        raise RuntimeError(
            "Trying to create a dual Tensor for forward AD but no level exists, "
            "make sure to enter_dual_level() first."
        )
    for name, value in (("primal", tensor), ("tangent", tangent)):
        if not isinstance(value, Tensor):
            raise TypeError(f"make_dual(): the {name} must be Tensor, not {type(value).__name__}")
        if not (value.is_floating_point() or value.is_complex()):
            raise ValueError(
                f"Expected {name} to be floating point or complex, but got: {value.dtype}"
            )
    if table.of(tensor) is not None:
        raise RuntimeError(
            "Making a dual Tensor based on a Tensor that already has a forward gradient at the "
            f"same level {table.index} is not supported."
        )
    dual = tensor.view(tensor.shape)
    if not local.state.inference:
        table.give(dual, tangent)
    return dual


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """Return a view of `tensor` without its tangent, and the tangent itself or None."""
    table = _level(level, "_fw_primal")
    if table is None:
        return UnpackedDualTensor(tensor, None)
    table.check_sees(tensor)
    primal = tensor.view(tensor.shape)
    table.make_root(primal, None)
    return UnpackedDualTensor(primal, table.of(tensor) if local.state.forward_grad else None)


def _level(number: int | None, api: str) -> Level | None:
    if number is None:
        number = len(opened.levels) - 1
    if number >= len(opened.levels):
        raise RuntimeError(f"Invalid level given to {api}: level {number} is not open")
    return None if number < 0 else opened.levels[number]


def _is_fwd_grad_enabled() -> bool:
    return local.state.forward_grad


def _set_fwd_grad_enabled(mode: bool) -> Mode:
    return Mode(forward_grad=mode)
