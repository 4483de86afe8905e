"""Initial values for parameters. Each function fills its tensor in place, outside the graph."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from glassgrad import _api as gg
from glassgrad import linalg
from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor

__all__ = [
    "calculate_gain", "constant", "constant_", "dirac", "dirac_", "eye", "eye_", "kaiming_normal",
    "kaiming_normal_", "kaiming_uniform", "kaiming_uniform_", "normal", "normal_", "ones_",
    "orthogonal", "orthogonal_", "sparse", "sparse_", "trunc_normal_", "uniform", "uniform_",
    "xavier_normal", "xavier_normal_", "xavier_uniform", "xavier_uniform_", "zeros_",
]  # fmt: skip

_GAINS: dict[str, float] = {
    **{f"conv{kind}{rank}d": 1 for kind in ("", "_transpose") for rank in (1, 2, 3)},
    "linear": 1,
    "sigmoid": 1,
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
}
# With less of the distribution than this inside the bounds, normal proposals are mostly wasted.
_LEAST_MASS_FOR_NORMAL_PROPOSALS = 0.3


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a weight's deviation that makes up for `nonlinearity`."""
    if nonlinearity in _GAINS:
        return _GAINS[nonlinearity]
    if nonlinearity != "leaky_relu":
        raise ValueError(f"Unsupported nonlinearity {nonlinearity}")
    slope = 0.01 if param is None else param
    if isinstance(slope, bool) or not isinstance(slope, int | float):
        raise ValueError(f"negative_slope {param} not a valid number")
    return math.sqrt(2 / (1 + slope**2))


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: gg.Generator | None = None
) -> Tensor:
    """Draw from the uniform distribution on [a, b)."""
    with gg.no_grad():
        return tensor.uniform_(a, b, generator=generator)


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: gg.Generator | None = None
) -> Tensor:
    """Draw from a normal distribution."""
    with gg.no_grad():
        return tensor.normal_(mean, std, generator=generator)


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: gg.Generator | None = None,
) -> Tensor:
    """Draw from a normal distribution, redrawing values that fall outside [a, b]."""
    if not (a <= b and std > 0):
        raise ValueError(f"trunc_normal_ needs a <= b and std > 0, got a={a}, b={b}, std={std}")
    if mean < a - 2 * std or mean > b + 2 * std:
        warn_at_user("mean is more than 2 std from [a, b] in nn.init.trunc_normal_.", UserWarning)
    low, high = ((bound - mean) / (std * math.sqrt(2)) for bound in (a, b))
    mass = (math.erf(high) - math.erf(low)) / 2
    peak = (min(max(mean, a), b) - mean) / std

    def propose() -> tuple[Tensor, Tensor]:
        values = gg.empty_like(tensor)
        if mass > _LEAST_MASS_FOR_NORMAL_PROPOSALS:
            values.normal_(mean, std, generator=generator)
            return values, (values < a) | (values > b)
        values.uniform_(a, b, generator=generator)
        log_density = (peak**2 - ((values - mean) / std) ** 2) / 2
        return values, gg.empty_like(tensor).uniform_(generator=generator).log() > log_density

    with gg.no_grad():
        values, rejected = propose()
        while rejected.any():
            fresh, still_rejected = propose()
            values, rejected = gg.where(rejected, fresh, values), rejected & still_rejected
        return tensor.copy_(values)


