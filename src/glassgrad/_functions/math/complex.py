"""Complex numbers: their parts and conjugates."""

from __future__ import annotations

from typing import Any

from glassgrad._core import dtypes
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import require_tensors
from glassgrad._dispatch.exports import method, public
from glassgrad._table.generated import conversion, views
from glassgrad._table.generated.magnitudes import from_parts


@public
def view_as_real(input: Tensor) -> Tensor:
    """A view of complex numbers as pairs of reals, in a new last dimension."""
    if not input.dtype.is_complex:
        raise RuntimeError("view_as_real is only supported for complex tensors")
    return views.view_as_real(input)


@public
def view_as_complex(input: Tensor) -> Tensor:
    """A view of the pairs in the last dimension as complex numbers."""
    if input.dtype not in (dtypes.float32, dtypes.float64):
        raise RuntimeError(
            "view_as_complex is only supported for float and double tensors, but got "
            f"{input.dtype._title}"
        )
    if not input.ndim or input.shape[-1] != 2:
        raise RuntimeError("Tensor must have a last dimension of size 2")
    *outer, last = input.stride()
    if last != 1:
        raise RuntimeError("Tensor must have a last dimension with stride 1")
    if input.storage_offset() % 2 or any(s % 2 and n > 1 for s, n in zip(outer, input.shape)):
        raise RuntimeError(
            "Tensor must have a storage_offset and stride divisible by 2 for all but last dimension"
        )
    return views.view_as_complex(input)


@public
def real(input: Tensor) -> Tensor:
    """A view of the real parts. A real tensor is its own."""
    return (
        views.select(views.view_as_real(input), input.ndim, 0) if input.dtype.is_complex else input
    )


@public
def imag(input: Tensor) -> Tensor:
    """A view of the imaginary parts."""
    if not input.dtype.is_complex:
        raise RuntimeError("imag is not implemented for tensors with non-complex dtypes.")
    return views.select(views.view_as_real(input), input.ndim, 1)


def _set_real(self: Tensor, value: Any) -> None:
    real(self)[...] = value


def _set_imag(self: Tensor, value: Any) -> None:
    imag(self)[...] = value


@method(name="real", getter=True, setter=_set_real)
def real_part(self: Tensor) -> Tensor:
    return real(self)


@method(name="imag", getter=True, setter=_set_imag)
def imaginary_part(self: Tensor) -> Tensor:
    return imag(self)


def _check_parts(name: str, **parts: Tensor) -> None:
    require_tensors(name, **parts)
    first, second = (part.dtype for part in parts.values())
    if not {first, second} <= {dtypes.float32, dtypes.float64}:
        raise RuntimeError(
            f"Expected both inputs to be Float or Double tensors but got {first} and {second}"
        )
    if first is not second:
        raise RuntimeError(
            f"Expected object of scalar type {first} but got scalar type {second} for "
            "second argument"
        )


@public(name="complex", out=True, exact_out=True)
def complex_(real: Tensor, imag: Tensor) -> Tensor:
    """Return the complex numbers with these real and imaginary parts."""
    _check_parts("complex", real=real, imag=imag)
    return from_parts(real, imag)


@public(out=True, exact_out=True)
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    """Return the complex numbers with these magnitudes and phases."""
    _check_parts("polar", abs=abs, angle=angle)
    return from_parts(abs * angle.cos(), abs * angle.sin())


@public(method=True)
def conj(input: Tensor) -> Tensor:
    """The complex conjugate, as a copy. A real tensor is its own."""
    return conversion.conjugate(input) if input.dtype.kind == "c" else input


@public(method=True)
def adjoint(input: Tensor) -> Tensor:
    """Return the conjugate transpose of the last two dimensions."""
    return input.mT.conj()


@method(getter=True)
def mH(self: Tensor) -> Tensor:
    """The `adjoint`."""
    return adjoint(self)


@method(getter=True)
def H(self: Tensor) -> Tensor:
    """The conjugate transpose of a matrix."""
    if self.ndim not in (0, 2):
        raise RuntimeError(
            f"tensor.H is only supported on matrices (2-D tensors). Got {self.ndim}-D tensor. "
            "Use tensor.mH"
        )
    return adjoint(self)


@public(method=True, out=True, inplace=True)
def conj_physical(input: Tensor) -> Tensor:
    """Return `conj`, which is always computed at once here."""
    return input.conj()


@public(method=True, aliases=("resolve_neg",))
def resolve_conj(input: Tensor) -> Tensor:
    """Return `input`: conjugation and negation are never deferred."""
    return input


@public(method=True, aliases=("is_neg",))
def is_conj(input: Tensor) -> bool:
    """Return False: conjugation and negation are never deferred."""
    return False
