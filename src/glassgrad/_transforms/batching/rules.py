"""Batching rules: how an op runs on all the slices at once.

A rule is called as `rule(batch, op, *args)`, with the op's arguments for one slice. It returns the
results for all the slices, along a first dimension and on memory of their own. If it returns
`NotImplemented`, or the op has none, the op runs once for each slice.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from glassgrad._core.batched import Slices
from glassgrad._core.devices import CPU
from glassgrad._core.dtypes import common_dtype
from glassgrad._core.layout import wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._dispatch.namespaces import TENSOR_OPS as ops
from glassgrad._dispatch.promotion import ranked_dtype
from glassgrad._graph.op import UNCHANGED, Op
from glassgrad._table.shapes import INT64
from glassgrad._transforms.batching.effects import stream_position

Args: TypeAlias = tuple[Any, ...]
Rule: TypeAlias = Callable[..., Any]
R = TypeVar("R", bound=Rule)

RULES: dict[str, Rule] = {}


class Batch(Slices):
    """What a rule may ask of its level."""

    size: int
    randomness: str

    def lift(self, tensor: Tensor) -> Tensor:
        """All the slices of `tensor`, which may be one repeated."""
        whole = self.whole_of(tensor)
        lifted: Tensor = ops.expand(tensor, (self.size, *tensor._sizes)) if whole is None else whole
        return lifted

    def aligned(self, value: Any, ndim: int) -> Any:
        """`value`, ready to broadcast against all the slices of a tensor of `ndim` dimensions."""
        whole = self.whole_of(value)
        if whole is None:
            return value
        missing = ndim - value.ndim
        return ops.view(whole, (self.size, *(1,) * missing, *value._sizes)) if missing else whole

    def merged(self, tensor: Tensor) -> Tensor:
        """All the slices of `tensor`, joined along their own first dimension."""
        first, *rest = tensor._sizes
        return reshaped(self.lift(tensor), (self.size * first, *rest))

    def parted(self, result: Any) -> Any:
        """The inverse of `merged`, for one result or several."""
        if not isinstance(result, Tensor):
            return result and [self.parted(part) for part in result]
        first, *rest = result._sizes
        return ops.view(result, (self.size, first // self.size, *rest))

    def places(self, like: Tensor, ndim: int) -> Tensor:
        """Each slice's number, as an index of `ndim` further dimensions."""
        numbers = ops.progression(0, 1, self.size, INT64, like.device)
        return reshaped(numbers, (self.size, *(1,) * ndim))


def rule(*names: str) -> Callable[[R], R]:
    def register(function: R) -> R:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


@functools.cache
def rule_for(op: Op) -> Rule | None:
    """The rule that is written for `op`, or else one that follows from its declaration."""
    if op.name in RULES:
        return RULES[op.name]
    if stream_position(op) is not None:
        return None
    if op.elementwise:
        return elementwise
    if op.tensors == (0,) and not op.sequences and op.form and _dim_positions(op):
        return along_dims
    return None


def reshaped(tensor: Tensor, shape: Shape) -> Tensor:
    if tensor._sizes == shape:
        return tensor
    return ops.view(tensor, shape) if tensor.is_contiguous() else tensor.reshape(shape)


def in_rows(tensor: Tensor) -> Tensor:
    """A copy."""
    return ops.clone(tensor, tuple(range(tensor.ndim)))  # type: ignore[no-any-return]


def with_tensors(op: Op, args: Sequence[Any], change: Callable[[Tensor], Any]) -> list[Any]:
    """The arguments, with each tensor changed."""
    changed = list(args)
    for at in op.tensors:
        if isinstance(value := args[at], Tensor):
            changed[at] = change(value)
        elif at in op.sequences and value is not None:
            changed[at] = [None if part is None else change(part) for part in value]
    return changed


