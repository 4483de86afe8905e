"""`einsum`, `tensordot` and chains of products, all reduced to matrix multiplication."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import string
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from glassgrad._core.layout import wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._dispatch.exports import public
from glassgrad._functions.shapes.views import reshape
from glassgrad._table.generated import products, views

# A subscript: a letter, or the position of a dimension of the ellipsis, counted from its end.
Label = str | int
Labels = tuple[Label, ...]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


class _Operand(NamedTuple):
    tensor: Tensor
    labels: Labels


def _split_term(term: str, owner: str) -> tuple[str, str, str]:
    """Return the letters before the ellipsis, the ellipsis or "", and the letters after it."""
    before, ellipsis, after = term.partition("...")
    for character in before + after:
        if character == ".":
            raise RuntimeError(f"einsum(): found '.' for {owner} that is not part of one ellipsis")
        if character not in _LETTERS:
            raise RuntimeError(
                f"einsum(): invalid subscript given for {owner}: {character!r}, "
                "subscripts must be in [a-zA-Z]"
            )
    return before, ellipsis, after


def _operand_labels(term: str, ndim: int, position: int) -> Labels:
    before, ellipsis, after = _split_term(term, f"operand {position}")
    letters = len(before + after)
    if letters > ndim or (letters < ndim and not ellipsis):
        raise RuntimeError(
            f"einsum(): the number of subscripts in the equation ({letters}) "
            f"{'is more than' if ellipsis else 'does not match'} the number of dimensions "
            f"({ndim}) for operand {position}{'' if ellipsis else ' and no ellipsis was given'}"
        )
    return (*before, *range(letters - ndim, 0), *after)


@functools.lru_cache(maxsize=512)
def _parse(equation: str, ndims: tuple[int, ...]) -> tuple[tuple[Labels, ...], Labels]:
    """Return the labels of each operand's dimensions, and of the result's."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(ndims):
        raise RuntimeError(
            f"einsum(): {'fewer' if len(ndims) < len(terms) else 'more'} operands were provided "
            f"than specified in the equation: {len(ndims)} for {equation!r}"
        )
    inputs = tuple(map(_operand_labels, terms, ndims, itertools.count()))
    used = [label for labels in inputs for label in labels]
    broadcast = sorted({label for label in used if isinstance(label, int)})
    if not arrow:
        return inputs, (*broadcast, *(letter for letter in _LETTERS if used.count(letter) == 1))
    before, ellipsis, after = _split_term(right, "the output")
    for letter in before + after:
        if letter not in used:
            raise RuntimeError(
                f"einsum(): output subscript {letter} does not appear in the equation for any "
                "input operand"
            )
        if right.count(letter) > 1:
            raise RuntimeError(
                f"einsum(): output subscript {letter} appears more than once in the output"
            )
    return inputs, (*before, *(broadcast if ellipsis else ()), *after)


def _spell(sublist: Iterable[Any]) -> str:
    def letter(subscript: Any) -> str:
        if subscript is Ellipsis:
            return "..."
        if not 0 <= operator.index(subscript) < len(_LETTERS):
            raise ValueError(
                f"einsum(): subscript in subscript list is not within the valid range [0, 52): "
                f"{subscript}"
            )
        return _LETTERS[subscript]

    return "".join(map(letter, sublist))


def _equation_and_tensors(args: tuple[Any, ...]) -> tuple[str, Sequence[Tensor]]:
    if len(args) < 2:
        raise ValueError(
            "einsum(): must specify the equation string and at least one operand, or at least "
            "one operand and its subscripts list"
        )
    if isinstance(args[0], str):
        equation = args[0]
        tensors = args[1] if len(args) == 2 and isinstance(args[1], (list, tuple)) else args[1:]
    else:
        equation, tensors = ",".join(map(_spell, args[1::2])), args[0 : len(args) - 1 : 2]
        if len(args) % 2:
            equation += "->" + _spell(args[-1])
    for position, tensor in enumerate(tensors):
        if not isinstance(tensor, Tensor):
            raise TypeError(
                f"einsum(): expected Tensor as operand {position}, but got {type(tensor).__name__}"
            )
    return equation, tensors


