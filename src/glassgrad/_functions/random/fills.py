"""Filling a tensor with random numbers."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.errors import check_expands
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_float
from glassgrad._dispatch.exports import method
from glassgrad._dispatch.unwatched import overwritten
from glassgrad._functions.creation.filled import empty_like
from glassgrad._functions.random.generators import Generator, stream_of
from glassgrad._graph.op import OPS
from glassgrad._graph.writes import Write
from glassgrad._table.generated import random as draws
from glassgrad._table.generated.writes import assign

_WRITES: dict[str, type[Write]] = {
    name: type(name, (Write,), {"__doc__": "A random fill: no gradient passes it."})
    for name in (
        *("UniformBackward0", "NormalBackward0", "LogNormalBackward0", "ExponentialBackward0"),
        *("CauchyBackward0", "GeometricBackward0", "BernoulliBackward1", "BernoulliBackward2"),
        *("RandomBackward0", "RandomBackward1", "RandomBackward2"),
    )
}
# Ranges of integers from this size on take two words for a draw.
WIDE_RANGE = 2**28
_LARGEST = {
    each: float(np.finfo(each._numpy).max)
    for each in (dtypes.float16, dtypes.float32, dtypes.float64)
}
_SIGNIFICANT_BITS = {dtypes.bfloat16: 8, dtypes.float16: 11, dtypes.float32: 24, dtypes.float64: 53}


def _filled(tensor: Tensor, node_name: str, draw: Callable[..., None], *arguments: Any) -> Tensor:
    """`tensor`, filled by the op `draw`. One that has derivatives takes the draws by assignment."""
    state = local.state
    if state.dual_level < 0 and overwritten(OPS[draw.__name__], tensor, arguments):
        return tensor
    if (state.recording and tensor.requires_grad) or state.dual_level >= 0:
        draw(values := empty_like(tensor), *arguments)
        assign(tensor, values, node_class=_WRITES[node_name])
    else:
        draw(tensor, *arguments)
    return tensor


def _require_kind(name: str, tensor: Tensor, kinds: str) -> None:
    if tensor.dtype.kind not in kinds:
        raise NotImplementedError(f"\"{name}\" not implemented for '{tensor.dtype._title}'")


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
    dtype = self.dtype
    if (largest := _LARGEST.get(dtype)) is None:
        _require_kind("uniform_", self, "fc")
        largest = _LARGEST.get(dtype.to_real(), _LARGEST[dtypes.float32])
    low = _from_keyword(low, keywords) if keywords else low
    low = float(low) if type(low) is int else as_float(low)
    high = float(to) if type(to) is int else as_float(to)
    if not low <= high:
        raise RuntimeError(
            f"uniform_ expects to return a [from, to) range, but found from={low:g} > to={high:g}"
        )
    if not (-largest <= low and high <= largest and high - low <= largest):
        raise RuntimeError(f"uniform_: from={low:g} and to={high:g} are out of bounds for {dtype}")
    return _filled(
        self, "UniformBackward0", draws.draw_uniform, low, high, stream_of(generator, self)
    )


@method
def normal_(
    self: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with draws from a normal distribution."""
    _require_kind("normal_", self, "fc")
    mean, std = as_float(mean), as_float(std)
    if not std >= 0:
        raise RuntimeError(f"normal expects std >= 0.0, but found std {std:g}")
    if self.dtype.is_complex:
        std /= math.sqrt(2)
    return _filled(
        self, "NormalBackward0", draws.draw_normal, mean, std, stream_of(generator, self)
    )


@method
def log_normal_(
    self: Tensor, mean: float = 1, std: float = 2, *, generator: Generator | None = None
) -> Tensor:
    """Fill with draws whose logarithms are normal, with this `mean` and `std`."""
    _require_kind("log_normal_", self, "f")
    if not std > 0:
        raise RuntimeError(f"log_normal_ expects std > 0.0, but found std={std}")
    arguments = as_float(mean), as_float(std), stream_of(generator, self)
    return _filled(self, "LogNormalBackward0", draws.draw_log_normal, *arguments)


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
    arguments = as_float(lambd), stream_of(generator, self)
    return _filled(self, "ExponentialBackward0", draws.draw_exponential, *arguments)


@method
def cauchy_(
    self: Tensor, median: float = 0, sigma: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with draws from a Cauchy distribution."""
    _require_kind("cauchy_", self, "f")
    if not sigma > 0:
        raise RuntimeError(f"cauchy_ expects sigma > 0.0, but found sigma={sigma}")
    arguments = as_float(median), as_float(sigma), stream_of(generator, self)
    return _filled(self, "CauchyBackward0", draws.draw_cauchy, *arguments)


@method
def geometric_(self: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    """Fill with the numbers of trials up to a first success, which has the probability `p`."""
    _require_kind("geometric_", self, "iuf")
    if not 0 < p < 1:
        raise RuntimeError(f"geometric_ expects p to be in (0, 1), but got p={p}")
    return _filled(self, "GeometricBackward0", draws.draw_geometric, p, stream_of(generator, self))


@method
def bernoulli_(
    self: Tensor, p: float | Tensor = 0.5, *, generator: Generator | None = None
) -> Tensor:
    """Fill with 1 at the probability `p`, which may be a tensor, and with 0 otherwise."""
    _require_kind("bernoulli_", self, "biuf")
    stream = stream_of(generator, self)
    if not isinstance(p, Tensor):
        if not 0 <= p <= 1:
            raise RuntimeError(f"bernoulli_ expects p to be in [0, 1], but got p={p}")
        return _filled(self, "BernoulliBackward2", draws.draw_bernoulli, as_float(p), stream)
    _require_kind("bernoulli_", p, "f")
    check_expands(p.shape, self.shape)
    return _filled(self, "BernoulliBackward1", draws.draw_bernoulli_each, p, stream)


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
    wide = high - low >= WIDE_RANGE if bounds else self.dtype.itemsize == 8
    start = 0 if high - low == 2**64 else low
    arguments = start, high - low, wide, stream_of(generator, self)
    return _filled(self, f"RandomBackward{2 - len(bounds)}", draws.draw_integers, *arguments)
