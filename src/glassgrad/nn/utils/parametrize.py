"""Tensors of a module that are computed, on each access, from other tensors."""

from __future__ import annotations

import contextlib
import contextvars
import copy
from collections.abc import Iterator, Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad.nn.modules.container import ModuleDict, ModuleList
from glassgrad.nn.modules.module import Module
from glassgrad.nn.parameter import Parameter
from glassgrad.nn.utils._derived import mark_computed
from glassgrad.nn.utils._reparametrize import M

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "type_before_parametrizations",
]


class _Cache:
    """The values of one `cached()` block. None that lacks a history is served in grad mode."""

    def __init__(self) -> None:
        self.trains = local.state.recording
        # Each entry holds the parameters that its key names, so that their `id`s stay theirs.
        self.entries: dict[ParametrizationList, dict[object, tuple[Any, list[Parameter]]]] = {}

    def value(self, functions: ParametrizationList) -> Any:
        state, sources = local.state, list(functions.parameters())
        # `functional_call` swaps parameters, and `requires_grad_` changes what a history needs.
        inputs = tuple((id(source), source.requires_grad) for source in sources)
        entries = self.entries.setdefault(functions, {})
        for key in ((inputs, state.recording), (inputs, True)):
            if key in entries:
                return entries[key][0]
        if state.backward_pass is not None:  # A checkpoint's repeat frees its history at once.
            return functions()
        if self.trains and not (state.recording or state.inference or state.in_function):
            with gg.enable_grad():  # so that a later read with gradients gets the same values
                value = self.value(functions)
            value = value.detach() if isinstance(value, Tensor) else value
        else:
            value = functions()
        entries[inputs, state.recording] = value, sources
        return value


_cache: contextvars.ContextVar[_Cache | None] = contextvars.ContextVar(
    "parametrization_cache", default=None
)


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Compute each parametrized tensor only once inside this block."""
    outer = _cache.get()
    token = _cache.set(_Cache() if outer is None else outer)
    try:
        yield
    finally:
        _cache.reset(token)


def _register(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _check_like(value: object, expected: Tensor, what: str) -> None:
    if not isinstance(value, Tensor):
        raise ValueError(f"{what} must return a tensor. Got {type(value).__name__}.")
    for aspect in ("dtype", "shape"):
        if (got := getattr(value, aspect)) != (wanted := getattr(expected, aspect)):
            raise ValueError(
                f"{what} may not change the {aspect} of the tensor, unless `unsafe=True`: "
                f"it was {wanted} and would be {got}."
            )


class ParametrizationList(ModuleList):
    """The functions that give one tensor, and what they start from.

    That is `original`, or `original0`, `original1`, ... if the first function takes several.
    """

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise ValueError("ParametrizationList requires one or more modules.")
        super().__init__(modules)
        self.unsafe = unsafe
        before = original.detach()
        stored: Any = original
        with gg.no_grad():
            for module in reversed(modules):
                if hasattr(module, "right_inverse"):
                    with contextlib.suppress(NotImplementedError):
                        stored = module.right_inverse(stored)
        self.is_tensor = isinstance(stored, Tensor)
        self.ntensors = 1 if self.is_tensor else len(stored)
        if self.is_tensor:
            # The object stays the same, so an optimizer that holds it goes on training it.
            original.data = stored
            _register(self, "original", original)
        else:
            for name, part in zip(self._original_names(), stored):
                part = Parameter(part, False) if isinstance(original, Parameter) else part.detach()
                _register(self, name, part.requires_grad_(original.requires_grad))
        if not unsafe:
            _check_like(self(), before, "A parametrization")

    def _original_names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{i}" for i in range(self.ntensors)]

    def right_inverse(self, value: Any) -> None:
        """Set the originals so that the functions give `value`."""
        with gg.no_grad():
            for module in reversed(list(self)):
                if not hasattr(module, "right_inverse"):
                    raise RuntimeError(
                        f"parametrization {type(module).__name__} does not implement right_inverse."
                    )
                value = module.right_inverse(value)
        parts = [value] if self.is_tensor else value
        for name, part in zip(self._original_names(), parts, strict=True):
            original = getattr(self, name)
            if not isinstance(part, Tensor) or part.dtype != original.dtype:
                raise ValueError(f"`right_inverse` must give `{name}` a tensor of {original.dtype}")
            original.data = part
        if (cache := _cache.get()) is not None:
            cache.entries.pop(self, None)

    def _holds(self, value: Tensor) -> bool:
        """Whether `value` lies in an original, as a transpose does, so that writes to it last."""
        held = (*self._parameters.values(), *self._buffers.values())
        storages = [tensor._storage for tensor in held if tensor is not None]
        return value._storage.owner is not None or value._storage in storages

    def forward(self) -> Tensor:
        first, *rest = self
        value: Tensor = first(*(getattr(self, name) for name in self._original_names()))
        for module in rest:
            value = module(value)
        return value


def _refuse_pickling(module: Module) -> None:
    raise RuntimeError(
        "Serialization of parametrized modules is only supported through state_dict()."
    )


def _deep_copy(module: Module, memo: dict[int, Any]) -> Module:
    # A class of its own again, so that removing a property from one leaves the other alone.
    properties = {name: _computed(name) for name in module.parametrizations}
    twin: Module = object.__new__(_private_class(type_before_parametrizations(module), properties))
    memo[id(module)] = twin
    twin.__dict__.update(copy.deepcopy(module.__dict__, memo))
    return twin


def _private_class(base: type, properties: dict[str, property]) -> Any:
    """A subclass for one module, since properties can only live on a class."""
    members = {"__getstate__": _refuse_pickling, "__deepcopy__": _deep_copy, **properties}
    return type(f"Parametrized{base.__name__}", (base,), members)


def _computed(name: str) -> property:
    def get(module: Module) -> Any:
        functions = module.parametrizations[name]
        if (cache := _cache.get()) is not None:
            return cache.value(functions)
        value = functions()
        if isinstance(value, Tensor) and not functions._holds(value):
            mark_computed(name, value)
        return value

    return property(get, lambda module, value: module.parametrizations[name].right_inverse(value))


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether the module has a parametrization: on any tensor, or on the named one."""
    found = getattr(module, "parametrizations", None)
    if not isinstance(found, ModuleDict):
        return False
    return len(found) > 0 if tensor_name is None else tensor_name in found


