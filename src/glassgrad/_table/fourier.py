"""Discrete Fourier transforms.

`scaling` is 0 to leave a transform of n points unscaled, 1 to divide by √n and 2 to divide by n.
The adjoint of a transform is the one in the other direction, with the same scaling.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from glassgrad._core.forms import Result, like_first
from glassgrad._core.types import Array, Backend, Shape, Shaped
from glassgrad._table.axes import resized
from glassgrad._table.declare import LINEAR, Ops, op, sample
from glassgrad._table.shapes import as_complex, real_part


def _norm(scaling: int, forward: bool) -> str:
    return ("backward", "ortho", "forward")[scaling if forward else 2 - scaling]


def _complex(rng: Any, *shape: int) -> Array:
    result: Array = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    return result


def _innermost_transformed(self: Shaped, dims: Shape, kept_last: int) -> Shape:
    """The other dimensions lie outside those transformed. Each group keeps the input's order."""

    def by_stride(some: Iterable[int]) -> list[int]:
        return sorted(some, key=lambda dim: -self.strides[dim])

    free = len(dims) - kept_last
    return (
        *by_stride(d for d in range(self.ndim) if d not in dims),
        *by_stride(dims[:free]),
        *dims[free:],
    )


def _spectrum_shape(self: Shaped, dims: Shape, onesided: bool) -> Shape:
    return resized(self.shape, dims[-1], self.shape[dims[-1]] // 2 + 1) if onesided else self.shape


@op(
    "FftC2CBackward0",
    self=lambda ops, grad, dims, scaling, forward: ops.fft_c2c(grad, dims, scaling, not forward),
    form=Result(like_first, layout=lambda self, dims: _innermost_transformed(self, dims, 0)),
    jvp=LINEAR,
    holomorphic=False,
    public=False,
    samples=lambda rng: [sample(_complex(rng, 2, 3), dims=(1, 0), scaling=2, forward=True)],
)
def fft_c2c(xp: Backend, self: Array, dims: Shape, scaling: int, forward: bool) -> Array:
    """Transform complex values, in either direction."""
    transform = xp.fft.fftn if forward else xp.fft.ifftn
    return transform(self, axes=dims, norm=_norm(scaling, forward)) if dims else self.copy()


def _r2c_grad(ops: Ops, grad: Any, self_shape: Any, dims: Any, scaling: int, forward: bool) -> Any:
    dropped = list(grad.shape)
    dropped[dims[-1]] = self_shape[dims[-1]] - grad.shape[dims[-1]]
    whole = ops.cat([grad, grad.new_zeros(dropped)], dims[-1]) if dropped[dims[-1]] else grad
    return ops.fft_c2c(whole, dims, scaling, not forward).real


@op(
    "FftR2CBackward0",
    self=_r2c_grad,
    form=Result(
        _spectrum_shape, as_complex, lambda self, dims: _innermost_transformed(self, dims, 1)
    ),
    on_tensors=True,
    jvp=LINEAR,
    holomorphic=False,
    public=False,
    samples=[
        sample((3, 4), dims=(0, 1), scaling=1, forward=True, onesided=True),
        sample((2, 5), dims=(1,), scaling=2, forward=False, onesided=False),
    ],
)
def fft_r2c(
    xp: Backend, self: Array, dims: Shape, scaling: int, forward: bool, onesided: bool
) -> Array:
    """Transform real values. `onesided` drops the redundant half of the last of `dims`."""
    transform = xp.fft.rfftn if onesided else xp.fft.fftn
    spectrum = transform(self, axes=dims, norm=_norm(scaling, True))
    return spectrum if forward else xp.conjugate(spectrum, out=spectrum)


def _c2r_grad(ops: Ops, grad: Any, dims: Any, scaling: int, forward: bool, length: int) -> Any:
    spectrum = ops.fft_r2c(grad, dims, scaling, not forward, True)
    # Every frequency but zero and Nyquist also stands for its mirror image.
    uses = grad.new_ones(length // 2 + 1)
    uses[1 : (length + 1) // 2] = 2
    return spectrum * uses.reshape(-1, *[1] * (grad.ndim - 1 - dims[-1]))


@op(
    "FftC2RBackward0",
    self=_c2r_grad,
    form=Result(
        lambda self, dims, length: resized(self.shape, dims[-1], length),
        real_part,
        lambda self, dims: _innermost_transformed(self, dims, 1),
    ),
    on_tensors=True,
    jvp=LINEAR,
    holomorphic=False,
    public=False,
    samples=lambda rng: [
        sample(_complex(rng, 3, 2), dims=(1, 0), scaling=1, forward=n == 4, length=n)
        for n in (4, 5)
    ],
)
def fft_c2r(
    xp: Backend, self: Array, dims: Shape, scaling: int, forward: bool, length: int
) -> Array:
    """Transform half of a Hermitian signal into `length` real points along the last of `dims`."""
    sizes = [*(self.shape[dim] for dim in dims[:-1]), length]
    return xp.fft.irfftn(self.conj() if forward else self, sizes, dims, _norm(scaling, False))
