"""Reading values outside the op stream, so that nothing in the program notices."""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from glassgrad._core.devices import NUMPY, moved
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import Node
from glassgrad._graph.regions import Buffer, Region, raw
from glassgrad._graph.sparse import SparseArray
from glassgrad.debug._saved import entries

T = TypeVar("T")
_SMALL = 4096  # elements: up to here, one BLAS call is the quickest pass and starts no thread
_SAMPLE = 1 << 14


def floats(value: Any) -> Any:
    """The floating-point values of a tensor or a gradient, on the CPU. None if it has none."""
    array: Any = raw(value)
    if type(array) is not np.ndarray:
        if type(array) is Region:
            return floats(array.values)
        if type(array) is Buffer:
            return floats(array.value)
        if type(array) is SparseArray:
            return floats(array.values)
        if isinstance(array, np.generic):
            array = np.asarray(array)
        elif type(array).__module__.startswith("cupy"):
            array = moved(array, NUMPY)
        else:  # a number, or batched, or on the meta device
            return None
    if array.dtype.kind in "biu":
        return None
    return array if array.itemsize > 2 else array.astype(np.float32)


def extent(array: Any) -> float:
    """A quick measure that is 0 for all zeros, and NaN or infinite if an element is."""
    if array.size <= _SMALL:
        if 0 < (total := abs(np.vdot(array, array).item())) < math.inf or not array.size:
            return float(total)
    elif array.dtype.kind == "f":
        return abs(float(array.max())) + abs(float(array.min()))
    return float(np.abs(array).max())


def sample(array: Any) -> Any:
    """A copy of evenly spread elements: the same ones each time."""
    if array.size <= _SAMPLE:
        return array.flatten()
    return array.flat[np.arange(_SAMPLE) * 1_000_003 % array.size]


def norm(array: Any) -> float:
    if array.size <= _SMALL or array.dtype.kind == "c":
        total = abs(np.vdot(array, array).item())
    else:
        line = array.ravel("K")
        total = float(np.einsum("i,i", line, line))
    if not 1e-30 < total < math.inf:  # the squares may have left float32's range
        total = float(np.square(np.abs(array), dtype=np.float64).sum())
    return math.sqrt(total)


def rms(array: Any) -> float:
    return norm(array) / math.sqrt(array.size or 1)


def tensors_in(values: Any) -> list[Tensor]:
    """The tensors among `values`, and those in its lists."""
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (tuple, list)):
            found += [part for part in value if isinstance(part, Tensor)]
    return found


def outputs_of(result: Any) -> Sequence[Tensor]:
    """The tensors that an op or a module returns."""
    if isinstance(result, Tensor):
        return (result,)
    if isinstance(result, dict):
        return tensors_in(result.values())
    return tensors_in(result) if isinstance(result, (tuple, list)) else ()


def saved_by(node: Node) -> Iterator[tuple[str, int | None, Any, Any]]:
    """The name, source, array and storage of each tensor that `node` has saved as it was."""
    for name, source, saved in entries(node):
        if type(saved) is tuple:
            yield name, source, saved[0], saved[3]


class Tags(Generic[T]):
    """A note for each of some tensors, which it does not keep alive."""

    def __init__(self) -> None:
        self.entries: dict[int, tuple[weakref.ref[Tensor], T]] = {}

    def get(self, tensor: Any) -> T | None:
        entry = self.entries.get(id(tensor))
        return entry[1] if entry is not None and entry[0]() is tensor else None

    def set(self, tensor: Tensor, note: T) -> None:
        self.entries[id(tensor)] = weakref.ref(tensor), note