def _take_diagonals(tensor: Tensor, labels: Labels, position: int) -> _Operand:
    for first, label in enumerate(labels):
        if label in labels[first + 1 :]:
            second = labels.index(label, first + 1)
            if tensor.shape[first] != tensor.shape[second]:
                raise RuntimeError(
                    f"einsum(): subscript {label} is repeated for operand {position} but the "
                    f"sizes don't match, {tensor.shape[second]} != {tensor.shape[first]}"
                )
            rest = [other for i, other in enumerate(labels) if i not in (first, second)]
            return _take_diagonals(tensor.diagonal(0, first, second), (*rest, label), position)
    return _Operand(tensor, labels)


def _label_sizes(operands: Sequence[_Operand]) -> dict[Label, int]:
    sizes: dict[Label, int] = {}
    for position, (tensor, labels) in enumerate(operands):
        for label, size in zip(labels, tensor.shape):
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                what = f"subscript {label}" if isinstance(label, str) else "the ellipsis"
                raise RuntimeError(
                    f"einsum(): {what} has size {size} for operand {position} which does not "
                    f"broadcast with previously seen size {sizes[label]}"
                )
    return sizes


def _drop_broadcast(operand: _Operand, sizes: dict[Label, int]) -> _Operand:
    """Remove the dimensions of size 1 that other operands have at full size."""
    tensor, labels = operand
    kept = tuple(label for label, size in zip(labels, tensor.shape) if size == sizes[label])
    if len(kept) == len(labels):
        return operand
    return _Operand(tensor.reshape([sizes[label] for label in kept]), kept)


def _sum_unneeded(operand: _Operand, needed: set[Label]) -> _Operand:
    tensor, labels = operand
    dims = tuple(dim for dim, label in enumerate(labels) if label not in needed)
    if not dims:
        return operand
    return _Operand(tensor.sum(dims), tuple(label for label in labels if label in needed))


def _permutation(labels: Labels, order: Sequence[Label]) -> Shape | None:
    """None if the labels are in that order already."""
    dims = [labels.index(label) for label in order]
    return None if dims == sorted(dims) else tuple(dims)


class _Product(NamedTuple):
    """How to multiply two operands. Each is permuted and then reshaped, unless that is None."""

    orders: tuple[Shape | None, Shape | None]
    shapes: tuple[Shape | None, Shape | None]
    multiply: Callable[[Tensor, Tensor], Tensor]
    shape: Shape | None
    labels: Labels

    def of(self, left: Tensor, right: Tensor) -> Tensor:
        (left_order, right_order), (left_shape, right_shape), multiply, shape, _ = self
        if left_order is not None:
            left = views.permute(left, left_order)
        if right_order is not None:
            right = views.permute(right, right_order)
        if left_shape is not None:
            left = reshape(left, left_shape)
        if right_shape is not None:
            right = reshape(right, right_shape)
        return multiply(left, right) if shape is None else reshape(multiply(left, right), shape)


def _plan(a: Labels, b: Labels, needed: Collection[Label], sizes: dict[Label, int]) -> _Product:
    """The product that sums over the labels that are not needed, which both operands have."""
    batch = [label for label in a if label in b and label in needed]
    summed = [label for label in a if label not in needed]
    rows = [label for label in a if label not in b]
    columns = [label for label in b if label not in a]
    labels, left, right = (*batch, *rows, *columns), batch + rows + summed, batch + summed + columns
    orders = _permutation(a, left), _permutation(b, right)

    def shape_of(group: Sequence[Label]) -> Shape:
        return tuple([sizes[label] for label in group])

    height, depth, width = (math.prod(shape_of(group)) for group in (rows, summed, columns))
    if depth == 1:
        first, second = (tuple(sizes[x] if x in own else 1 for x in labels) for own in (a, b))
        return _Product(orders, (first, second), operator.mul, None, labels)
    first, second = (*shape_of(batch), height, depth), (*shape_of(batch), depth, width)
    shapes = (
        None if first == shape_of(left) else first,
        None if second == shape_of(right) else second,
    )
    multiply = products.matmul if batch else products.mm
    return _Product(orders, shapes, multiply, shape_of(labels), labels)