def each_slice(batch: Batch, op: Op, args: Args) -> Any:
    """The loop for one op."""
    at = stream_position(op) if batch.randomness == "same" else None
    start = None if at is None else ops.stream_state(args[at], CPU)

    def on_slice(index: int) -> Any:
        def select(tensor: Tensor) -> Any:
            return ops.select(batch.lift(tensor), 0, index) if batch.has(tensor) else tensor

        if at is not None:
            ops.restore_stream(start, args[at])
        return op.function(*with_tensors(op, args, select))

    results = [on_slice(index) for index in range(batch.size)]
    if len(op.form) < 2:
        return ops.stack(results, 0) if op.form else None
    return [None if parts[0] is None else ops.stack(parts, 0) for parts in zip(*results)]


def elementwise(batch: Batch, op: Op, *args: Any) -> Any:
    changed, ndim, mapped = list(args), 0, []
    for at in op.tensors:
        own = getattr(args[at], "ndim", 0)
        if own > ndim:
            ndim = own
        if (whole := batch.whole_of(args[at])) is not None:
            changed[at] = whole
            mapped.append((at, own))
    has_scalar = False
    for at, own in mapped:
        has_scalar |= not own
        if own < ndim:
            changed[at] = batch.aligned(args[at], ndim)
    if has_scalar and op.promote != UNCHANGED:
        # A tensor with no dimensions has less say in the dtype than all its slices would have.
        given = [at for at in op.operands if isinstance(args[at], Tensor)]
        if len({args[at].dtype for at in given}) > 1:
            dtype = common_dtype([ranked_dtype(args[at]) for at in given])
            for at in given:
                changed[at] = changed[at].to(dtype)
    return op.function(*changed)


@functools.cache
def _dim_positions(op: Op) -> tuple[int, ...]:
    return tuple(at for at, name in enumerate(op.parameters) if name in ("dim", "dims"))


@rule("softmax_backward", "gather_along", "scatter_tensor", "scatter_number", "scatter_sum")
@rule("scatter_combine")
def along_dims(batch: Batch, op: Op, *args: Any) -> Any:
    """An op that treats alike all the dimensions but its `dim` or `dims`."""
    ndim, changed = args[0].ndim, with_tensors(op, args, batch.lift)
    for at in _dim_positions(op):
        dims = args[at]
        if not ndim or dims is None or dims == ():
            return NotImplemented
        if isinstance(dims, int):
            changed[at] = wrap_dim(dims, ndim) + 1
        else:
            changed[at] = tuple([wrap_dim(dim, ndim) + 1 for dim in dims])
    return op.function(*changed)


@rule("argmax_along", "argmin_along")
def _place_of_extreme(batch: Batch, op: Op, x: Tensor, dim: int | None, keepdim: bool) -> Any:
    if dim is not None:
        return along_dims(batch, op, x, dim, keepdim)
    places = op.function(_flat(batch, x), 1, False)
    return reshaped(places, (batch.size, *(1,) * (x.ndim * keepdim)))


def _flat(batch: Batch, x: Tensor) -> Tensor:
    return reshaped(batch.lift(x), (batch.size, x._numel))


@rule("sum_all", "mean_all")
def _of_all(batch: Batch, op: Op, x: Tensor) -> Any:
    whole = batch.lift(x) if x.ndim else _flat(batch, x)
    reduce = ops.sum if op.name == "sum_all" else ops.mean
    return reduce(whole, tuple(range(1, whole.ndim)), False)


@rule("max_of_all", "min_of_all")
def _extreme_of_all(batch: Batch, op: Op, x: Tensor) -> Any:
    reduce = ops.amax_over if op.name == "max_of_all" else ops.amin_over
    return reduce(_flat(batch, x), (1,), False)


@rule("prod_of_all")
def _product_of_all(batch: Batch, op: Op, x: Tensor) -> Any:
    return ops.prod_along(_flat(batch, x), 1, False)


@rule("convert", "transfer", "conjugate", "split_float", "softmax_or_zeros", "pad_with_number")
@rule("check_all", "check_indices")
def on_any_shape(batch: Batch, op: Op, x: Tensor, *rest: Any) -> Any:
    """An op that takes further dimensions in front."""
    if op.name == "pad_with_number" and len(rest[0]) > 2 * x.ndim:
        return NotImplemented
    return op.function(batch.lift(x), *rest)