def type_before_parametrizations(module: Module) -> type:
    """The class that the module had before it was parametrized."""
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def register_parametrization(
    module: M, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> M:
    """Make `module.<tensor_name>` return `parametrization(original)`.

    If the parametrization has a `right_inverse`, that sets the original, now and on assignment.
    `unsafe` skips the check that shape and dtype stay the same.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            current = getattr(module, tensor_name)
            _check_like(parametrization(current), current, "A parametrization")
        module.parametrizations[tensor_name].append(parametrization)
        module.parametrizations[tensor_name].unsafe |= unsafe
        return module
    original = module._parameters.get(tensor_name, module._buffers.get(tensor_name))
    if original is None:
        raise ValueError(
            f"Module '{module}' does not have a parameter, a buffer, or a parametrized element "
            f"with name '{tensor_name}'"
        )
    functions = ParametrizationList([parametrization], original, unsafe)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        module.__class__ = _private_class(type(module), {})
        module.parametrizations = ModuleDict()
    setattr(type(module), tensor_name, _computed(tensor_name))
    module.parametrizations[tensor_name] = functions
    return module


def remove_parametrizations(module: M, tensor_name: str, leave_parametrized: bool = True) -> M:
    """Make the tensor an ordinary one again: with its current value, or else with the original."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"Module {module} does not have a parametrization on {tensor_name}")
    functions = module.parametrizations[tensor_name]
    if functions.is_tensor:
        tensor = functions.original
        if leave_parametrized:
            tensor.data = functions()
    elif leave_parametrized:
        value, first = functions().detach(), functions.original0
        tensor = Parameter(value, first.requires_grad) if isinstance(first, Parameter) else value
    else:
        raise ValueError(
            "Cannot leave unparametrized (`leave_parametrized=False`) a tensor that is "
            "parametrized in terms of a sequence of tensors."
        )
    delattr(type(module), tensor_name)
    del module.parametrizations[tensor_name]
    _register(module, tensor_name, tensor)
    if not is_parametrized(module):
        del module.parametrizations
        module.__class__ = type(module).__bases__[0]
    return module
