"""PyTorch Geometric's `EdgeIndex` and `Index`, which wrap a tensor of integers.

Their `__torch_dispatch__` knows a few operators, for which it keeps its notes on order and size.
Any other function it calls on the wrapped tensors. So it can be given whole functions, which is
not so for wrapper subclasses in general.
"""

from __future__ import annotations

from typing import Any

from glassgrad import _api as gg
from glassgrad import ops
from glassgrad._C import DisableTorchFunction
from glassgrad._core.overriding import _disabled_torch_function_impl, protocol
from glassgrad._core.tensor import Tensor
from glassgrad.sparse import mm

_aten = ops.aten
_OPERATORS: dict[Any, Any] = {
    getattr(owner, name): operator
    for name, operator in {
        "add": _aten.add.Tensor,
        "add_": _aten.add_.Tensor,
        "cat": _aten.cat.default,
        "clone": _aten.clone.default,
        "flip": _aten.flip.default,
        "index_select": _aten.index_select.default,
        "matmul": _aten.mm.default,
        "mm": _aten.mm.default,
        "sub": _aten.sub.Tensor,
        "sub_": _aten.sub_.Tensor,
        "unbind": _aten.unbind.int,
    }.items()
    for owner in (gg, Tensor)
    if hasattr(owner, name)
} | {mm: _aten.mm.default}
# The wrapper itself answers these, since it has the wrapped tensor's form.
_OF_THE_FORM = {Tensor.size, Tensor.dim, Tensor.numel, Tensor.stride, Tensor.is_contiguous}


def _dispatch(cls: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    if func in _OF_THE_FORM:
        return _disabled_torch_function_impl(func, types, args, kwargs)
    operator = _OPERATORS.get(func, func)
    if kwargs and "out" in kwargs:
        operator = func
    elif operator is _aten.flip.default and not kwargs and isinstance(args[1], int):
        args = (args[0], args[1:])
    result = cls.__torch_dispatch__(operator, types, args, kwargs or {})
    if args and isinstance(args[0], cls) and result is args[0]._data:
        return args[0]  # from an in-place op, or a conversion that changes nothing
    return result


def _wrap(wrapper: Tensor, data: Tensor) -> None:
    """Share the wrapped memory, for code that reads a tensor without offering the call."""
    vars(wrapper)["_data"] = data
    with DisableTorchFunction():
        wrapper.data = data


def make_wrapper(cls: Any, size: Any, strides: Any, dtype: Any, device: Any) -> Any:
    """An instance of `cls` with this form, which is about to be given its `_data`."""
    protocol()
    cls.__torch_function__ = classmethod(_dispatch)
    cls._data = property(lambda wrapper: vars(wrapper)["_data"], _wrap)
    return Tensor._make_subclass(cls, gg.empty_strided(size, strides, dtype=dtype, device=device))
