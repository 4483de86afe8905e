"""Discrete Fourier transforms.

`n` or `s` trims or zero-pads the signal first. `norm` says which direction divides by the number
of points: "backward" (the default), "forward", or "ortho" for the square root in both.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad._dispatch.exports import with_out
from glassgrad._functions.math.fourier import Ints, from_half_spectrum, to_half_spectrum, transform
from glassgrad._namespace import publish as _publish

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "hfft2",
    "hfftn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]


@with_out
def fft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Return the Fourier transform along `dim`."""
    return transform(input, n, dim, norm, forward=True)


@with_out
def fft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: str | None = None) -> Tensor:
    """Return the Fourier transform in two dimensions."""
    return transform(input, s, dim, norm, forward=True)


@with_out
def fftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: str | None = None) -> Tensor:
    """Return the Fourier transform in several dimensions."""
    return transform(input, s, dim, norm, forward=True)


@with_out
def ifft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Return the inverse Fourier transform along `dim`."""
    return transform(input, n, dim, norm, forward=False)


@with_out
def ifft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: str | None = None) -> Tensor:
    """Return the inverse Fourier transform in two dimensions."""
    return transform(input, s, dim, norm, forward=False)


@with_out
def ifftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: str | None = None) -> Tensor:
    """Return the inverse Fourier transform in several dimensions."""
    return transform(input, s, dim, norm, forward=False)


@with_out
def rfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Transform a real signal along `dim`, keeping the non-negative frequencies."""
    return to_half_spectrum("rfft", input, n, dim, norm, forward=True)


@with_out
def rfft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: str | None = None) -> Tensor:
    """Transform a real signal in two dimensions, keeping half of the last."""
    return to_half_spectrum("rfft2", input, s, dim, norm, forward=True)


@with_out
def rfftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: str | None = None) -> Tensor:
    """Transform a real signal in several dimensions, keeping half of the last."""
    return to_half_spectrum("rfftn", input, s, dim, norm, forward=True)


@with_out
def irfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Invert `rfft`. An odd length must be given."""
    return from_half_spectrum("irfft", input, n, dim, norm, forward=False)


@with_out
def irfft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: str | None = None) -> Tensor:
    """Invert `rfft2`. An odd length must be given."""
    return from_half_spectrum("irfft2", input, s, dim, norm, forward=False)


@with_out
def irfftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: str | None = None) -> Tensor:
    """Invert `rfftn`. An odd length must be given."""
    return from_half_spectrum("irfftn", input, s, dim, norm, forward=False)


@with_out
def hfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Return the real transform of a Hermitian signal along `dim`, given half of it."""
    return from_half_spectrum("hfft", input, n, dim, norm, forward=True)


@with_out
def hfft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: str | None = None) -> Tensor:
    """Return the real transform of a Hermitian signal in two dimensions, given half of it."""
    return from_half_spectrum("hfft2", input, s, dim, norm, forward=True)


@with_out
def hfftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: str | None = None) -> Tensor:
    """Return the real transform of a Hermitian signal in several dimensions, given half of it."""
    return from_half_spectrum("hfftn", input, s, dim, norm, forward=True)


@with_out
def ihfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Invert `hfft`, returning half of the Hermitian signal."""
    return to_half_spectrum("ihfft", input, n, dim, norm, forward=False)


@with_out
def ihfft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: str | None = None) -> Tensor:
    """Invert `hfft2`, returning half of the Hermitian signal."""
    return to_half_spectrum("ihfft2", input, s, dim, norm, forward=False)


@with_out
def ihfftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: str | None = None) -> Tensor:
    """Invert `hfftn`, returning half of the Hermitian signal."""
    return to_half_spectrum("ihfftn", input, s, dim, norm, forward=False)


def _frequencies(
    name: str, cycles: Sequence[int], n: int, d: float, options: dict[str, Any]
) -> Tensor:
    if n < 0:
        raise RuntimeError(f"{name}: Trying to create tensor with negative dimension {n}")
    dtype = options.pop("dtype", None) or gg.get_default_dtype()
    if not (dtype.is_floating_point or dtype.is_complex):
        raise RuntimeError(f"{name} requires a floating point or complex dtype, not {dtype}")
    values = gg.tensor(cycles, dtype=gg.float64) / (n * d)
    result = gg.empty(values.shape, dtype=dtype, **options)
    with gg.no_grad():
        return result.copy_(values)


@with_out
def fftfreq(n: int, d: float = 1.0, **options: Any) -> Tensor:
    """Return the frequencies of `fft` for `n` samples `d` apart. Takes the options of `empty`."""
    cycles = [*range((n + 1) // 2), *range(-(n // 2), 0)]
    return _frequencies("fftfreq", cycles, n, d, options)


@with_out
def rfftfreq(n: int, d: float = 1.0, **options: Any) -> Tensor:
    """Return the frequencies of `rfft` for `n` samples `d` apart. Takes the options of `empty`."""
    return _frequencies("rfftfreq", list(range(n // 2 + 1)), n, d, options)


def _roll_by_half(input: Tensor, dim: Ints, direction: int) -> Tensor:
    dims: Sequence[int] = (
        range(input.ndim) if dim is None else (dim,) if isinstance(dim, int) else dim
    )
    if not dims:
        return input.clone()
    return input.roll([direction * (input.size(d) // 2) for d in dims], list(dims))


def fftshift(input: Tensor, dim: Ints = None) -> Tensor:
    """Move the zero frequency to the centre of `dim`, by default of every dimension."""
    return _roll_by_half(input, dim, 1)


def ifftshift(input: Tensor, dim: Ints = None) -> Tensor:
    """Undo `fftshift`."""
    return _roll_by_half(input, dim, -1)


_publish(globals())
