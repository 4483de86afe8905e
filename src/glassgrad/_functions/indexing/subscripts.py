"""Subscripts, and the other writes of a value into a tensor."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.batched import batch_of, is_readable
from glassgrad._core.devices import CPU
from glassgrad._core.errors import check_expands
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Number, Shape
from glassgrad._dispatch.exports import method, public
from glassgrad._dispatch.unwatched import counted, is_unwatched, stored
from glassgrad._functions.creation.filled import zeros
from glassgrad._functions.creation.from_data import tensor
from glassgrad._graph.lost_writes import as_indexed_copy
from glassgrad._graph.memory import repeated_dims
from glassgrad._graph.regions import Steps
from glassgrad._graph.saved import NUMBER_TYPES
from glassgrad._graph.writes import (
    FillBackward2,
    FillBackward3,
    IndexPutBackward0,
    ZeroBackward0,
    full_index,
)
from glassgrad._kernels.copies import ASSIGN
from glassgrad._kernels.kernel import Kernel
from glassgrad._kernels.scatter import ADD_AT, ALL, PUT
from glassgrad._table import views as table
from glassgrad._table.generated import views
from glassgrad._table.generated.indexing import indexed
from glassgrad._table.generated.writes import assign

Indices = list[Tensor | None]
_PARSE = Kernel("keys", "parse")


def _plain_slice(part: slice) -> slice:
    start, stop, step = (
        None if n is None else operator.index(n) for n in (part.start, part.stop, part.step)
    )
    if step is not None and step <= 0:
        raise ValueError("step must be greater than zero")
    return ALL if start is stop is step is None else slice(start, stop, step)


def _within(part: slice, size: int) -> slice:
    """`part`, with a step so large that the stride would wrap around cut down to `size`."""
    return slice(part.start, part.stop, max(size, 1)) if part.step > max(size, 1 << 24) else part


def _index_part(part: Any) -> Any:
    """One entry of a subscript as an int, a slice, None, `...`, a bool or an index tensor."""
    if type(part) is int or part is None or part is ...:
        return part
    if type(part) is slice:
        return _plain_slice(part)
    if type(part) is Tensor and part.dtype is dtypes.int64:
        return part if part._sizes or not is_readable(part) else part.item()
    if type(part) is list and part and set(map(type, part)) == {int}:
        return tensor(part, device=CPU)
    if isinstance(part, (bool, np.bool_)):
        return bool(part)
    if isinstance(part, (list, tuple, range, np.ndarray)):
        part = tensor(part, device=CPU)
        part = part if part._numel or part.dtype.kind == "b" else part.long()
    if isinstance(part, Tensor):
        if part.dtype.kind not in "biu":
            raise IndexError("tensors used as indices must be long, int, byte or bool tensors")
        if part.dtype is dtypes.uint8:
            part = part.bool()
        elif part.dtype is dtypes.uint64 and not part.is_meta and (part.long() < 0).any():
            raise IndexError("an index of 2**63 or more is out of bounds")
        is_unknown = part.is_meta or (part.dtype.kind != "b" and batch_of(part) is not None)
        return part if part.ndim or is_unknown else part.item()
    try:
        return operator.index(part)
    except TypeError:
        raise IndexError(
            "only integers, slices (`:`), ellipsis (`...`), None and long or byte Variables are "
            f"valid indices (got {type(part).__name__})"
        ) from None


def _is_subscript(key: list[Any]) -> bool:
    """As in PyTorch, a short list that holds slices or sequences is read as a tuple."""
    nested = (Tensor, list, tuple, slice, np.ndarray, type(None), type(...))
    if len(key) >= 32 or set(map(type, key)) == {int}:
        return False
    return any(isinstance(part, nested) for part in key)


def _parse(source: Tensor, key: Any) -> tuple[tuple[Any, ...], Indices | None]:
    """The basic indices, which apply first, and the index tensors for the view that they give."""
    if not isinstance(key, tuple):
        key = tuple(key) if type(key) is list and _is_subscript(key) else (key,)
    parts = tuple(map(_index_part, key))
    parsed: tuple[tuple[Any, ...], Indices | None] | None = _PARSE.on_tensors(source, parts)
    if parsed is not None:
        return parsed
    shape, used = source._sizes, 0
    for part in parts:
        if isinstance(part, Tensor):
            used += part.ndim if part.dtype.kind == "b" else 1
        else:
            used += type(part) is int or type(part) is slice
    if used > len(shape):
        if not shape and type(parts[0]) is int:
            raise IndexError(
                "invalid index of a 0-dim tensor. Use `tensor.item()` to convert it to a number"
            )
        raise IndexError(f"too many indices for tensor of dimension {len(shape)}")
    basic: list[Any] = []
    indices: Indices = []
    dim, spare, advanced = 0, len(shape) - used, False
    for part in parts:
        if type(part) is int:
            if not -shape[dim] <= part < shape[dim]:
                raise IndexError(
                    f"index {part} is out of bounds for dimension {dim} with size {shape[dim]}"
                )
            basic.append(part)
            dim += 1
        elif part is None or type(part) is slice:
            basic.append(_within(part, shape[dim]) if part and part.step else part)
            indices.append(None)
            dim += part is not None
        elif part is ...:
            basic += [ALL] * spare
            indices += [None] * spare
            dim, spare = dim + spare, 0
        elif type(part) is bool:
            basic.append(None)
            indices.append(zeros(int(part), dtype=dtypes.int64, device=CPU))
            advanced = True
        else:
            width = part.ndim if part.dtype.kind == "b" else 1
            if part.dtype.kind == "b" and part._sizes != shape[dim : dim + width]:
                raise IndexError(
                    f"The shape of the mask {list(part.shape)} does not match the shape of the "
                    f"indexed tensor {list(shape)} at index {dim}"
                )
            basic += [ALL] * width
            indices.append(part)
            dim, advanced = dim + width, True
    while basic and basic[-1] is ALL:
        basic.pop()
    while indices and indices[-1] is None:
        indices.pop()
    return tuple(basic), indices if advanced else None


def _basic_view(source: Tensor, basic: tuple[Any, ...]) -> Tensor:
    if source._edge is None or not local.state.recording:
        return views.subscript(source, basic) if basic else source
    dim = 0  # one node for each index, as PyTorch's graph has
    for part in basic:
        if type(part) is int:
            source = views.select(source, dim, part)
            continue
        if part is None:
            source = views.unsqueeze(source, dim)
        elif part is not ALL:
            source = views.sliced(source, dim, part.start, part.stop, part.step)
        dim += 1
    return source


_BOUNDS = (int, type(None))
_USUAL_VALUES = frozenset((Tensor, float, int, bool))


@method
def __getitem__(self: Tensor, key: Any) -> Tensor:
    kind = type(key)
    if kind is not tuple:
        if kind is Tensor and not key._sizes:
            is_number = key.dtype is dtypes.int64 and is_readable(key)
            kind = type(key := key.item() if is_number else _index_part(key))
        if kind is int and self._sizes:
            return views.select(self, 0, key)
        if kind is slice and self._sizes:
            start, stop = key.start, key.stop
            if key.step is None and type(start) in _BOUNDS and type(stop) in _BOUNDS:
                return views.sliced(self, 0, start, stop, None)
            key = _plain_slice(key)
            key = _within(key, self._sizes[0]) if key.step else key
            return views.sliced(self, 0, key.start, key.stop, key.step)
    basic, indices = _PARSE.on_tensors(self, key if kind is tuple else (key,)) or _parse(self, key)
    if indices is not None:
        return as_indexed_copy(indexed(_basic_view(self, basic) if basic else self, indices))
    if not basic:
        return views.alias(self)
    return views.subscript(self, basic) if self._edge is None else _basic_view(self, basic)


def _selected_shape(shape: Shape, basic: tuple[Any, ...]) -> Shape:
    if len(basic) == 1 and type(basic[0]) is int:
        return shape[1:]
    sizes, picked = iter(shape), []
    for part in basic:
        size = 1 if part is None else next(sizes)
        if type(part) is not int:
            picked.append(size if part is None else len(range(size)[part]))
    return (*picked, *sizes)


def _as_value(target: Tensor, value: Any) -> Any:
    if isinstance(value, (Tensor, *NUMBER_TYPES)):
        return value
    if isinstance(value, np.ndarray):
        return tensor(value, dtype=target.dtype, device=CPU)
    raise TypeError(f"can't assign a {type(value).__name__} to a {target.type()}")


@method
def __setitem__(self: Tensor, key: Any, value: Any) -> None:
    parts = key if type(key) is tuple else (key,)
    basic, indices = _PARSE.on_tensors(self, parts) or _parse(self, key)
    if type(value) not in _USUAL_VALUES:
        value = _as_value(self, value)
    if is_unwatched(self, value):
        if indices is None:
            is_done = stored(self, basic, value)
        else:
            window = views.subscript(self, basic) if basic else self
            is_done = PUT.on_tensors(window, value, indices) is not None
        if is_done:
            counted(self)
            return
    steps = ((table.subscript, (basic,)),)
    if indices is not None:
        if isinstance(value, Tensor) and value.ndim and value.dtype is not self.dtype:
            raise RuntimeError(
                "Index put requires the source and destination dtypes match, got "
                f"{self.dtype._title} for the destination and {value.dtype._title} for the source."
            )
        assign(self, value, steps if basic else (), indices, False, IndexPutBackward0)
        return
    if isinstance(value, Tensor) and (given := value._sizes):
        if given != (region := _selected_shape(self._sizes, basic)):
            extra = len(given) - len(region)
            if extra > 0 and given[:extra] == (1,) * extra:
                value = views.squeeze_dims(value, tuple(range(extra)))
            check_expands(value._sizes, region)
    elif repeated_dims(self):
        fill_(_basic_view(self, basic), value)
        return
    assign(self, value, steps)


@method
def __delitem__(self: Tensor, key: Any) -> None:
    raise TypeError("Tensor does not support deleting items")


@public(method=True)
def index_put_(
    input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False
) -> Tensor:
    """Write, or add, `values` at `indices`. Of a repeated index, a write keeps the last."""
    if values.dtype is not input.dtype:
        raise RuntimeError(
            "Index put requires the source and destination dtypes match, got "
            f"{input.dtype._title} for the destination and {values.dtype._title} for the source."
        )
    key = full_index(indices)
    basic, found = _PARSE.on_tensors(input, key) or _parse(input, key)
    if found is not None and not basic and is_unwatched(input, values):
        if (ADD_AT if accumulate else PUT).on_tensors(input, values, found) is not None:
            return counted(input)
    steps = ((table.subscript, (basic,)),) if basic else ()
    if found is None and accumulate:
        _basic_view(input, basic).add_(values)
    else:
        assign(input, values, steps, found, accumulate, IndexPutBackward0)
    return input


@public(method=True)
def index_put(
    input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False
) -> Tensor:
    """A copy with `values` written, or added, at `indices`."""
    return index_put_(input.clone(), indices, values, accumulate)


@method
def _add_at(self: Tensor, key: tuple[Any, ...], values: Tensor) -> None:
    """`self[key] += values`, counting repeats: how a region gradient lands under `create_graph`."""
    index_put_(self, key, values, accumulate=True)


@method
def copy_(self: Tensor, other: Tensor | Number, non_blocking: bool = False) -> Tensor:
    """Overwrite this tensor with `other`, broadcast and cast to fit."""
    if isinstance(other, Tensor):
        if is_unwatched(self, other) and ASSIGN.on_tensors(self, other) is not None:
            return counted(self)
        if other._sizes != self._sizes:
            check_expands(other._sizes, self._sizes)
        if other.requires_grad and other.device != self.device:
            other = other.to(self.device)
    elif not isinstance(other, NUMBER_TYPES):
        raise TypeError(f"copy_(): argument 'other' must be Tensor, not {type(other).__name__}")
    assign(self, other)
    return self


def _fill(target: Tensor, value: Any, node_class: Any) -> Tensor:
    # Unlike other writes, filling an expanded tensor is well defined: fill each place once.
    steps: Steps = ()
    if dims := repeated_dims(target):
        key = tuple(slice(1) if d in dims else ALL for d in range(target.ndim))
        steps = ((table.subscript, (key,)),)
    assign(target, value, steps, node_class=node_class)
    return target


@public(method=True)
def fill_(input: Tensor, value: Tensor | Number) -> Tensor:
    """Set every element to `value`."""
    if isinstance(value, NUMBER_TYPES):
        if is_unwatched(input) and stored(input, (), value):
            return counted(input)
        return _fill(input, value, FillBackward2)
    if not isinstance(value, Tensor):
        raise TypeError(f"fill_(): argument 'value' must be Number, not {type(value).__name__}")
    if value.ndim:
        raise RuntimeError(
            "fill_ only supports 0-dimension value tensor but got tensor with "
            f"{value.ndim} dimensions."
        )
    return _fill(input, value, FillBackward3)


@public(method=True)
def zero_(input: Tensor) -> Tensor:
    """Set every element to zero."""
    if is_unwatched(input) and ASSIGN.on_tensors(input, 0) is not None:
        return counted(input)
    return _fill(input, 0, ZeroBackward0)
