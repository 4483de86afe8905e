"""Jacobians as host matrices, three ways: finite differences, backward and forward mode.

Each has a row for each direction of an input and a column for each direction of an output.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._dispatch.outside import way_out
from glassgrad._engine.entry import pull_back
from glassgrad.autograd import forward_ad
from glassgrad.autograd._attributes import is_inexact


class Directions:
    """The directions in which one tensor is probed: each element, or one random blend of all."""

    def __init__(self, tensor: Tensor, rng: np.random.Generator | None = None) -> None:
        self.tensor = tensor
        self._blend = None
        if rng is not None and tensor.numel():
            blend = rng.uniform(0.1, 1, tensor.numel())
            self._blend = blend / np.linalg.norm(blend)
        self.count = tensor.numel() if self._blend is None else 1
        # An error of `atol` in each element adds up to this many times `atol`.
        self.weight = 1.0 if self._blend is None else float(self._blend.sum())

    def vectors(self, unit: complex = 1) -> Iterator[Tensor]:
        for index in range(self.count):
            flat = np.eye(1, self.count, index)[0] if self._blend is None else self._blend
            yield like(self.tensor, flat * unit)

    def measure(self, value: Tensor | None) -> Array:
        """The components of `value` along each direction; None counts as zero."""
        if value is None:
            return np.zeros(self.count)
        flat = on_host(value).reshape(-1)
        return flat if self._blend is None else np.array([self._blend @ flat])

    def matrix(self, values: Sequence[Tensor | None]) -> Array:
        return np.array([self.measure(value) for value in values]).reshape(len(values), self.count)


def on_host(tensor: Tensor) -> Array:
    wide = gg.complex128 if tensor.is_complex() else gg.float64
    return tensor.detach().to(device="cpu", dtype=wide, copy=True).numpy()


def like(tensor: Tensor, values: Array) -> Tensor:
    return gg.tensor(values.reshape(tensor.shape), dtype=tensor.dtype, device=tensor.device)


def needs_grad(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def central_difference(
    evaluate: Callable[[], Any], tensor: Tensor, direction: Tensor, eps: float
) -> list[Tensor | None]:
    """The slope of each output as `tensor` moves. It moves in place, as `evaluate` may hold it."""
    # The values are put back exactly, so no graph needs to hear of these writes.
    array, step = (way_out(each, "gradcheck") for each in (tensor, direction))
    original = array.copy()
    sides = []
    try:
        for offset in (-eps, eps):
            array[...] = original + offset * step
            outputs = as_tuple(evaluate())
            sides.append([y.detach().clone() if is_inexact(y) else None for y in outputs])
    finally:
        array[...] = original
    return [_slope(before, after, direction, eps) for before, after in zip(*sides)]


def _slope(before: Any, after: Any, direction: Tensor, eps: float) -> Tensor | None:
    if before is None or after is None:
        return None
    for name in ("shape", "dtype"):
        if getattr(before, name) != getattr(after, name):
            moved = np.argwhere(on_host(direction)).tolist()
            where = f"on index {tuple(moved[0])} " if len(moved) == 1 else ""
            raise AssertionError(
                f"Expected `func` to return outputs with the same {name} when inputs are perturbed "
                f"{where}by {eps}, but got: {name}s {getattr(before, name)} and "
                f"{getattr(after, name)}."
            )
    slope: Tensor = (after - before) / (2 * eps)
    return slope


def by_backward(output: Directions, inputs: Sequence[Directions], unit: complex) -> list[Array]:
    """For each input, the Jacobian of the output's real part (`unit` 1) or imaginary part (1j)."""
    tensors = [directions.tensor for directions in inputs]
    grads = [pull_back([output.tensor], tensors, [seed], False) for seed in output.vectors(unit)]
    return [x.matrix([row[index] for row in grads]).T for index, x in enumerate(inputs)]


def tangents_of(
    func: Callable[..., Any], inputs: Sequence[Any], tangents: dict[int, Tensor]
) -> list[Tensor | None]:
    """Each output's tangent, given those of some inputs by position."""
    with forward_ad.dual_level():
        duals = [x.detach() if needs_grad(x) else x for x in inputs]
        for position, tangent in tangents.items():
            duals[position] = forward_ad.make_dual(duals[position], tangent)
        outputs = as_tuple(func(*duals))
        return [forward_ad.unpack_dual(y).tangent if is_inexact(y) else None for y in outputs]
