"""Optimizers' steps, each over a list of parameters. `kind` is the journal's kind of write."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.devices import NUMPY, moved
from glassgrad._core.types import Array, Backend
from glassgrad._kernels import optimizers
from glassgrad._kernels.gpu.maps import DeviceMap
from glassgrad._kernels.kernel import Map
from glassgrad._table.declare import op, sample
from glassgrad._table.shapes import IN_ROWS


def _scaled(grad: Array, factor: Array) -> Array:
    return grad * factor.astype(grad.dtype)


_SCALE, _SCALE_ON_DEVICE = Map("scale_", _scaled, written=1), DeviceMap(_scaled, written=1)
_SHARED = {"lr": 0.1, "weight_decay": 0.1, "maximize": False}
_SGD = _SHARED | {"momentum": 0.9, "dampening": 0.0, "nesterov": False}
_ADAM = _SHARED | {"beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "decoupled": True}


def _as_real(arrays: Sequence[Array]) -> list[Array]:
    """The two parts of a complex number are trained as separate real numbers."""
    return [a if a.dtype.kind != "c" else a[..., None].view(a.real.dtype) for a in arrays]


@op(
    None,
    domain=(1, 2),
    samples=[sample([(3,)], [(3,)], [(3,)], [(3,)], [], [()], _ADAM, None)],
    writes=("params", "means", "squares", "peaks", "steps"),
    public=False,
)
def adam_step(
    xp: Backend,
    params: Sequence[Array],
    grads: Sequence[Array],
    means: Sequence[Array],
    squares: Sequence[Array],
    peaks: Sequence[Array],
    steps: Sequence[Array],
    settings: dict[str, Any],
    kind: int | None,
) -> None:
    """One step of Adam, which adds one to each of `steps`. With `peaks`, it is AMSGrad."""
    counts = [step.item() + 1.0 for step in steps]
    for step, count in zip(steps, counts):
        step[...] = count
    lists = [_as_real(arrays) for arrays in (params, grads, means, squares, peaks)]
    optimizers.adam_step(lists[0], lists[1], lists[2], lists[3], lists[4], counts, **settings)


@op(
    None,
    samples=[sample([(2, 3)], [(2, 3)], [(2, 3)], [False], _SGD, None)],
    writes=("params", "velocities"),
    public=False,
)
def sgd_step(
    xp: Backend,
    params: Sequence[Array],
    grads: Sequence[Array],
    velocities: Sequence[Array],
    first_step: Sequence[bool],
    settings: dict[str, Any],
    kind: int | None,
) -> None:
    """One step of SGD. Where `first_step` is true, the velocity is replaced unread."""
    arrays = _as_real(params), _as_real(grads), _as_real(velocities)
    optimizers.sgd_step(*arrays, first_step, **settings)


@op(None, domain=(1, 2), samples=[sample([(2, 3), (2,)], (), 0.5)], writes=("grads",), public=False)
def clip_by_norm(xp: Backend, grads: Sequence[Array], norm: Array, max_norm: float) -> None:
    """Scale `grads` by `max_norm / norm`, if that is below one. A NaN norm spreads to them."""
    factor = xp.minimum(max_norm / (xp.asarray(moved(norm, xp)) + 1e-6), 1)
    factor = xp.asarray(factor)
    if xp is NUMPY and factor == 1:  # On a GPU, asking would wait.
        return
    for grad in grads:
        if (_SCALE.on_arrays if xp is NUMPY else _SCALE_ON_DEVICE)(grad, factor) is None:
            grad[...] = grad * factor


@op(
    None,
    form=IN_ROWS,
    public=False,
    samples=[sample((3,), [(3,)], [(3,)], [()], ())],
)
def inverse_hessian_product(
    xp: Backend,
    self: Array,
    moves: Sequence[Array],
    changes: Sequence[Array],
    scales: Sequence[Array],
    diagonal: Array,
) -> Array:
    """The two-loop recursion of L-BFGS, over its past moves and the gradient's changes in them."""
    history = list(zip(moves, changes, map(float, scales)))
    result, weights = self.copy(), []
    for move, change, scale in reversed(history):
        weights.append(scale * float(move.dot(result)))
        result -= weights[-1] * change
    result *= float(diagonal)
    for move, change, scale in history:
        result += (weights.pop() - scale * float(change.dot(result))) * move
    return result
