"""The dtype and device of a new tensor, and the keywords that all factories take."""

from __future__ import annotations

from typing import Any, TypedDict

from glassgrad._core import devices, dtypes
from glassgrad._core.devices import DeviceLike
from glassgrad._core.layout import layout, strided_layout
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import public


@public
def get_default_device() -> devices.device:
    """Return the device of a tensor that this thread makes without one."""
    return devices.chosen_device(None)


@public
def set_default_device(device: DeviceLike) -> None:
    """Choose the device of the tensors that this thread makes without one. None is the CPU."""
    state, chosen = local.state, devices.device("cpu" if device is None else device)
    devices.backend_for(chosen)
    state.default_devices = (chosen, *state.default_devices[1:])


class Placement(TypedDict, total=False):
    """The keywords, besides `dtype`, of every function that makes a tensor."""

    device: DeviceLike
    layout: layout | None
    requires_grad: bool
    pin_memory: bool


DtypeLike = dtypes.dtype | type | None


def finished(
    result: Tensor, requires_grad: bool = False, layout: Any = None, pin_memory: bool = False
) -> Tensor:
    """A new tensor, given the options. `pin_memory` only changes how fast a copy to a GPU is."""
    if layout is not None and layout is not strided_layout:
        raise NotImplementedError(
            f"This function makes strided tensors only, not {layout}. Use sparse_coo_tensor(), or "
            "call to_sparse() on the result."
        )
    if requires_grad and result.dtype._category < 2:
        raise RuntimeError(
            "Only Tensors of floating point and complex dtype can require gradients, but this "
            f"one is {result.dtype}"
        )
    return result.requires_grad_() if requires_grad else result


def chosen_dtype(dtype: DtypeLike) -> dtypes.dtype:
    if dtype is None:
        return dtypes._default
    return dtype if type(dtype) is dtypes.dtype else dtypes.as_dtype(dtype)
