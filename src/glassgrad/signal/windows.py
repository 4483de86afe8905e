"""Windows of `M` points: symmetric ones for filters, or with `sym=False` periodic ones for spectra.

Each also takes `dtype`, `layout`, `device` and `requires_grad`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._api import Tensor

__all__ = [
    "bartlett",
    "blackman",
    "cosine",
    "exponential",
    "gaussian",
    "general_cosine",
    "general_hamming",
    "hamming",
    "hann",
    "kaiser",
    "nuttall",
]


def _window(
    name: str,
    length: int,
    sym: bool,
    parameters: dict[str, Any],
    *,
    dtype: gg.dtype | None = None,
    layout: gg.layout = gg.strided,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    from scipy.signal import windows

    dtype = dtype or gg.get_default_dtype()
    if length < 0:
        raise ValueError(f"{name} requires non-negative window length, got M={length}")
    if layout is not gg.strided:
        raise ValueError(f"{name} is implemented for strided tensors only, got: {layout}")
    if dtype not in (gg.float32, gg.float64):
        raise ValueError(f"{name} expects float32 or float64 dtypes, got: {dtype}")
    values = getattr(windows, name)(length, sym=sym, **parameters)
    return gg.tensor(values, dtype=dtype, device=device, requires_grad=requires_grad)


def bartlett(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """A triangle that ends at zero."""
    return _window("bartlett", M, sym, {}, **options)


def blackman(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Blackman's sum of three cosines."""
    return _window("blackman", M, sym, {}, **options)


def cosine(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Half a period of a sine."""
    return _window("cosine", M, sym, {}, **options)


def exponential(
    M: int, *, center: float | None = None, tau: float = 1.0, sym: bool = True, **options: Any
) -> Tensor:
    """exp(-|n - center| / tau)."""
    if tau <= 0:
        raise ValueError(f"Tau must be positive, got: {tau} instead.")
    if sym and center is not None:
        raise ValueError("Center must be None for symmetric windows")
    return _window("exponential", M, sym, {"center": center, "tau": tau}, **options)


def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Any) -> Tensor:
    """A bell curve whose standard deviation is `std` points."""
    if std <= 0:
        raise ValueError(f"Standard deviation must be positive, got: {std} instead.")
    return _window("gaussian", M, sym, {"std": std}, **options)


def general_cosine(M: int, *, a: Sequence[float], sym: bool = True, **options: Any) -> Tensor:
    """A sum of cosines with the weights `a`, in alternating signs."""
    if not len(a):
        raise ValueError("Coefficients cannot be empty")
    return _window("general_cosine", M, sym, {"a": a}, **options)


def general_hamming(M: int, *, alpha: float = 0.54, sym: bool = True, **options: Any) -> Tensor:
    """A cosine of height `1 - alpha`, raised by `alpha`."""
    return _window("general_hamming", M, sym, {"alpha": alpha}, **options)


def hamming(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """A raised cosine that ends at 0.08."""
    return _window("hamming", M, sym, {}, **options)


def hann(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """A raised cosine that ends at zero."""
    return _window("hann", M, sym, {}, **options)


def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Any) -> Tensor:
    """Kaiser's window, which narrows as `beta` grows."""
    if beta < 0:
        raise ValueError(f"beta must be non-negative, got: {beta} instead.")
    return _window("kaiser", M, sym, {"beta": beta}, **options)


def nuttall(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Nuttall's sum of four cosines."""
    return _window("nuttall", M, sym, {}, **options)
