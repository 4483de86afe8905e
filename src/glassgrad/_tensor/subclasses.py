"""The class methods of Tensor that concern its subclasses."""

from __future__ import annotations

import importlib
from typing import Any

from glassgrad._core.overriding import _disabled_torch_function_impl, protocol
from glassgrad._core.tensor import Tensor


def init_subclass(cls: Any, /, **kwargs: Any) -> None:
    super(Tensor, cls).__init_subclass__(**kwargs)
    if cls.__module__.startswith("glassgrad.") and "__torch_function__" not in vars(cls):
        # Ours, such as Parameter, compute as plain tensors do.
        cls.__torch_function__ = staticmethod(_disabled_torch_function_impl)
    elif cls.__torch_function__ is not _disabled_torch_function_impl:
        protocol()


def torch_function(cls: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """Call `func` as on plain tensors, and return its tensors as instances of this class."""
    return protocol().keep_subclass(cls, func, types, args, kwargs)


def make_wrapper_subclass(
    _: Any, cls: Any, size: Any, strides: Any = None, *, dtype: Any = None, **options: Any
) -> Any:
    if not cls.__module__.startswith("torch_geometric.") or cls.__name__ == "HashTensor":
        raise NotImplementedError(
            f"glassgrad lacks __torch_dispatch__, which the wrapper subclass {cls.__name__} needs. "
            "Use as_subclass and __torch_function__."
        )
    indices = importlib.import_module("glassgrad._graph_indices")
    return indices.make_wrapper(cls, size, strides, dtype, options.get("device"))


CLASS_METHODS: dict[str, Any] = {
    "__init_subclass__": init_subclass,
    "__torch_function__": torch_function,
    "_make_wrapper_subclass": make_wrapper_subclass,
}
for _name, _function in CLASS_METHODS.items():
    _function.__name__, _function.__qualname__ = _name, f"Tensor.{_name}"