def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fill with `val`."""
    with gg.no_grad():
        return tensor.fill_(val)


def ones_(tensor: Tensor) -> Tensor:
    """Fill with ones."""
    return constant_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    """Fill with zeros."""
    return constant_(tensor, 0)


def eye_(tensor: Tensor) -> Tensor:
    """Make a matrix the identity."""
    _check_matrix(tensor)
    with gg.no_grad():
        tensor.zero_().diagonal().fill_(1)
    return tensor


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Make a convolution weight pass through as many channels of each group as it can."""
    if tensor.ndim not in (3, 4, 5):
        raise ValueError("Only tensors with 3, 4, or 5 dimensions are supported")
    outputs, inputs, *kernel = tensor.shape
    if outputs % groups:
        raise ValueError(f"dim 0 must be divisible by groups, got {outputs} and {groups}")
    with gg.no_grad():
        centre = tensor.zero_()[(..., *(size // 2 for size in kernel))]
        for group in centre.chunk(groups):
            eye_(group)
    return tensor


def _check_matrix(tensor: Tensor) -> None:
    if tensor.ndim != 2:
        raise ValueError(f"Only tensors with 2 dimensions are supported, got {tensor.ndim}")


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    if tensor.ndim < 2:
        raise ValueError(
            "Fan in and fan out can not be computed for tensor with fewer than 2 dimensions"
        )
    outputs, inputs, *kernel = tensor.shape
    return inputs * math.prod(kernel), outputs * math.prod(kernel)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    modes = ["fan_in", "fan_out"]
    if mode.lower() not in modes:
        raise ValueError(f"Mode {mode} not supported, please use one of {modes}")
    return _calculate_fan_in_and_fan_out(tensor)[modes.index(mode.lower())]


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    # Only an empty tensor has a fan of zero, and then there is nothing to draw.
    return calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode) or 1)


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, generator: gg.Generator | None = None
) -> Tensor:
    """Draw uniformly, with variance gain² · 2 / (fan_in + fan_out)."""
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return uniform_(tensor, -bound, bound, generator)


def xavier_normal_(
    tensor: Tensor, gain: float = 1.0, generator: gg.Generator | None = None
) -> Tensor:
    """Draw normally, with variance gain² · 2 / (fan_in + fan_out)."""
    return normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: gg.Generator | None = None,
) -> Tensor:
    """Draw uniformly, with variance gain² / fan. `a` is the slope of a leaky ReLU."""
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: gg.Generator | None = None,
) -> Tensor:
    """Draw normally, with variance gain² / fan. `a` is the slope of a leaky ReLU."""
    return normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def _reset_affine(weight: Tensor, bias: Tensor | None) -> None:
    """The default of linear and convolution layers: uniform within ±1/√fan_in."""
    kaiming_uniform_(weight, a=math.sqrt(5))
    if bias is not None:
        fan_in, _ = _calculate_fan_in_and_fan_out(weight)
        bound = 1 / math.sqrt(fan_in) if fan_in else 0.0
        uniform_(bias, -bound, bound)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: gg.Generator | None = None) -> Tensor:
    """Draw a matrix with orthonormal rows or columns. Trailing dimensions count as one."""
    if tensor.ndim < 2:
        raise ValueError("Only tensors with 2 or more dimensions are supported")
    if tensor.numel() == 0:
        return tensor
    with gg.no_grad():
        noise = tensor.new_empty(tensor.shape).flatten(1).normal_(0, 1, generator=generator)
        wide = noise.shape[0] < noise.shape[1]
        q, r = linalg.qr(noise.T if wide else noise)
        # Fixing the signs makes the draw uniform over orthogonal matrices.
        q = q * r.diagonal().sign() * gain
        return tensor.copy_((q.T if wide else q).reshape(tensor.shape))


def sparse_(
    tensor: Tensor, sparsity: float, std: float = 0.01, generator: gg.Generator | None = None
) -> Tensor:
    """Draw a matrix normally, then zero the fraction `sparsity` of each column."""
    _check_matrix(tensor)
    rows, columns = tensor.shape
    with gg.no_grad():
        tensor.normal_(0, std, generator=generator)
        for column in range(columns):
            tensor[gg.randperm(rows)[: math.ceil(sparsity * rows)], column] = 0
    return tensor


def _old_spelling(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    name = function.__name__

    @functools.wraps(function)
    def deprecated(*args: object, **kwargs: object) -> Tensor:
        message = f"`nn.init.{name[:-1]}` is now deprecated in favor of `nn.init.{name}`."
        warn_at_user(message, FutureWarning)
        return function(*args, **kwargs)

    return deprecated


constant = _old_spelling(constant_)
dirac = _old_spelling(dirac_)
eye = _old_spelling(eye_)
kaiming_normal = _old_spelling(kaiming_normal_)
kaiming_uniform = _old_spelling(kaiming_uniform_)
normal = _old_spelling(normal_)
orthogonal = _old_spelling(orthogonal_)
sparse = _old_spelling(sparse_)
uniform = _old_spelling(uniform_)
xavier_normal = _old_spelling(xavier_normal_)
xavier_uniform = _old_spelling(xavier_uniform_)


# Private in PyTorch, but libraries call them.
_no_grad_uniform_, _no_grad_normal_, _no_grad_trunc_normal_ = uniform_, normal_, trunc_normal_
