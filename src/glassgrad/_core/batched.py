"""What a tensor holds in place of an array inside `vmap`: one slice's form, and all the slices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

from glassgrad._core import layout
from glassgrad._core.meta import MetaArray
from glassgrad._core.state import local
from glassgrad._core.trees import leaves
from glassgrad._core.types import NumpyDtype, Shape

_IN_ROWS, _NOT_IN_ROWS = SimpleNamespace(c_contiguous=True), SimpleNamespace(c_contiguous=False)


class Unbatchable(BaseException):
    """Ends a batched run in favour of the loop. The function's `except Exception` lets it by."""

    def __init__(self, level: Any, reason: str) -> None:
        super().__init__(reason)
        self.level = level


class BatchedArray(MetaArray):
    """The slices are the tensor `whole`, along its first dimension. Only ops can read them.

    A view of one is a form alone, until its level gives it the same view of `whole`.
    """

    whole: Any = None
    _in_rows = False  # known without looking at the strides

    def __init__(
        self, shape: Shape, dtype: NumpyDtype, strides: Shape, level: Any, memory: Any, offset: int
    ) -> None:
        self.shape, self.dtype, self.strides = shape, dtype, strides
        self.ndim = len(shape)
        self.size = size = math.prod(shape)
        self.itemsize = itemsize = dtype.itemsize
        self.nbytes = size * itemsize
        # The first slice starts `offset` bytes after the start of the array `memory`.
        self.level, self.memory, self.offset = level, memory, offset

    @property
    def data(self) -> SimpleNamespace:  # type: ignore[override]
        return SimpleNamespace(ptr=layout.address(self.memory) + self.offset)

    @property
    def flags(self) -> SimpleNamespace:
        step = self.itemsize
        if not self._in_rows and self.size:
            for size, stride in zip(self.shape[::-1], self.strides[::-1]):
                if size != 1 and stride != step:
                    return _NOT_IN_ROWS
                step *= size
        return _IN_ROWS

    def restrided(self, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> MetaArray:
        return BatchedArray(
            tuple(shape), self.dtype, tuple(strides), self.level, self.memory, self.offset + offset
        )

    def view(self, dtype: Any = None) -> MetaArray:
        if dtype is None:
            self.refuse()
        form = super().view(dtype)
        return BatchedArray(
            form.shape, form.dtype, form.strides, self.level, self.memory, self.offset
        )

    def refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise self.level.give_up("it reads the values of a mapped tensor")

    __array__ = __setitem__ = __eq__ = __ne__ = copy = astype = any = all = refuse
    __hash__ = object.__hash__


def slice_form(whole: Any, level: Any) -> Any:
    """The array of the tensor that stands for each slice of the tensor `whole`."""
    memory = whole._array
    array = BatchedArray(memory.shape[1:], memory.dtype, memory.strides[1:], level, memory, 0)
    array.whole, array._in_rows = whole, memory.flags.c_contiguous
    return array


def batch_of(value: Any) -> BatchedArray | None:
    """The array of a batched tensor, and None for any other value."""
    array = getattr(value, "_array", None)
    return array if type(array) is BatchedArray else None


class Slices:
    """What a level knows of the tensors that it batches."""

    def whole_of(self, value: Any) -> Any:
        """All the slices of `value`, or None if it is the same in each."""
        array = getattr(value, "_array", None)
        if type(array) is not BatchedArray or array.level is not self:
            return None
        return array.refuse() if array.whole is None else array.whole

    def has(self, *values: Any) -> bool:
        """Whether any of `values` differs from slice to slice."""
        for value in values:
            array = getattr(value, "_array", None)
            if type(array) is BatchedArray and array.level is self:
                return True
        return False


def is_readable(tensor: Any) -> bool:
    """Whether a branch on its values can be taken: it is neither batched nor on the meta device."""
    return not isinstance(tensor._array, MetaArray)


def require_slices(value: Any, reason: str) -> None:
    """Fall back to the loop if `value` is batched."""
    if (array := batch_of(value)) is not None:
        array.level.give_up(reason)


def require_loop(reason: str) -> None:
    """Fall back to the loop if this thread is in a batched run."""
    for interceptor in local.state.interceptors:
        if (give_up := getattr(interceptor, "give_up", None)) is not None:
            give_up(reason)


def innermost_level(values: Sequence[Any]) -> Any:
    """The last level to open of those that batch any of `values`, or None."""
    levels = [array.level for array in map(batch_of, leaves(values)) if array is not None]
    return min(levels, key=lambda level: level.rank, default=None)


def beneath(tensor: Any, depth: int) -> Any:
    """`tensor` as forward level number `depth` knows it: with the batches opened since undone."""
    while type(array := getattr(tensor, "_array", None)) is BatchedArray:
        if array.level.dual_level < depth or array.whole is None:
            break
        tensor = array.whole
    return tensor


def _memory_of(array: Any) -> Any:
    while type(array) is BatchedArray:
        array = array.memory
    return array


# It has no kernels. Whether two tensors share memory is a question for their storages.
BATCHED_BACKEND: Any = SimpleNamespace(
    may_share_memory=lambda first, second: (
        layout.root_of(_memory_of(first)) is layout.root_of(_memory_of(second))
    )
)
