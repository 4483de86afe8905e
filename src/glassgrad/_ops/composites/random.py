"""Filling a tensor with random numbers, in its memory order. Every draw is made on the CPU."""

import math
import operator
from typing import Any

import numpy as np

from glassgrad._core import dtypes, layout
from glassgrad._core.devices import backend_of, moved
from glassgrad._core.dtypes import F32, F64
from glassgrad._core.errors import check_expands
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Array, Shape
from glassgrad._graph.writes import Write, announce_write
from glassgrad._ops.composites.generators import Generator, stream_of
from glassgrad._ops.declare import method
from glassgrad._ops.writing import assign

_WRITES: dict[str, type[Write]] = {
    name: type(name, (Write,), {"__doc__": "A random fill: no gradient passes it."})
    for name in (
        *("UniformBackward0", "NormalBackward0", "LogNormalBackward0", "ExponentialBackward0"),
        *("CauchyBackward0", "GeometricBackward0", "BernoulliBackward1", "BernoulliBackward2"),
        *("RandomBackward0", "RandomBackward1", "RandomBackward2"),
    )
}
# Ranges of integers from this size on take two words for a draw.
_WIDE_RANGE = 2**28
_SIGNIFICANT_BITS = {dtypes.bfloat16: 8, dtypes.float16: 11, dtypes.float32: 24, dtypes.float64: 53}


def working_dtype(dtype: dtypes.dtype) -> Any:
    """The NumPy dtype in which numbers are drawn for a tensor of `dtype`."""
    return F64 if dtype.to_real() is dtypes.float64 else F32


def order_of(tensor: Tensor) -> Shape:
    return layout.memory_order(tensor._array.shape, tensor._array.strides)


def arranged(draws: Array, shape: Shape, order: Shape, model: Tensor) -> Tensor:
    """Flat `draws` with their dims in `order`, in the dtype and on the device of `model`."""
    with np.errstate(all="ignore"):
        values = draws.astype(model._array.dtype, copy=False)
    values = values.reshape([shape[dim] for dim in order])
    values = values.transpose(sorted(range(len(order)), key=order.__getitem__))
    return wrap(moved(values, backend_of(model._array)))


def _filled(tensor: Tensor, draws: Array, node_name: str) -> Tensor:
    values = arranged(draws, tensor._array.shape, order_of(tensor), tensor)
    assign(tensor, values, node_class=_WRITES[node_name])
    return tensor


def _claim_memory(tensor: Tensor) -> Array | None:
    """Announce a write and return the flat memory, if draws can go there with no second buffer."""
    array, state = tensor._array, local.state
    if type(array) is not np.ndarray or array.dtype not in (F32, F64):
        return None
    if not array.flags.carray or state.interceptors or tensor._view is not None:
        return None
    if state.recording and tensor.requires_grad:
        return None
    announce_write(tensor)
    return array.reshape(-1)


def _require_kind(name: str, tensor: Tensor, kinds: str) -> None:
    if tensor.dtype.kind not in kinds:
        raise NotImplementedError(f"\"{name}\" not implemented for '{tensor.dtype._title}'")


def _reals(tensor: Tensor) -> int:
    return tensor.numel() * (2 if tensor.dtype.is_complex else 1)


def _paired(tensor: Tensor, draws: Array) -> Array:
    """For a complex tensor, neighbouring draws are the two parts of a number."""
    return draws.view(tensor._array.dtype) if tensor.dtype.is_complex else draws


def _from_keyword(value: Any, keywords: dict[str, Any]) -> Any:
    """PyTorch calls a parameter `from`, which Python cannot declare."""
    value = keywords.pop("from", value)
    if keywords:
        raise TypeError(f"got an unexpected keyword argument '{next(iter(keywords))}'")
    return value


@method
def uniform_(
    self: Tensor,
    low: float = 0,
    /,
    to: float = 1,
    *,
    generator: Generator | None = None,
    **keywords: float,
) -> Tensor:
    """Fill with draws from [from, to)."""
    _require_kind("uniform_", self, "fc")
    low, high, dtype = float(_from_keyword(low, keywords)), float(to), working_dtype(self.dtype)
    if not low <= high:
        raise RuntimeError(
            f"uniform_ expects to return a [from, to) range, but found from={low:g} > to={high:g}"
        )
    largest = float(np.finfo(np.float16 if self.dtype is dtypes.float16 else dtype).max)
    if not max(-low, high, high - low) <= largest:
        raise RuntimeError(
            f"uniform_: from={low:g} and to={high:g} are out of bounds for {self.dtype}"
        )
    stream, memory = stream_of(generator), _claim_memory(self)
    draws = stream.uniform(_reals(self), dtype, low, high, memory)
    if memory is not None:
        return self
    if self.dtype.itemsize == 2:
        # Rounding must not reach the end that the range excludes.
        draws = draws.astype(self._array.dtype)
        draws[draws == draws.dtype.type(high)] = low
    return _filled(self, _paired(self, draws), "UniformBackward0")


