"""The short-time Fourier transform and its inverse."""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import public
from glassgrad._functions.math.complex import view_as_real
from glassgrad._functions.math.fourier import (
    from_half_spectrum,
    resize,
    to_half_spectrum,
    transform,
)
from glassgrad._table.generated.joins import cat
from glassgrad._table.generated.logic import check_all

_NOT_ONESIDED = "Cannot have onesided output if window or input is complex"
_NUMPY_PAD_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _pad_with_zeros(signal: Tensor, before: int, after: int) -> Tensor:
    if not before and not after:
        return signal
    left, right = (signal.new_zeros(*signal.shape[:-1], count) for count in (before, after))
    return cat([left, signal, right], -1)


def _pad_both_ends(signal: Tensor, amount: int, mode: str) -> Tensor:
    if mode == "constant":
        return _pad_with_zeros(signal, amount, amount)
    if mode not in _NUMPY_PAD_MODES:
        raise NotImplementedError(f"Unrecognised padding mode {mode}")
    length = signal.shape[-1]
    if length == 0 or amount > {"reflect": length - 1, "circular": length}.get(mode, amount):
        raise RuntimeError(
            "stft: Padding size should be less than the corresponding input dimension, but "
            f"center=True pads {length} samples by {amount}"
        )
    numpy_mode: Any = _NUMPY_PAD_MODES[mode]
    return signal[..., np.pad(np.arange(length), amount, numpy_mode)]


def _framing(
    name: str,
    like: Tensor,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Tensor | None,
) -> tuple[int, int, Tensor]:
    """Return the hop, the window's own length, and the window centred in `n_fft` points."""
    hop_length = n_fft // 4 if hop_length is None else hop_length
    win_length = n_fft if win_length is None else win_length
    if hop_length <= 0:
        raise RuntimeError(f"{name}: expected hop_length > 0, but got hop_length={hop_length}")
    if not 0 < win_length <= n_fft:
        raise RuntimeError(
            f"{name}: expected 0 < win_length <= n_fft, but got win_length={win_length} and "
            f"n_fft={n_fft}"
        )
    if window is None:
        window = like.real.new_ones(win_length)
    elif window.shape != (win_length,):
        raise RuntimeError(
            f"{name}: expected a 1D window tensor of size equal to win_length={win_length}, "
            f"but got window with size {list(window.shape)}"
        )
    spare = n_fft - win_length
    return hop_length, win_length, _pad_with_zeros(window, spare // 2, spare - spare // 2)


@public(method=True)
def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """Transform windowed frames of a signal `(batch?, time)` into `(batch?, frequency, frame)`."""
    if input.ndim not in (1, 2):
        raise RuntimeError(f"stft: expected a 1D or 2D tensor, but got {input.ndim}D")
    if not (input.is_floating_point() or input.is_complex()):
        raise RuntimeError(
            f"stft: expected a tensor of floating point or complex values, but got {input.dtype}"
        )
    hop_length, win_length, window = _framing("stft", input, n_fft, hop_length, win_length, window)
    is_complex = input.is_complex() or window.is_complex()
    if return_complex is None and not is_complex:
        raise RuntimeError("stft requires the return_complex parameter be given for real inputs")
    if onesided and is_complex:
        raise RuntimeError(_NOT_ONESIDED)
    if center and align_to_window is not None:
        raise RuntimeError("stft align_to_window should only be set when center = false")
    if center:
        input = _pad_both_ends(input, n_fft // 2, pad_mode)
    if n_fft > input.shape[-1]:
        raise RuntimeError(f"stft: expected 0 < n_fft < {input.shape[-1]}, but got n_fft={n_fft}")
    if align_to_window:
        spare = n_fft - win_length
        input = _pad_with_zeros(input, spare // 2, spare - spare // 2)
    frames, norm = input.unfold(-1, n_fft, hop_length) * window, "ortho" if normalized else None
    if is_complex or onesided is False:
        spectra = transform(frames, None, -1, norm, forward=True).mT
    else:
        spectra = to_half_spectrum("stft", frames, None, -1, norm, forward=True).mT
    return view_as_real(spectra) if return_complex is False else spectra


def _overlap_add(frames: Tensor, hop: int) -> Tensor:
    count, width = frames.shape[-2:]
    positions = (hop * np.arange(count)[:, None] + np.arange(width)).reshape(-1)
    signal = frames.new_zeros(*frames.shape[:-2], width + hop * (count - 1))
    return signal.index_add(
        -1, frames.new_tensor(positions, dtype=dtypes.int64), frames.flatten(-2)
    )


@public(method=True)
def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """Return the signal whose `stft` is closest to `input`, in the least-squares sense."""
    if not input.is_complex():
        raise RuntimeError(
            "istft requires a complex-valued input tensor matching the output from stft with "
            "return_complex=True."
        )
    if input.ndim not in (2, 3) or input.numel() == 0:
        raise RuntimeError(f"istft: expected a non-empty 2D or 3D tensor, got {list(input.shape)}")
    hop_length, win_length, window = _framing("istft", input, n_fft, hop_length, win_length, window)
    if hop_length > win_length:
        raise RuntimeError(
            f"istft: expected 0 < hop_length <= win_length, but got {hop_length} and {win_length}"
        )
    onesided = input.shape[-2] != n_fft if onesided is None else onesided
    expected = n_fft // 2 + 1 if onesided else n_fft
    if input.shape[-2] != expected:
        raise RuntimeError(
            f"istft: expected the frequency dimension of the input tensor to match {expected} "
            f"when n_fft={n_fft} and onesided={onesided}, but got {input.shape[-2]}"
        )
    norm = "ortho" if normalized else None
    if return_complex:
        if onesided:
            raise RuntimeError(_NOT_ONESIDED)
        frames = transform(input.mT, None, -1, norm, forward=False)
    elif window.is_complex():
        raise RuntimeError("Complex windows are incompatible with return_complex=False")
    else:
        frames = from_half_spectrum("istft", input.mT, n_fft, -1, norm, forward=False)
    signal = _overlap_add(frames * window, hop_length)
    envelope = _overlap_add((window * window).expand(frames.shape[-2:]), hop_length)
    start = n_fft // 2 if center else 0
    kept = slice(start, signal.shape[-1] - start if length is None else start + length)
    signal, envelope = signal[..., kept], envelope[kept]
    check_all(
        ~(envelope.abs() < 1e-11),
        "istft: window overlap add min: the windows leave samples uncovered. "
        "Use a smaller hop_length, or center=True.",
    )
    return resize(signal / envelope, [-1], [signal.shape[-1] if length is None else length])