@rule("tril", "triu", "linalg_cholesky_ex", "linalg_lu_factor_ex", "linalg_qr", "linalg_inv_ex")
@rule("linalg_det", "linalg_slogdet", "linalg_matrix_exp", "linalg_eigh", "linalg_eig")
@rule("linalg_svd", "linalg_solve_triangular", "solve_by_cholesky", "invert_by_cholesky")
@rule("lu_triangles", "linalg_solve_ex", "pixel_shuffle", "pixel_unshuffle")
def _on_matrices(batch: Batch, op: Op, *args: Any) -> Any:
    ranks = [args[at].ndim for at in op.tensors]
    if op.name == "linalg_solve_ex":
        ranks[1] += args[3]  # The other side is a vector.
    if len(set(ranks)) > 1 or ranks[0] < 2 + op.name.startswith("pixel"):
        return NotImplemented
    results = op.function(*with_tensors(op, args, batch.lift))
    if len(op.form) == 1:
        return results
    # A result that was not asked for is one empty vector.
    return [ops.view(each, (batch.size, 0)) if each._sizes == (0,) else each for each in results]


@rule("check_info")
def _check_info(batch: Batch, op: Op, info: Tensor, *rest: Any) -> Any:
    return op.function(batch.lift(info), *rest)


@rule("insertion_points")
def _search(batch: Batch, op: Op, edges: Tensor, values: Tensor, right: bool) -> Any:
    if batch.has(edges) or edges.ndim != 1:
        return NotImplemented
    return op.function(edges, batch.lift(values), right)


@rule("clone")
def _clone(batch: Batch, op: Op, x: Tensor, order: Shape) -> Any:
    return ops.clone(batch.lift(x), (0, *[dim + 1 for dim in order]))


@rule("snapshot")
def _snapshot(batch: Batch, op: Op, x: Tensor) -> Any:
    """The caller hands the original's history to the copy, so all the slices need theirs too."""
    return batch.lift(x).clone()


@rule("reshaped_copy")
def _reshaped_copy(batch: Batch, op: Op, x: Tensor, shape: Shape) -> Any:
    return ops.reshaped_copy(batch.lift(x), (batch.size, *shape))


@rule("repeat_dims")
def _repeat(batch: Batch, op: Op, x: Tensor, repeats: Shape) -> Any:
    return op.function(batch.aligned(x, len(repeats)), (1, *repeats))


@rule("embed_diagonal")
def _embed_diagonal(batch: Batch, op: Op, x: Tensor, offset: int, *dims: int) -> Any:
    return op.function(batch.lift(x), offset, *[wrap_dim(dim, x.ndim + 1) + 1 for dim in dims])


@rule("diagonal_sum")
def _trace(batch: Batch, op: Op, x: Tensor) -> Any:
    if x.ndim != 2 or x.dtype._category < 2:
        return NotImplemented
    return ops.sum(ops.diagonal(batch.lift(x), 0, 1, 2), (1,), False)


@rule("cat", "stack")
def _join(batch: Batch, op: Op, tensors: Sequence[Tensor], dim: int) -> Any:
    if op.name == "cat" and any(tensor._sizes in ((), (0,)) for tensor in tensors):
        return NotImplemented
    ndim = tensors[0].ndim + (op.name == "stack")
    return op.function([batch.lift(tensor) for tensor in tensors], wrap_dim(dim, ndim) + 1)


@rule("select_slices")
def _select_slices(batch: Batch, op: Op, x: Tensor, index: Tensor, dim: int) -> Any:
    if not x.ndim or index.ndim != 1:
        return NotImplemented
    dim = wrap_dim(dim, x.ndim)
    if not batch.has(index):
        return op.function(batch.lift(x), index, dim + 1)
    shape = (batch.size, *x._sizes[:dim], index._numel, *x._sizes[dim + 1 :])
    lined_up = (batch.size, *(1,) * dim, index._numel, *(1,) * (x.ndim - dim - 1))
    spread = ops.expand(reshaped(batch.lift(index), lined_up), shape)
    return ops.gather_along(batch.lift(x), spread, dim + 1)