@method
def normal_(
    self: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with draws from a normal distribution."""
    _require_kind("normal_", self, "fc")
    mean, std, stream, dtype = (
        float(mean),
        float(std),
        stream_of(generator),
        working_dtype(self.dtype),
    )
    if not std >= 0:
        raise RuntimeError(f"normal expects std >= 0.0, but found std {std:g}")
    if self.dtype.is_complex:
        std /= math.sqrt(2)
    if (memory := _claim_memory(self)) is not None:
        stream.normal(memory.size, dtype, mean, std, out=memory)
        return self
    draws = stream.normal(
        _reals(self), dtype, mean, std, self.is_contiguous(), self.dtype.itemsize == 2
    )
    return _filled(self, _paired(self, draws), "NormalBackward0")


@method
def log_normal_(
    self: Tensor, mean: float = 1, std: float = 2, *, generator: Generator | None = None
) -> Tensor:
    """Fill with draws whose logarithms are normal, with this `mean` and `std`."""
    _require_kind("log_normal_", self, "f")
    if not std > 0:
        raise RuntimeError(f"log_normal_ expects std > 0.0, but found std={std}")
    logs = stream_of(generator).normal(self.numel(), F64, float(mean), float(std), in_blocks=False)
    with np.errstate(over="ignore"):
        return _filled(self, np.exp(logs), "LogNormalBackward0")


@method
def exponential_(self: Tensor, lambd: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fill with draws from an exponential distribution of rate `lambd`."""
    if not self.dtype.is_floating_point:
        raise RuntimeError(
            "Exponential distribution is a continuous probability distribution. dtype must be a "
            f"floating point but you specified {self.dtype}"
        )
    if not lambd > 0:
        raise RuntimeError(f"exponential_ expects lambda > 0.0, but found lambda={lambd}")
    draws = np.log1p(-stream_of(generator).uniform(self.numel())) * (-1 / float(lambd))
    return _filled(self, draws, "ExponentialBackward0")


@method
def cauchy_(
    self: Tensor, median: float = 0, sigma: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with draws from a Cauchy distribution."""
    _require_kind("cauchy_", self, "f")
    if not sigma > 0:
        raise RuntimeError(f"cauchy_ expects sigma > 0.0, but found sigma={sigma}")
    angles = math.pi * (stream_of(generator).uniform(self.numel()) - 0.5)
    return _filled(self, float(median) + float(sigma) * np.tan(angles), "CauchyBackward0")


@method
def geometric_(self: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    """Fill with the numbers of trials up to a first success, which has the probability `p`."""
    _require_kind("geometric_", self, "iuf")
    if not 0 < p < 1:
        raise RuntimeError(f"geometric_ expects p to be in (0, 1), but got p={p}")
    trials = np.log(stream_of(generator).uniform(self.numel())) / math.log1p(-p)
    return _filled(self, np.ceil(trials), "GeometricBackward0")


@method
def bernoulli_(
    self: Tensor, p: float | Tensor = 0.5, *, generator: Generator | None = None
) -> Tensor:
    """Fill with 1 at the probability `p`, which may be a tensor, and with 0 otherwise."""
    _require_kind("bernoulli_", self, "biuf")
    stream, count = stream_of(generator), self.numel()
    if not isinstance(p, Tensor):
        if not 0 <= p <= 1:
            raise RuntimeError(f"bernoulli_ expects p to be in [0, 1], but got p={p}")
        return _filled(
            self, stream.bernoulli(count, p, working_dtype(self.dtype)), "BernoulliBackward2"
        )
    _require_kind("bernoulli_", p, "f")
    check_expands(p.shape, self.shape)
    chances = np.broadcast_to(moved(p._array, np), self.shape).transpose(order_of(self)).reshape(-1)
    if not (valid := (chances >= 0) & (chances <= 1)).all():
        raise RuntimeError(
            f"Expected p_in >= 0 && p_in <= 1 to be true, but got {chances[~valid][0]}"
        )
    return _filled(
        self, stream.uniform(count, working_dtype(p.dtype)) < chances, "BernoulliBackward1"
    )


def whole_numbers(dtype: dtypes.dtype) -> tuple[int, int]:
    """The range in which `dtype` holds every integer."""
    if dtype.is_floating_point:
        return -(2 ** _SIGNIFICANT_BITS[dtype]), 2 ** _SIGNIFICANT_BITS[dtype]
    if dtype is dtypes.bool_:
        return 0, 1
    return int(np.iinfo(dtype._numpy).min), int(np.iinfo(dtype._numpy).max)


@method
def random_(
    self: Tensor, *bounds: int | None, generator: Generator | None = None, **keywords: int | None
) -> Tensor:
    """Fill with whole numbers: `random_(to)`, `random_(from, to)`, or up to the dtype's largest."""
    _require_kind("random_", self, "biuf")
    if "to" in keywords:
        bounds = (*bounds, keywords.pop("to"))
    if (start := _from_keyword(None, keywords)) is not None:
        bounds = (start, *(bounds or (None,)))
    if len(bounds) > 2:
        raise TypeError(f"random_() takes at most 2 bounds, but got {len(bounds)}")
    least, most = whole_numbers(self.dtype)
    *given_low, given_high = bounds or (None,)
    low = operator.index(given_low[0] or 0) if given_low else 0
    high = most + 1 if given_high is None else operator.index(given_high)
    if low >= high:
        raise RuntimeError(
            f"random_ expects 'from' to be less than 'to', but got from={low} >= to={high}"
        )
    if self.dtype.is_floating_point:
        # Beyond its whole numbers a float rounds the draws, as in PyTorch.
        most = 65504 if self.dtype is dtypes.float16 else 2**63 - 1
        least = -most
    for name, value in (("from", low), ("to - 1", high - 1)):
        if not least <= value <= most:
            raise RuntimeError(f"{name} is out of bounds for {self.dtype}: got {value}")
    # The whole range of a 32-bit type takes one word, and 2**64 values are the words themselves.
    wide = high - low >= _WIDE_RANGE if bounds else self.dtype.itemsize == 8
    start = 0 if high - low == 2**64 else low
    draws = stream_of(generator).integers(self.numel(), start, high - low, wide)
    return _filled(self, draws, f"RandomBackward{2 - len(bounds)}")