def _contract(a: _Operand, b: _Operand, needed: set[Label], sizes: dict[Label, int]) -> _Operand:
    """Multiply two operands, summing over every label that nothing else needs."""
    a = _sum_unneeded(a, needed.union(b.labels))
    b = _sum_unneeded(b, needed.union(a.labels))
    product = _plan(a.labels, b.labels, needed, sizes)
    return _Operand(product.of(a.tensor, b.tensor), product.labels)


@functools.lru_cache(maxsize=1024)
def _one_product(equation: str, left: Shape, right: Shape) -> tuple[_Product, Shape | None] | None:
    """The product and the last permutation, for an equation that needs no other step."""
    (a, b), output = _parse(equation, (len(left), len(right)))
    sizes = dict(zip(a + b, left + right))
    if len(set(a)) < len(a) or len(set(b)) < len(b) or not set(a) ^ set(b) <= set(output):
        return None
    if tuple([sizes[label] for label in a]) != left:
        return None
    product = _plan(a, b, output, sizes)
    return product, _permutation(product.labels, output)


@functools.lru_cache(maxsize=512)
def _cheapest_order(
    inputs: tuple[Labels, ...], output: Labels, sizes: tuple[tuple[Label, int], ...]
) -> list[tuple[int, ...]]:
    """The positions of the operands to multiply at each step, whose product then goes last."""
    terms = ["".join(x for x in labels if isinstance(x, str)) for labels in (*inputs, output)]
    dummies = [np.broadcast_to(0, [dict(sizes)[x] for x in term]) for term in terms[:-1]]
    equation = f"{','.join(terms[:-1])}->{terms[-1]}"
    return np.einsum_path(equation, *dummies, optimize=("greedy", sys.maxsize))[0][1:]


@public()
def einsum(*args: Any) -> Tensor:
    """Sum products of elements, as `einsum(equation, *operands)` directs.

    The form `einsum(a, [0, 1], b, [1, 2], [0, 2])` numbers the subscripts instead. Operands are
    multiplied two at a time, in an order that keeps the intermediate results small.

    >>> einsum("ij,j->i", tensor([[1.0, 2.0], [3.0, 4.0]]), tensor([1.0, 1.0]))
    tensor([3., 7.])
    """
    if len(args) == 3 and type(args[0]) is str:
        equation, a, b = args
        if isinstance(a, Tensor) and isinstance(b, Tensor):
            if (plan := _one_product(equation, a._sizes, b._sizes)) is not None:
                result = plan[0].of(a, b)
                return result if plan[1] is None else views.permute(result, plan[1])
    equation, tensors = _equation_and_tensors(args)
    inputs, output = _parse(equation, tuple(tensor.ndim for tensor in tensors))
    operands = list(map(_take_diagonals, tensors, inputs, itertools.count()))
    sizes = _label_sizes(operands)
    operands = [_drop_broadcast(operand, sizes) for operand in operands]
    steps = [tuple(range(len(operands)))]
    if len(operands) > 2:
        steps = _cheapest_order(tuple(x.labels for x in operands), output, tuple(sizes.items()))
    for positions in steps:
        product, *factors = [operands[position] for position in sorted(positions)]
        operands = [x for position, x in enumerate(operands) if position not in positions]
        while factors:
            factor = factors.pop(0)
            needed = set(output).union(*(x.labels for x in operands + factors))
            product = _contract(product, factor, needed, sizes)
        operands.append(product)
    result, labels = _sum_unneeded(operands[0], set(output))
    if (order := _permutation(labels, output)) is not None:
        return views.permute(result, order)
    return result.permute(tuple(range(result.ndim))) if result is tensors[0] else result


def _contracted_dims(a: Tensor, b: Tensor, dims: Any) -> tuple[list[int], list[int]]:
    if isinstance(dims, Tensor):
        dims = int(dims) if dims.numel() == 1 else dims.tolist()
    if not isinstance(dims, (list, tuple)):
        if dims < 0:
            raise RuntimeError(f"tensordot expects dims >= 0, but got dims={dims}")
        if dims > min(a.ndim, b.ndim):
            raise RuntimeError(f"tensordot expects dims < ndim_a or ndim_b, but got dims={dims}")
        dims = range(-dims, 0), range(dims)
    if len(dims) != 2:
        raise RuntimeError(f"tensordot expects dims to be an int or two lists, but got {dims}")
    of_a, of_b = (
        [wrap_dim(dim, x.ndim) for dim in ((side,) if isinstance(side, int) else side)]
        for x, side in zip((a, b), dims)
    )
    if len(of_a) != len(of_b):
        raise RuntimeError(f"both dimension lists should have same length, but got {dims}")
    if len(set(of_a)) < len(of_a) or len(set(of_b)) < len(of_b):
        raise RuntimeError(f"a dim appears multiple times in the list of dims: {dims}")
    return of_a, of_b


