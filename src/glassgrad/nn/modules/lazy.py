"""Layers that learn their input size from their first input."""

from __future__ import annotations

from typing import Any, ClassVar

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad.nn.parameter import is_lazy

__all__ = ["LazyModuleMixin"]


class LazyModuleMixin:
    """Calls `initialize_parameters` before the first forward, then becomes `cls_to_become`."""

    cls_to_become: ClassVar[type | None] = None

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        cls = type(self)
        self._load_hook = self.register_load_state_dict_pre_hook(cls._lazy_load_hook)
        self._initialize_hook = self.register_forward_pre_hook(
            cls._infer_parameters, with_kwargs=True
        )

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Materialize the placeholders, given the arguments of the first call."""
        raise NotImplementedError(
            f"initialize_parameters is not implemented for {type(self).__name__}"
        )

    def has_uninitialized_params(self: Any) -> bool:
        """Whether a parameter or buffer still waits for its shape."""
        return any(map(is_lazy, (*self._parameters.values(), *self._buffers.values())))

    def _lazy_load_hook(self: Any, state_dict: dict[str, Any], prefix: str, *_: object) -> None:
        for name, tensor in (*self._parameters.items(), *self._buffers.items()):
            loaded = state_dict.get(prefix + name)
            if is_lazy(tensor) and isinstance(loaded, Tensor) and not is_lazy(loaded):
                tensor.materialize(loaded.shape)

    def _infer_parameters(self: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        with gg.no_grad():
            self.initialize_parameters(*args, **kwargs)
        if self.has_uninitialized_params():
            raise RuntimeError(f"module {self._get_name()} has not been fully initialized")
        self.__dict__.pop("_initialize_hook").remove()
        self.__dict__.pop("_load_hook").remove()
        if self.cls_to_become is not None:
            self.__class__ = self.cls_to_become
