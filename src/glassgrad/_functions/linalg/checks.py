"""A result type, and checks of arguments and `info`, shared by the linear algebra functions."""

from __future__ import annotations

import numpy as np

from glassgrad._core.tensor import Tensor

Pair = tuple[Tensor, Tensor]

SINGULAR = (
    "The diagonal element {0} is zero, the inversion could not be completed because the input "
    "matrix is singular."
)


def check_inexact(name: str, tensor: Tensor, allow_half: bool = False) -> None:
    dtype = tensor.dtype
    if not (dtype.is_floating_point or dtype.is_complex):
        raise RuntimeError(
            f"{name}: Expected a floating point or complex tensor as input. Got {dtype._title}"
        )
    if dtype.itemsize < 4 and not allow_half:
        raise RuntimeError(f"{name}: Low precision dtypes not supported. Got {dtype._title}")


def check_tensor(name: str, tensor: Tensor, label: str) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name}: argument '{label}' must be Tensor, not {type(tensor).__name__}")


def check_rank(name: str, tensor: Tensor, label: str = "A") -> None:
    check_tensor(name, tensor, label)
    if tensor.ndim < 2:
        raise RuntimeError(f"{name}: The input tensor {label} must have at least 2 dimensions.")


def check_square_shape(name: str, a: Tensor) -> None:
    check_rank(name, a)
    if a.shape[-2] != a.shape[-1]:
        raise RuntimeError(
            f"{name}: A must be batches of square matrices, "
            f"but they are {a.shape[-2]} by {a.shape[-1]} matrices"
        )


def check_matrix(name: str, a: Tensor) -> None:
    """Require matrices in a dtype that LAPACK has."""
    check_rank(name, a)
    check_inexact(name, a)


def check_square(name: str, a: Tensor) -> None:
    """Require square matrices in a dtype that LAPACK has."""
    check_square_shape(name, a)
    check_inexact(name, a)


def check_same_dtype(name: str, a: Tensor, b: Tensor) -> None:
    if a.dtype != b.dtype:
        raise RuntimeError(
            f"{name}: Expected A and B to have the same dtype, "
            f"but found A of type {a.dtype._title} and B of type {b.dtype._title} instead"
        )


def check_system(name: str, a: Tensor, b: Tensor, left: bool = True) -> None:
    """Require the shapes of AX = B, or of XA = B."""
    check_square(name, a)
    check_rank(name, b, "B")
    if a.shape[-1] != b.shape[-2 if left else -1]:
        raise RuntimeError(
            f"{name}: Incompatible shapes of A and B for the equation "
            f"{'AX' if left else 'XA'} = B "
            f"({a.shape[-2]}x{a.shape[-1]} and {b.shape[-2]}x{b.shape[-1]})"
        )
    try:
        np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise RuntimeError(
            f"{name}: The batch dimensions of A and B must broadcast, "
            f"but they are {list(a.shape[:-2])} and {list(b.shape[:-2])}"
        ) from None