@public(out=True)
def tensordot(a: Tensor, b: Tensor, dims: int | Sequence[Sequence[int]] | Tensor = 2) -> Tensor:
    """Contract the last `dims` dimensions of `a` with the first of `b`, or two lists of them."""
    of_a, of_b = _contracted_dims(a, b, dims)
    if a.dtype != b.dtype:
        raise RuntimeError(f"both inputs should have same dtype, but got {a.dtype} and {b.dtype}")
    labels_b = list(range(a.ndim, a.ndim + b.ndim))
    for i, j in zip(of_a, of_b):
        if a.shape[i] != b.shape[j] and 1 not in (a.shape[i], b.shape[j]):
            raise RuntimeError(
                f"contracted dimensions need to match, but first has size {a.shape[i]} in dim {i} "
                f"and second has size {b.shape[j]} in dim {j}"
            )
        labels_b[j] = i
    operands = [_Operand(a, tuple(range(a.ndim))), _Operand(b, tuple(labels_b))]
    sizes = _label_sizes(operands)
    left, right = (_drop_broadcast(operand, sizes) for operand in operands)
    return _contract(left, right, set(sizes).difference(of_a), sizes).tensor


def _cheapest_splits(sizes: Sequence[int]) -> dict[tuple[int, int], int]:
    """For each run of matrices, say where to split it for the fewest multiplications.

    Matrix i is sizes[i] by sizes[i + 1], and the run (start, stop) leaves out `stop`.
    """
    count = len(sizes) - 1
    costs, splits = {(i, i + 1): 0 for i in range(count)}, {}
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            stop = start + length
            costs[start, stop], splits[start, stop] = min(
                (costs[start, at] + costs[at, stop] + sizes[start] * sizes[at] * sizes[stop], at)
                for at in range(start + 1, stop)
            )
    return splits


def multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """Multiply matrices in the cheapest order. The first and the last may be vectors."""
    if len(tensors) < 2:
        raise RuntimeError(f"multi_dot(): expected at least 2 tensors but got {len(tensors)}")
    first, last = tensors[0], tensors[-1]
    matrices = [
        first.unsqueeze(0) if first.ndim == 1 else first,
        *tensors[1:-1],
        last.unsqueeze(1) if last.ndim == 1 else last,
    ]
    for i, matrix in enumerate(matrices):
        if matrix.ndim != 2:
            allowed = "1D or 2D" if i in (0, len(matrices) - 1) else "2D"
            raise RuntimeError(f"multi_dot(): tensor {i} must be {allowed} but got {matrix.ndim}D")
        if i and matrices[i - 1].shape[1] != matrix.shape[0]:
            raise RuntimeError(
                f"multi_dot(): tensors {i - 1} and {i} with shapes {list(tensors[i - 1].shape)} "
                f"and {list(tensors[i].shape)} cannot be multiplied"
            )
    splits = _cheapest_splits([*(m.shape[0] for m in matrices), matrices[-1].shape[1]])
    return _multiply_run(matrices, splits, 0, len(matrices)).reshape(
        (*first.shape[:-1], *last.shape[1:])
    )


def _multiply_run(
    matrices: Sequence[Tensor], splits: dict[tuple[int, int], int], start: int, stop: int
) -> Tensor:
    if stop - start == 1:
        return matrices[start]
    at = splits[start, stop]
    return _multiply_run(matrices, splits, start, at).mm(_multiply_run(matrices, splits, at, stop))


@public(out=True)
def chain_matmul(*matrices: Tensor) -> Tensor:
    """Multiply one or more matrices in the cheapest order."""
    if not matrices or any(matrix.ndim != 2 for matrix in matrices):
        raise RuntimeError("chain_matmul(): Expected one or more matrices")
    return matrices[0].clone() if len(matrices) == 1 else multi_dot(matrices)
