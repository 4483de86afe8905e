"""Reading and writing at indices. The public functions check the arguments first.

Where an index repeats in a write, the last value stays and only it gets gradient.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core.capacity import check_room
from glassgrad._core.devices import NUMPY, checked_index
from glassgrad._core.forms import Result, by_values, like_first
from glassgrad._core.types import Array, Backend, Index, Mask, Number, Shape
from glassgrad._kernels import scatter
from glassgrad._kernels.scatter import along
from glassgrad._table.axes import at, lying_along, resized
from glassgrad._table.declare import LINEAR, Kernel, Ops, op, sample
from glassgrad._table.shapes import BOOL, IN_ROWS, LIKE_INPUT

_GRID = np.array([[2, 0, 2], [1, 3, 0]])
_LIST = np.array([2, 0, 2])
_MASK = np.array([[True, False, True], [False, False, True]])


def _written(xp: Backend, self: Array, subscript: Any, values: Any) -> Array:
    result = xp.array(self)
    if xp is NUMPY or not isinstance(subscript, tuple):
        result[subscript] = values
    else:
        scatter.put_on_device(result, subscript, values)
    return result


def _added(xp: Backend, self: Array, subscript: Any, values: Array) -> Array:
    result = xp.array(self)
    scatter.add_at(result, subscript, values)
    return result


@op(
    "GatherBackward0",
    self=lambda ops, grad, self_shape, index, dim: ops.scattered(
        grad, self_shape, ops.along(index, dim)
    ),
    form=lambda index: index.shape,
    jvp=LINEAR,
    public=False,
    samples=[sample((3, 4), _GRID, dim=1)],
    kernel=Kernel("gathers", "gather"),
)
def gather_along(xp: Backend, self: Array, index: Index, dim: int) -> Array:
    """Read one element for each of `index`, which gives its place along `dim`."""
    return self[along(index, dim, xp.arange)]


@op(
    "IndexSelectBackward0",
    self=lambda ops, grad, self_shape, index, dim: ops.scattered(grad, self_shape, at(index, dim)),
    form=lambda self, index, dim: resized(self.shape, dim, len(index)),
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 4), _LIST, dim=1)],
    kernel=Kernel("gathers", "index_select"),
)
def select_slices(xp: Backend, self: Array, index: Index, dim: int) -> Array:
    """Read the slices along `dim` that `index` lists."""
    if xp is NUMPY and not (
        self.flags.aligned and self.flags.c_contiguous
    ):  # `take` would first copy all of it
        return self[at(index, dim)]
    return self.take(index, axis=dim)


def _take_grad(ops: Ops, grad: Array, self_shape: Shape, index: Index) -> Any:
    subscript: list[Index] = []
    for size in reversed(self_shape):
        subscript.insert(0, index % max(size, 1))
        index = index // max(size, 1)
    return ops.scattered(grad, self_shape, tuple(subscript))


@op(
    "TakeBackward0",
    self=_take_grad,
    form=lambda index: index.shape,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 2), _GRID - 1)],
    kernel=Kernel("gathers", "take"),
)
def take_flat(xp: Backend, self: Array, index: Index) -> Array:
    """Read elements by their place in row-major order."""
    if xp is NUMPY and not self.flags.c_contiguous:  # `take` would first copy all of it
        return self[np.unravel_index(np.where(index < 0, index + self.size, index), self.shape)]
    return self.take(index)


@op(
    "MaskedSelectBackward0",
    self=lambda ops, grad, self_shape, mask: ops.scatter_masked(
        ops.zeros(self_shape, grad), mask, grad
    ),
    form=by_values,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3), _MASK)],
    kernel=Kernel("gathers", "masked_select"),
)
def select_masked(xp: Backend, self: Array, mask: Mask) -> Array:
    """Read the elements where `mask`, of the same shape, is true."""
    return self[mask]


def _scattered_source_grad(ops: Ops, grad: Array, mask: Mask, source_shape: Shape) -> Array:
    if getattr(grad, "is_meta", False):
        return ops.zeros(source_shape, grad)
    return ops.select_masked(grad, mask)


@op(
    "MaskedScatterBackward0",
    self=lambda ops, grad, mask: ops.where(mask, 0, grad),
    source=_scattered_source_grad,
    form=IN_ROWS,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3), _MASK, (3,))],
)
def scatter_masked(xp: Backend, self: Array, mask: Mask, source: Array) -> Array:
    """Write a vector, in order, where `mask` is true."""
    return _written(xp, self, mask, source)


@op(None, form=Result(like_first, BOOL), public=False, samples=[sample(_GRID, dim=1, size=4)])
def last_writes(xp: Backend, self: Index, dim: int, size: int) -> Array:
    """Return whether each index, below `size`, does not occur again later along `dim`."""
    turns = xp.arange(self.shape[dim]).reshape(lying_along(dim, self.ndim))
    writers = xp.empty((*self.shape[:dim], size, *self.shape[dim + 1 :]), xp.int64)
    subscript = along(self, dim, xp.arange)
    writers = _written(xp, writers, subscript, turns)
    return writers[subscript] == turns


def _scatter_src_grad(ops: Ops, grad: Array, index: Index, dim: int) -> Array:
    stayed = ops.last_writes(index, dim, grad.shape[dim])
    return ops.where(stayed, ops.gather_along(grad, index, dim), 0)


@op(
    "ScatterBackward0",
    self=lambda ops, grad, index, dim: ops.scatter_number(grad, index, 0, dim),
    src=_scatter_src_grad,
    form=IN_ROWS,
    jvp=LINEAR,
    public=False,
    samples=[sample((3, 4), _GRID, (2, 3), dim=1)],
    kernel=Kernel("gathers", "scatter"),
)
def scatter_tensor(xp: Backend, self: Array, index: Index, src: Array, dim: int) -> Array:
    """Write `src` where `gather_along` would read."""
    return _written(xp, self, along(index, dim, xp.arange), src)


@op(
    "ScatterBackward1",
    self=lambda ops, grad, index, dim: ops.scatter_number(grad, index, 0, dim),
    form=IN_ROWS,
    public=False,
    samples=[sample((3, 4), _GRID, value=2.0, dim=1)],
    kernel=Kernel("gathers", "scatter"),
)
def scatter_number(xp: Backend, self: Array, index: Index, value: Number, dim: int) -> Array:
    """Write a number where `gather_along` would read."""
    return _written(xp, self, along(index, dim, xp.arange), value)


@op(
    "ScatterAddBackward0",
    self=lambda grad: grad,
    src=lambda ops, grad, index, dim: ops.gather_along(grad, index, dim),
    form=IN_ROWS,
    jvp=LINEAR,
    public=False,
    samples=[sample((3, 4), _GRID, (2, 3), dim=1)],
    kernel=Kernel("gathers", "scatter_add"),
)
def scatter_sum(xp: Backend, self: Array, index: Index, src: Array, dim: int) -> Array:
    """Add `src` where `gather_along` would read."""
    return _added(xp, self, along(index, dim, xp.arange), src)


@op(
    "IndexAddBackward0",
    self=lambda grad: grad,
    source=lambda ops, grad, index, dim: ops.select_slices(grad, index, dim),
    form=IN_ROWS,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 4), _LIST, (2, 3), dim=1)],
    kernel=Kernel("gathers", "index_add"),
)
def add_slices(xp: Backend, self: Array, index: Index, source: Array, dim: int) -> Array:
    """Add the slices of `source` to those that `index` lists."""
    return _added(xp, self, at(index, dim), source)


def _copied_slices_grad(ops: Ops, grad: Array, index: Index, dim: int) -> Array:
    stayed = ops.last_writes(index, 0, grad.shape[dim]).reshape(lying_along(dim, grad.ndim))
    return ops.where(stayed, ops.select_slices(grad, index, dim), 0)


@op(
    "IndexCopyBackward0",
    self=lambda ops, grad, index, dim: ops.fill_slices(grad, index, 0, dim),
    source=_copied_slices_grad,
    form=IN_ROWS,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 4), _LIST, (2, 3), dim=1)],
    kernel=Kernel("gathers", "index_copy"),
)
def copy_slices(xp: Backend, self: Array, index: Index, source: Array, dim: int) -> Array:
    """Write the slices of `source` over those that `index` lists."""
    return _written(xp, self, at(index, dim), source)


@op(
    "IndexFillBackward0",
    self=lambda ops, grad, index, dim: ops.fill_slices(grad, index, 0, dim),
    form=LIKE_INPUT,
    public=False,
    samples=[sample((2, 4), _LIST, value=2.0, dim=1)],
)
def fill_slices(xp: Backend, self: Array, index: Index, value: Number, dim: int) -> Array:
    """Write a number over the slices that `index` lists."""
    return _written(xp, self, at(index, dim), value)


@op(
    "RepeatInterleaveBackward0",
    self=lambda ops, grad, self_shape, dim, count: ops.sum(
        ops.reshape(grad, (*self_shape[: dim + 1], count, *self_shape[dim + 1 :])),
        (dim + 1,),
        False,
    ),
    form=lambda self, dim, count: resized(self.shape, dim, self.shape[dim] * count),
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3), dim=0, count=2), sample((2, 3), dim=1, count=3)],
    kernel=Kernel("searching", "repeat_interleave"),
)
def repeat_slices(xp: Backend, self: Array, dim: int, count: int) -> Array:
    """Repeat each slice along `dim`."""
    check_room((count, *self.shape), self.itemsize)
    return xp.repeat(self, count, dim)


def _scatter_prod_grads(ops: Ops, grad: Any, self: Any, index: Any, src: Any, dim: int) -> Any:
    def gathered(tensor: Any) -> Any:
        return tensor.gather(dim, index)

    # A factor's derivative is the product of the others. Zeros are set aside so that we can
    # divide. One other zero enters as itself, which keeps the second derivative right.
    zero, src_zero = self == 0, src == 0
    factor, src_factor = self.masked_fill(zero, 1), src.masked_fill(src_zero, 1)
    scaled = grad * factor.scatter_reduce(dim, index, src_factor, "prod")
    zeros = zero.long().scatter_add(dim, index, src_zero.long())
    own, src_own = self.masked_fill(~zero, 0), src.masked_fill(~src_zero, 0)
    zero_sum = own.scatter_add(dim, index, src_own)

    def other_zeros(number: Any, total: Any) -> Any:
        return ops.where(number == 0, 1, total.masked_fill(number > 1, 0))

    return (
        scaled / factor * other_zeros(zeros - zero.long(), zero_sum - own),
        gathered(scaled)
        / src_factor
        * other_zeros(gathered(zeros) - src_zero.long(), gathered(zero_sum) - src_own),
    )


def _scatter_reduce_grads(
    ops: Ops,
    grad: Any,
    self: Any,
    index: Any,
    src: Any,
    result: Any,
    dim: int,
    reduce: str,
    include_self: bool,
) -> tuple[Any, ...]:
    if reduce == "prod":
        start = self if include_self else self.scatter(dim, index, 1)
        to_self, to_src = _scatter_prod_grads(ops, grad, start, index, src, dim)
        return to_self if include_self else to_self.scatter(dim, index, 0), to_src
    wins = (self == result).to(grad.dtype)
    wins = wins if include_self else wins.scatter(dim, index, 0)
    src_wins = (src == result.gather(dim, index)).to(grad.dtype)
    share = grad / wins.scatter_add(dim, index, src_wins).clamp_min(1)
    return share * wins, share.gather(dim, index) * src_wins


@op(
    "ScatterReduceBackward0",
    joint=_scatter_reduce_grads,
    form=IN_ROWS,
    on_tensors=True,
    differentiable=("self", "src"),
    cpu_only=True,
    public=False,
    samples=[
        sample((3, 4), _GRID, (2, 3), dim=1, reduce=reduce, include_self=include_self)
        for reduce in ("prod", "amax", "amin")
        for include_self in (False, True)
    ],
)
def scatter_combine(
    xp: Backend, self: Array, index: Index, src: Array, dim: int, reduce: str, include_self: bool
) -> Array:
    """Combine `src` by "prod", "amax" or "amin" into where `gather_along` would read."""
    subscript = along(index, dim, xp.arange)
    result = xp.array(self)
    if not include_self:
        # Any member of a group can stand in for the identity of max and min.
        result[subscript] = 1 if reduce == "prod" else src
    {"prod": xp.multiply, "amax": xp.maximum, "amin": xp.minimum}[reduce].at(result, subscript, src)
    return result


@op(None, public=False, samples=[sample(_LIST, dim=0, size=3, lowest=0, error=IndexError)])
def check_indices(
    xp: Backend, self: Index, dim: int, size: int, lowest: int, error: type[Exception]
) -> None:
    """Raise `error` unless every index is at least `lowest` and below `size`."""
    if xp is not NUMPY:
        checked_index(self, size, lowest)
        return
    if scatter.WITHIN.on_arrays(self, lowest, size) is not None:
        return
    least, most = int(self.min()), int(self.max())
    if most >= size or least < lowest:
        wrong = most if most >= size else least
        problem = f"index {wrong} is out of bounds for dimension {dim} with size {size}"
        raise error(f"index out of range in self: {problem}" if error is IndexError else problem)
