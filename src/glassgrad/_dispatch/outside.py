"""The edge of the op stream: values that leave it, and memory that comes from elsewhere."""

from __future__ import annotations

from numpy import ndarray

from glassgrad._core.devices import NUMPY, moved
from glassgrad._core.meta import is_meta, refuse_to_read
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Array, Backend
from glassgrad._dispatch.interceptors import divert
from glassgrad._graph.op import Op


def way_out(tensor: Tensor, how: str) -> Array:
    """The array of `tensor`, for code that is no op. Interceptors see the call as `WAY_OUT`.

    `how` says what the program did, such as "item()".
    """
    if local.state.interceptors:
        announced: Array = divert(WAY_OUT, (tensor, how))
        return announced
    array = tensor._array
    if type(array) is not ndarray and is_meta(array):
        refuse_to_read(f"Tensor.{how}" if how.endswith("()") else how)
    return array


def _read(xp: Backend, self: Array, how: str) -> Array:
    return self


WAY_OUT = Op("way_out", _read)
WAY_OUT.bind(way_out)


def host_values(tensor: Tensor, how: str) -> Array:
    """`way_out`, and then to the CPU."""
    if type(tensor._array) is ndarray and not local.state.interceptors:
        return tensor._array
    return moved(way_out(tensor, how), NUMPY)


def way_in(array: Array, *, shared: bool) -> Tensor:
    """A tensor on memory that no op made. If it is `shared`, others may write to it unseen."""
    tensor = wrap(array)
    tensor._storage.exported = shared
    return tensor
