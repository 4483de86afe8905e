"""The three kinds of Fourier transform, with their arguments checked and the signal resized."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from glassgrad._core.dtypes import get_default_dtype
from glassgrad._core.layout import wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._table.generated.fourier import fft_c2c, fft_c2r, fft_r2c
from glassgrad._table.generated.joins import cat

Ints = int | Sequence[int] | None


def _scaling(norm: str | None, forward: bool) -> int:
    modes = ("backward", "ortho", "forward")
    if norm is not None and norm not in modes:
        raise RuntimeError(f'Invalid normalization mode: "{norm}"')
    position = modes.index(norm or "backward")
    return position if forward else 2 - position


def _inexact(input: Tensor) -> Tensor:
    if not isinstance(input, Tensor):
        raise TypeError(f"argument 'input' must be Tensor, not {type(input).__name__}")
    if not (input.is_floating_point() or input.is_complex()):
        return input.to(get_default_dtype())
    if input.dtype.itemsize < 4:
        raise RuntimeError(
            f"Unsupported dtype {input.dtype._title}: convert the signal with .float()"
        )
    return input


def _as_complex(input: Tensor) -> Tensor:
    return input if input.is_complex() else input + 0j


def _as_list(values: int | Sequence[int]) -> list[int]:
    return [operator.index(v) for v in (values if isinstance(values, Sequence) else [values])]


def _dims_and_lengths(
    input: Tensor, s: Ints, dim: Ints, halved: bool = False
) -> tuple[Shape, list[int]]:
    """Resolve the dimensions to transform, and the signal's length in each.

    With `halved`, the last of them holds only half of its signal.
    """
    asked = None if s is None else _as_list(s)
    if asked is not None and len(asked) > input.ndim:
        raise RuntimeError(
            f"Got shape with {len(asked)} values but input tensor only has {input.ndim} dimensions."
        )
    if dim is None:
        dim = range(0 if asked is None else input.ndim - len(asked), input.ndim)
    elif input.ndim == 0 and _as_list(dim):
        raise IndexError(f"Dimension specified as {dim} but tensor has no dimensions")
    dims = tuple(wrap_dim(d, input.ndim) for d in _as_list(dim))
    if len(set(dims)) < len(dims):
        raise RuntimeError(f"FFT dims must be unique, but got {dim}")
    lengths = [input.shape[d] for d in dims]
    if halved and dims:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if asked is not None:
        if len(asked) != len(dims):
            raise RuntimeError("When given, dim and shape arguments must have the same length")
        # Among several lengths, -1 keeps the default.
        several = isinstance(s, Sequence)
        lengths = [old if new == -1 and several else new for old, new in zip(lengths, asked)]
    for length in lengths:
        if length < 1:
            raise RuntimeError(f"Invalid number of data points ({length}) specified")
    return dims, lengths


def resize(input: Tensor, dims: Sequence[int], lengths: Sequence[int]) -> Tensor:
    """Trim `dims` to `lengths`, or pad their ends with zeros."""
    # Trimming comes first, so that no step is larger than both the input and the result.
    for dim, length in sorted(zip(dims, lengths), key=lambda pair: pair[1] > input.size(pair[0])):
        shape = list(input.shape)
        if length < shape[dim]:
            input = input.narrow(dim, 0, length)
        elif length > shape[dim]:
            shape[dim] = length - shape[dim]
            input = cat([input, input.new_zeros(shape)], dim)
    return input


def transform(input: Tensor, s: Ints, dim: Ints, norm: str | None, *, forward: bool) -> Tensor:
    """Transform any signal into its whole complex spectrum."""
    input, scaling = _inexact(input), _scaling(norm, forward)
    dims, lengths = _dims_and_lengths(input, s, dim)
    input = resize(input, dims, lengths)
    if input.is_complex() or not dims:
        return fft_c2c(_as_complex(input), dims, scaling, forward)
    return fft_r2c(input, dims, scaling, forward, False)


def _require_an_axis(name: str, dims: Shape) -> None:
    if not dims:
        raise RuntimeError(f"{name} must transform at least one axis")


def to_half_spectrum(
    name: str, input: Tensor, s: Ints, dim: Ints, norm: str | None, *, forward: bool
) -> Tensor:
    """Transform a real signal, leaving out the half that mirrors the rest."""
    input = _inexact(input)
    if input.is_complex():
        raise RuntimeError(f"{name} expects a real input tensor, but got {input.dtype._title}")
    dims, lengths = _dims_and_lengths(input, s, dim)
    _require_an_axis(name, dims)
    return fft_r2c(resize(input, dims, lengths), dims, _scaling(norm, forward), forward, True)


def from_half_spectrum(
    name: str, input: Tensor, s: Ints, dim: Ints, norm: str | None, *, forward: bool
) -> Tensor:
    """Transform half of a Hermitian signal into a real one."""
    input = _as_complex(_inexact(input))
    dims, lengths = _dims_and_lengths(input, s, dim, halved=True)
    _require_an_axis(name, dims)
    input = resize(input, dims, [*lengths[:-1], lengths[-1] // 2 + 1])
    return fft_c2r(input, dims, _scaling(norm, forward), forward, lengths[-1])
