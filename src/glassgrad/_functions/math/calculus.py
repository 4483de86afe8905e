"""Differences, numerical derivatives, integrals and covariances of samples."""

from collections.abc import Sequence
from typing import Any

from glassgrad._core import dtypes
from glassgrad._core.errors import warn_at_user
from glassgrad._core.layout import wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Dims
from glassgrad._dispatch.exports import public
from glassgrad._functions.guards import distinct_dims, inexact, is_inexact
from glassgrad._functions.shapes.combining import atleast_2d
from glassgrad._table.axes import at, resized
from glassgrad._table.generated.joins import cat


def _neighbours(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """All but the last along `dim`, and all but the first."""
    return input[at(slice(-1), dim)], input[at(slice(1, None), dim)]


def _lying(vector: Tensor, dim: int, ndim: int) -> Tensor:
    return vector.reshape(resized((1,) * ndim, dim, len(vector)))


@public(method=True, out=True)
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """Return the `n`th differences of neighbours along `dim`."""
    if input.ndim == 0:
        raise RuntimeError("diff expects input to be at least one-dimensional")
    if n < 0:
        raise RuntimeError(f"order must be non-negative but got {n}")
    dim = wrap_dim(dim, input.ndim)
    if n == 0:
        return input.clone()
    if prepend is not None or append is not None:
        input = cat([part for part in (prepend, input, append) if part is not None], dim)
    if n > input.shape[dim] or 0 in input.shape:  # Nothing will be left, so one step does.
        input, n = input[at(slice(max(input.shape[dim] - n, 0) + 1), dim)], 1
    for _ in range(n):
        earlier, later = _neighbours(input, dim)
        input = later ^ earlier if input.dtype is dtypes.bool_ else later - earlier
    return input


def _derivative(values: Tensor, spacing: Tensor | float, dim: int, edge_order: int) -> Tensor:
    size = values.shape[dim]
    if size <= edge_order:
        raise RuntimeError(
            "torch.gradient expected each dimension size to be at least edge_order+1, "
            f"but got {size}"
        )
    if not isinstance(spacing, Tensor) or spacing.ndim == 0:
        steps = values.new_ones(size - 1) * spacing
    elif spacing.shape == (size,):
        steps = diff(spacing)
    else:
        raise RuntimeError(
            f"torch.gradient expected {size} coordinates for dimension {dim}, but got "
            f"{list(spacing.shape)}"
        )
    # The parabola through three points has these slopes midway between them, and this curvature.
    steps = _lying(steps, dim, values.ndim)
    slopes = diff(values, dim=dim) / steps
    before, after = _neighbours(steps, dim)
    bends = diff(slopes, dim=dim) / (before + after)
    head, tail = at(slice(1), dim), at(slice(-1, None), dim)
    first, last = slopes[head], slopes[tail]
    if edge_order == 2:
        first, last = first - (bends[head] * steps[head]), last + (bends[tail] * steps[tail])
    return cat([first, _neighbours(slopes, dim)[0] + bends * before, last], dim)


@public
def gradient(
    input: Tensor,
    *,
    spacing: float | Sequence[Any] | None = 1,
    dim: Dims = None,
    edge_order: int = 1,
) -> tuple[Tensor, ...]:
    """Estimate the derivative of samples along each of `dim`, by central differences.

    `spacing` is a step, or for each dimension a step or a tensor of coordinates.
    """
    if edge_order not in (1, 2):
        raise RuntimeError(
            f"torch.gradient only supports edge_order=1 and edge_order=2, but got {edge_order}."
        )
    dims = tuple(range(input.ndim)) if dim is None else distinct_dims(dim, input.ndim)
    spacings = (
        spacing
        if isinstance(spacing, Sequence)
        else [1 if spacing is None else spacing] * len(dims)
    )
    if len(spacings) != len(dims):
        raise RuntimeError(
            "torch.gradient expected spacing to be unspecified, a scalar, or as long as dim, "
            f"but got {len(spacings)} spacings for {len(dims)} dimensions"
        )
    return tuple(_derivative(inexact(input), *pair, edge_order) for pair in zip(spacings, dims))


def _trapezoids(y: Tensor, x: Tensor | None, dx: float | None, dim: int) -> Tensor:
    if x is not None and dx is not None:
        raise TypeError("trapezoid() takes 'x' or 'dx', but not both")
    size, dim = y.size(dim), wrap_dim(dim, y.ndim)
    left, right = _neighbours(inexact(y), dim)
    if x is None:
        return (left + right) * (0.5 if dx is None else dx / 2)
    if x.ndim == 1:
        if len(x) != size:
            raise RuntimeError(
                "trapezoid: There must be one `x` value for each sample point, but got "
                f"{len(x)} and {size}"
            )
        x = _lying(x, dim, y.ndim)
    return (left + right) * diff(x[(None,) * (y.ndim - x.ndim)], dim=dim) / 2


@public(aliases=("trapz",))
def trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1
) -> Tensor:
    """Integrate samples along `dim` by the trapezoid rule, at points `x` or steps of `dx`."""
    return _trapezoids(y, x, dx, dim).sum(dim)


@public
def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1
) -> Tensor:
    """Return `trapezoid` up to each sample after the first."""
    return _trapezoids(y, x, dx, dim).cumsum(dim)


def _checked_weights(name: str, weights: Tensor | None, observations: Tensor) -> Tensor:
    size = observations.shape[1]
    if weights is None:
        return observations.new_ones(size, dtype=dtypes.int64)
    if is_inexact(weights.dtype) != (name == "aweights"):
        kind = "floating point" if name == "aweights" else "integral"
        raise RuntimeError(f"cov(): expected {name} to have {kind} dtype but got {weights.dtype}")
    if weights.ndim > 1 or weights.numel() != size:
        raise RuntimeError(
            f"cov(): expected {name} to be a vector for {size} observations but got "
            f"{list(weights.shape)}"
        )
    if (weights < 0).any():
        raise RuntimeError(f"cov(): {name} cannot be negative")
    return weights.reshape(size)


@public(method=True)
def cov(
    input: Tensor,
    *,
    correction: int = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
) -> Tensor:
    """Return the covariances of the rows. The weights are columns' counts and importance."""
    if input.ndim > 2:
        raise RuntimeError(
            "cov(): expected input to have two or fewer dimensions but got an input with "
            f"{input.ndim} dimensions"
        )
    observations = atleast_2d(inexact(input))
    importance = _checked_weights("aweights", aweights, observations)
    weights = _checked_weights("fweights", fweights, observations) * importance
    total = weights.sum()
    if len(weights) and total == 0:
        raise RuntimeError("cov(): weights sum to zero, can't be normalized")
    lost = correction if aweights is None else correction * (weights * importance).sum() / total
    freedom = total - lost
    if not freedom > 0:
        warn_at_user("cov(): degrees of freedom is <= 0", UserWarning)
        freedom = freedom.new_zeros(())
    mean = (observations * weights).sum(1, True) / total
    centered: Tensor = observations - mean.to(observations.dtype)
    return (centered @ (centered * weights).to(centered.dtype).mT.conj() / freedom).squeeze()


@public(method=True)
def corrcoef(input: Tensor) -> Tensor:
    """Return the correlation coefficients of the rows."""
    covariance = cov(input)
    if covariance.ndim == 0:
        return covariance / covariance
    deviations = covariance.diagonal().real.sqrt()
    result = covariance / deviations.unsqueeze(1) / deviations
    return result if result.is_complex() else result.clamp(-1, 1)
