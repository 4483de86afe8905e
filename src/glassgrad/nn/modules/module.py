"""The base class of every layer and model."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, Self

from glassgrad import _ops as gg
from glassgrad._core.devices import DeviceLike
from glassgrad._core.tensor import Tensor
from glassgrad._graph.hooks import RemovableHandle
from glassgrad.nn.modules._backward_hooks import Hook
from glassgrad.nn.modules._hooks import (
    Flags,
    Hooks,
    _global_backward_hooks,
    _global_backward_pre_hooks,
    _global_forward_hooks,
    _global_forward_pre_hooks,
    add_hook,
    call_with_hooks,
    register_module_backward_hook,
    register_module_buffer_registration_hook,
    register_module_forward_hook,
    register_module_forward_pre_hook,
    register_module_full_backward_hook,
    register_module_full_backward_pre_hook,
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)
from glassgrad.nn.modules._loading import _IncompatibleKeys, load_tensor, load_tree
from glassgrad.nn.modules._registry import ModuleTree
from glassgrad.nn.parameter import is_lazy

__all__ = [
    "Module",
    "register_module_backward_hook",
    "register_module_buffer_registration_hook",
    "register_module_forward_hook",
    "register_module_forward_pre_hook",
    "register_module_full_backward_hook",
    "register_module_full_backward_pre_hook",
    "register_module_module_registration_hook",
    "register_module_parameter_registration_hook",
]

_EXTRA_STATE = "_extra_state"
_HOOK_TABLES = (
    "_backward_pre_hooks",
    "_backward_hooks",
    "_forward_hooks",
    "_forward_hooks_with_kwargs",
    "_forward_hooks_always_called",
    "_forward_pre_hooks",
    "_forward_pre_hooks_with_kwargs",
    "_state_dict_hooks",
    "_state_dict_pre_hooks",
    "_load_state_dict_pre_hooks",
    "_load_state_dict_post_hooks",
)


def _fresh_state() -> dict[str, Any]:
    """A new module's attributes. They are PyTorch's, since pickles and libraries rely on them."""
    return {
        "training": True,
        "_parameters": {},
        "_buffers": {},
        "_non_persistent_buffers_set": set(),
        "_is_full_backward_hook": None,
        **{name: OrderedDict() for name in _HOOK_TABLES},
        "_modules": {},
    }


def _forward_unimplemented(self: Module, *input: Any, **kwargs: Any) -> None:
    raise NotImplementedError(
        f'Module [{type(self).__name__}] is missing the required "forward" function'
    )


def _addindent(s_: str, numSpaces: int) -> str:
    return s_.replace("\n", "\n" + " " * numSpaces)


class Module(ModuleTree):
    """A layer or a model. Assign parameters and submodules in `__init__`, and define `forward`.

    >>> from glassgrad import nn
    >>> class Scale(nn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.factor = nn.Parameter(tensor(2.0))
    ...
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> Scale()(ones(2))
    tensor([2., 2.], grad_fn=<MulBackward0>)
    """

    dump_patches: bool = False
    call_super_init: bool = False
    # Recorded in a state dict's `_metadata`, so that a layer can convert older checkpoints.
    _version: int = 1

    training: bool
    _is_full_backward_hook: bool | None
    _backward_pre_hooks: Hooks
    _backward_hooks: Hooks
    _forward_hooks: Hooks
    _forward_hooks_with_kwargs: Flags
    _forward_hooks_always_called: Flags
    _forward_pre_hooks: Hooks
    _forward_pre_hooks_with_kwargs: Flags
    _state_dict_hooks: Hooks
    _state_dict_pre_hooks: Hooks
    _load_state_dict_pre_hooks: Hooks
    _load_state_dict_post_hooks: Hooks

    forward: Callable[..., Any] = _forward_unimplemented

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.__dict__.update(_fresh_state())
        if self.call_super_init:
            super().__init__(*args, **kwargs)
        elif kwargs:
            raise TypeError(
                f"{type(self).__name__}.__init__() got an unexpected keyword argument "
                f"'{next(iter(kwargs))}'"
            )
        elif args:
            raise TypeError(
                f"{type(self).__name__}.__init__() takes 1 positional argument but "
                f"{len(args) + 1} were given"
            )

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # The tables themselves are asked, not a cached flag: people clear them by hand.
        if (
            self._forward_pre_hooks
            or self._forward_hooks
            or self._backward_hooks
            or self._backward_pre_hooks
            or _global_forward_pre_hooks
            or _global_forward_hooks
            or _global_backward_hooks
            or _global_backward_pre_hooks
        ):
            return call_with_hooks(self, args, kwargs)
        return self.forward(*args, **kwargs)

    _call_impl = __call__

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__.copy()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles from older versions of PyTorch lack some of the tables.
        self.__dict__.update(_fresh_state() | state)

    def extra_repr(self) -> str:
        """The settings to show between the parentheses of the repr."""
        return ""

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        extra, children = self.extra_repr(), self._child_lines()
        if not children and "\n" not in extra:
            return f"{self._get_name()}({extra})"
        body = "\n".join([extra, *children] if extra else children)
        return f"{self._get_name()}(\n  {_addindent(body, 2)}\n)"

    # Modes

    def train(self, mode: bool = True) -> Self:
        """Set training mode, which dropout and batch normalisation consult, here and below."""
        if not isinstance(mode, bool):
            raise ValueError(f"training mode is expected to be boolean, got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Leave training mode."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or unfreeze every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop every parameter's gradient, or fill it with zeros."""
        for parameter in self.parameters():
            if set_to_none:
                parameter.grad = None
            elif parameter.grad is not None:
                parameter.grad.detach_().zero_()

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call `fn` on every submodule, children first, and then on this one."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Do nothing: modules always run eagerly, with the same results."""

    # Conversions

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Convert each tensor. Parameters keep their identity, so optimizers stay valid."""
        if recurse:
            for child in self.children():
                child._apply(fn)
        for parameter in self._parameters.values():
            if parameter is not None:
                for tensor in (parameter, parameter.grad):
                    if tensor is not None:
                        _convert_in_place(tensor, fn)
        for name, buffer in self._buffers.items():
            if buffer is not None and is_lazy(buffer):
                _convert_in_place(buffer, fn)
            elif buffer is not None:
                self._buffers[name] = fn(buffer)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Move or cast in place, with the arguments of `Tensor.to`. Integers keep their dtype."""
        memory_format = kwargs.pop("memory_format", None)
        device, dtype = kwargs.pop("device", None), kwargs.pop("dtype", None)
        kwargs.pop("non_blocking", None)
        for arg in (*args, kwargs.pop("tensor", None)):
            if isinstance(arg, Tensor):
                device, dtype = arg.device, arg.dtype
            elif isinstance(arg, gg.dtype):
                dtype = arg
            elif arg is not None and not isinstance(arg, bool):
                device = arg
        if kwargs:
            raise TypeError(f"to() got an unexpected keyword argument '{next(iter(kwargs))}'")
        if dtype is not None and not (dtype.is_floating_point or dtype.is_complex):
            raise TypeError(
                "nn.Module.to only accepts floating point or complex dtypes, "
                f"but got desired dtype={dtype}"
            )

        def convert(tensor: Tensor) -> Tensor:
            inexact = tensor.dtype.is_floating_point or tensor.dtype.is_complex
            tensor = tensor.to(device=device, dtype=dtype if inexact else None)
            if memory_format is not None and tensor.ndim in (4, 5):
                return tensor.to(memory_format=memory_format)
            return tensor

        return self._apply(convert)

    def to_empty(self, *, device: DeviceLike, recurse: bool = True) -> Self:
        """Move to `device` without copying the values."""
        return self._apply(lambda tensor: gg.empty_like(tensor, device=device), recurse)

    def cpu(self) -> Self:
        """Move to the CPU."""
        return self.to("cpu")

    def cuda(self, device: DeviceLike = None) -> Self:
        """Move to the GPU."""
        return self.to("cuda" if device is None else device)

    def type(self, dst_type: gg.dtype | str) -> Self:
        """Cast every parameter and buffer, integer ones too."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    def _cast_floats(self, dtype: gg.dtype) -> Self:
        return self._apply(lambda t: t.to(dtype) if t.dtype.is_floating_point else t)

    def float(self) -> Self:
        """Cast floating-point parameters and buffers to float32."""
        return self._cast_floats(gg.float32)

    def double(self) -> Self:
        """Cast floating-point parameters and buffers to float64."""
        return self._cast_floats(gg.float64)

    def half(self) -> Self:
        """Cast floating-point parameters and buffers to float16."""
        return self._cast_floats(gg.float16)

    def bfloat16(self) -> Self:
        """Cast floating-point parameters and buffers to bfloat16."""
        return self._cast_floats(gg.bfloat16)

    def share_memory(self) -> Self:
        """Call `share_memory_` on every parameter and buffer."""
        return self._apply(lambda tensor: tensor.share_memory_())

    # Hooks

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args)` before forward. It may return new arguments.

        With `with_kwargs`, it takes `(module, args, kwargs)` and may return `(args, kwargs)`.
        """
        option = (self._forward_pre_hooks_with_kwargs, with_kwargs)
        return add_hook(self._forward_pre_hooks, hook, option, prepend=prepend)

    def register_forward_hook(
        self,
        hook: Hook,
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        """Call `hook(module, args, output)` after forward. It may return a new output.

        `with_kwargs` passes `kwargs` before `output`. `always_call` runs it after an error too.
        """
        return add_hook(
            self._forward_hooks,
            hook,
            (self._forward_hooks_with_kwargs, with_kwargs),
            (self._forward_hooks_always_called, always_call),
            prepend=prepend,
        )

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_output)` before this module's backward. It may replace it."""
        return add_hook(self._backward_pre_hooks, hook, prepend=prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)` after this module's backward.

        It may return a new `grad_input`. The module, and the next one, may work in place.
        """
        return self._add_backward_hook(hook, True, prepend)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook` with the gradients of the module's last operation only."""
        return self._add_backward_hook(hook, False, False)

    def _add_backward_hook(self, hook: Hook, full: bool, prepend: bool) -> RemovableHandle:
        if self._backward_hooks and self._is_full_backward_hook is not full:
            raise RuntimeError(
                "Cannot use both regular backward hooks and full backward hooks on a single "
                "Module. Please use only one of them."
            )
        self._is_full_backward_hook = full
        return add_hook(self._backward_hooks, hook, prepend=prepend)

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, prefix, keep_vars)` before `state_dict`."""
        return add_hook(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, state_dict, prefix, local_metadata)` after `state_dict`."""
        return add_hook(self._state_dict_hooks, hook)

    _register_state_dict_hook = register_state_dict_post_hook

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook` with the module and the arguments of `_load_from_state_dict`, before it."""
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def _register_load_state_dict_pre_hook(
        self, hook: Hook, with_module: bool = False
    ) -> RemovableHandle:
        bound = _WrappedHook(hook, self if with_module else None)
        return add_hook(self._load_state_dict_pre_hooks, bound)

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, incompatible_keys)` after loading. It may edit the two lists."""
        return add_hook(self._load_state_dict_post_hooks, hook)

    # State dicts

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to keep any picklable object in the state dict."""
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state()")

    def set_extra_state(self, state: Any) -> None:
        """Take back what `get_extra_state` returned."""
        raise RuntimeError(f"{type(self).__name__} does not define set_extra_state()")

    def _persistent_tensors(self) -> dict[str, Tensor]:
        return {
            name: tensor
            for name, tensor in (*self._parameters.items(), *self._buffers.items())
            if tensor is not None and name not in self._non_persistent_buffers_set
        }

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        for name, tensor in self._persistent_tensors().items():
            destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
        if type(self).get_extra_state is not Module.get_extra_state:
            destination[prefix + _EXTRA_STATE] = self.get_extra_state()

    def state_dict(
        self, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """Parameters and persistent buffers by dotted path. They share the module's memory."""
        if destination is None:
            destination = OrderedDict()
            destination._metadata = OrderedDict()
        local_metadata = {"version": self._version}
        if hasattr(destination, "_metadata"):
            destination._metadata[prefix[:-1]] = local_metadata
        for hook in self._state_dict_pre_hooks.values():
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                inner = f"{prefix}{name}."
                child.state_dict(destination=destination, prefix=inner, keep_vars=keep_vars)
        state: dict[str, Any] = destination
        for hook in self._state_dict_hooks.values():
            if (answer := hook(self, state, prefix, local_metadata)) is not None:
                state = answer
        return state

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Load this module's own entries, and append what goes wrong to the three lists."""
        reports = (missing_keys, unexpected_keys, error_msgs)
        for hook in list(self._load_state_dict_pre_hooks.values()):
            hook(state_dict, prefix, local_metadata, strict, *reports)
        assign = local_metadata.get("assign_to_params_buffers", False)
        own = self._persistent_tensors()
        expected = [prefix + name for name in own]
        for key, (name, tensor) in zip(expected, own.items()):
            if key in state_dict:
                if problem := load_tensor(self, name, tensor, key, state_dict[key], assign):
                    error_msgs.append(problem)
        if type(self).set_extra_state is not Module.set_extra_state:
            expected.append(key := prefix + _EXTRA_STATE)
            if key in state_dict:
                self.set_extra_state(state_dict[key])
        if strict:
            missing_keys.extend(key for key in expected if key not in state_dict)
            known = set(expected)
            for key in state_dict:
                child, dot, _ = key.removeprefix(prefix).partition(".")
                if key.startswith(prefix) and not (child in self._modules if dot else key in known):
                    unexpected_keys.append(key)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copy values in, and return the missing and unexpected keys; `strict` allows none.

        With `assign`, the module takes the tensors themselves, dtype and device included.
        """
        return load_tree(self, state_dict, strict, assign)


class _WrappedHook:
    """A load hook and, if it wants one, its module. PyTorch's pickles hold the same fields."""

    def __init__(self, hook: Hook, module: Module | None = None) -> None:
        self.__setstate__({"hook": hook, "with_module": module is not None, "module": module})

    def __call__(self, *args: Any) -> Any:
        return self.hook(*args) if self.module is None else self.hook(self.module(), *args)

    def __getstate__(self) -> dict[str, Any]:
        module = None if self.module is None else self.module()
        return {"hook": self.hook, "with_module": module is not None, "module": module}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.hook = state["hook"]
        # The module holds this hook, so a strong reference would form a cycle.
        self.module = weakref.ref(state["module"]) if state["with_module"] else None


def _convert_in_place(tensor: Tensor, convert: Callable[[Tensor], Tensor]) -> None:
    with gg.no_grad():
        source = tensor.data if is_lazy(tensor) else tensor
        converted = convert(source)
    if converted is not source:
        tensor.data = converted
