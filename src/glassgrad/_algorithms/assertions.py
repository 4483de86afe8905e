"""Assertions that are private in PyTorch, and that libraries call."""

from __future__ import annotations

from collections.abc import Callable

from glassgrad._core.tensor import Tensor

Message = Callable[[], str] | None


def _check_with(error_type: type[Exception], cond: bool, message: Message) -> None:
    if not isinstance(cond, bool):
        raise TypeError(f"cond must be a bool, but got {type(cond)}")
    if not cond:
        raise error_type(message() if message else "Expected cond to be True, but got False.")


def _check(cond: bool, message: Message = None) -> None:
    _check_with(RuntimeError, cond, message)


def _check_tensor_all_with(
    error_type: type[Exception], cond: Tensor, message: Message = None
) -> None:
    _check_with(error_type, bool(cond.all()), message)


def _check_tensor_all(cond: Tensor, message: Message = None) -> None:
    _check_tensor_all_with(RuntimeError, cond, message)


def _assert(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _assert_async(input: Tensor, assert_msg: str = "") -> None:
    """Raise at once if the only element of `input` is zero."""
    if not input.is_meta and not input:
        raise RuntimeError(assert_msg or "Expected Tensor with single nonzero value, but got zero")