@rule("add_slices", "copy_slices", "fill_slices")
def _change_slices(batch: Batch, op: Op, x: Tensor, index: Tensor, source: Any, dim: int) -> Any:
    if batch.has(index) or not x.ndim or getattr(source, "ndim", x.ndim) != x.ndim:
        return NotImplemented
    source = batch.lift(source) if isinstance(source, Tensor) else source
    return op.function(batch.lift(x), index, source, wrap_dim(dim, x.ndim) + 1)


class Subscript:
    """Index tensors for all the slices of a tensor, and where they put the slices' dimension."""

    def __init__(self, batch: Batch, ndim: int, indices: Sequence[Tensor | None]) -> None:
        given = [index for index in indices if index is not None]
        masks = [index for index in given if index.dtype.kind == "b"]
        if batch.has(*masks) or (masks and batch.has(*given)):
            raise NotImplementedError("a mask picks another number of elements in each slice")
        depth = max([1 if index.dtype.kind == "b" else index.ndim for index in given])
        # The dimensions of what is picked, in one slice.
        self.ndim = ndim - len(given) - sum([mask.ndim - 1 for mask in masks]) + depth
        at = [position for position, index in enumerate(indices) if index is not None]
        are_neighbours = at[-1] - at[0] == len(at) - 1
        self.indices: list[Tensor | None]
        # The order in which the dimensions of what is picked come, with 0 for the slices'.
        order = list(range(self.ndim + 1))
        if batch.has(*given):
            lined_up = [None if each is None else batch.aligned(each, depth) for each in indices]
            self.indices = [batch.places(given[0], depth), *lined_up]
            first = 1 + at[0] * are_neighbours
            order[1 : first + depth] = order[first : first + depth] + order[1:first]
        else:
            self.indices = [None, *indices]
            if not are_neighbours:
                order.insert(depth, order.pop(0))
        self.order = None if order == sorted(order) else tuple(order)

    def picked(self, result: Tensor) -> Tensor:
        if self.order is None:
            return result
        back = tuple(sorted(range(self.ndim + 1), key=self.order.__getitem__))
        return ops.permute(result, back)  # type: ignore[no-any-return]

    def placed(self, batch: Batch, value: Any) -> Any:
        """`value`, ready to be written at the indices."""
        if not isinstance(value, Tensor):
            return value
        whole = batch.whole_of(value)
        shape = fitted(value._sizes, self.ndim)
        value = value.reshape((1, *shape)) if whole is None else whole.reshape((batch.size, *shape))
        return value if self.order is None else ops.permute(value, self.order)


def fitted(shape: Shape, ndim: int) -> Shape:
    """`shape` with ones added or dropped in front."""
    if math.prod(shape[: max(len(shape) - ndim, 0)]) != 1:
        raise RuntimeError("the value has more dimensions than its place")
    return ((1,) * ndim + shape)[len(shape) :]


@rule("indexed")
def _indexed(batch: Batch, op: Op, x: Tensor, indices: Sequence[Tensor | None]) -> Any:
    if not batch.has(x) and len(indices) == 1 and indices[0] is not None:
        if indices[0].dtype.kind != "b":
            return ops.indexed(x, [batch.lift(indices[0])])
    subscript = Subscript(batch, x.ndim, indices)
    return subscript.picked(ops.indexed(batch.lift(x), subscript.indices))


@rule("index_sum")
def _index_sum(batch: Batch, op: Op, x: Tensor, indices: Sequence[Any], values: Tensor) -> Any:
    subscript = Subscript(batch, x.ndim, indices)
    return ops.index_sum(batch.lift(x), subscript.indices, subscript.placed(batch, values))


@rule("dropout_noise")
def _dropout_noise(batch: Batch, op: Op, shape: Shape, strides: Shape, *rest: Any) -> Any:
    return op.function((batch.size, *shape), (math.prod(shape), *strides), *rest)


@rule("draw_poisson", "draw_gamma")
def _draw_like(batch: Batch, op: Op, x: Tensor, stream: Any) -> Any:
    return NotImplemented if batch.randomness == "same" else op.function(batch.lift(x), stream)
