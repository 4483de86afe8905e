"""The base class of every layer and model."""

from __future__ import annotations

import importlib
import textwrap
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

from glassgrad import _api as gg
from glassgrad._core.devices import DeviceLike
from glassgrad._core.sites import printable
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.unrecorded import SETS_GRAD, unrecorded
from glassgrad._graph.hooks import RemovableHandle
from glassgrad._graph.messages import origin_of
from glassgrad._namespace import publish as _publish
from glassgrad.nn.modules._assignments import check_plain_attribute, note_leaving
from glassgrad.nn.modules._backward_hooks import Hook
from glassgrad.nn.modules._hooks import (
    Flags,
    Hooks,
    _global_backward_hooks,
    _global_backward_pre_hooks,
    _global_forward_hooks,
    _global_forward_pre_hooks,
    _global_registration_hooks,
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
from glassgrad.nn.modules._lookup import REGISTRIES, add_shortcut, class_names
from glassgrad.nn.parameter import Buffer, Parameter, is_lazy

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

_KINDS = {"_parameters": "parameter", "_buffers": "buffer", "_modules": "module"}
_EXTRA_STATE_KEY_SUFFIX = "_extra_state"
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
        f'Module [{printable(type(self).__name__)}] is missing the required "forward" function'
    )


class Module:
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
    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Any]
    _non_persistent_buffers_set: set[str]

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
        state = self.__dict__.copy()
        if hasattr(state.get("forward"), "_compiled"):  # It is bound to this very module.
            del state["forward"]
        # A history cannot be copied, so a weight that a hook derives gets a new one on arrival.
        for hook in _deriving_hooks(self):
            if isinstance(weight := state.get(hook.name), Tensor) and not weight.is_leaf:
                state[hook.name] = weight.detach().requires_grad_()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles from older versions of PyTorch lack some of the tables.
        self.__dict__.update(_fresh_state() | state)
        for hook in _deriving_hooks(self):
            hook._derive_again(self)

    def extra_repr(self) -> str:
        """The settings to show between the parentheses of the repr."""
        return ""

    def _child_lines(self) -> list[str]:
        return [f"({printable(name)}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        extra, children = self.extra_repr(), self._child_lines()
        if not children and "\n" not in extra:
            return f"{self._get_name()}({extra})"
        body = "\n".join([extra, *children] if extra else children)
        return f"{self._get_name()}(\n{textwrap.indent(body, '  ', lambda line: True)}\n)"

    # Members

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter. None reserves the name."""
        self._check_name("_parameters", name)
        self._check_member("_parameters", name, param, Parameter)
        if param is not None and param.grad_fn is not None:
            raise ValueError(
                f"Cannot assign non-leaf Tensor to parameter {name!r}. "
                f"Compute such a value in forward() instead.\n{origin_of(param)}"
            )
        self._store("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add state that moves with the module but is not trained, and is saved if `persistent`."""
        self._check_name("_buffers", name)
        self._check_member("_buffers", name, tensor, Tensor)
        self._store("_buffers", name, tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a submodule."""
        if module is not None and not isinstance(module, Module):
            raise TypeError(f"{type(module).__name__} is not a Module subclass")
        self._check_name("_modules", name)
        self._store("_modules", name, module)

    def register_module(self, name: str, module: Module | None) -> None:
        """Add a submodule, as `add_module` does."""
        self.add_module(name, module)

    def _check_initialized(self, registry: str) -> None:
        if registry not in self.__dict__:
            raise AttributeError(
                f"cannot assign {_KINDS[registry]} before Module.__init__() call: "
                f"call super().__init__() first in {type(self).__name__}.__init__"
            )

    def _check_name(self, registry: str, name: str) -> None:
        self._check_initialized(registry)
        kind = _KINDS[registry]
        if not isinstance(name, str):
            raise TypeError(f"{kind} name should be a string. Got {type(name).__name__}")
        if "." in name:
            raise KeyError(f'{kind} name can\'t contain ".", got: {name}')
        if not name:
            raise KeyError(f'{kind} name can\'t be empty string ""')
        if name not in self.__dict__[registry] and hasattr(self, name):
            raise KeyError(f"attribute '{name}' already exists")

    def _check_member(self, registry: str, name: str, value: object, expected: type) -> None:
        if value is not None and not isinstance(value, expected):
            kind = "child module" if registry == "_modules" else _KINDS[registry]
            wanted = "Module" if registry == "_modules" else expected.__name__
            raise TypeError(
                f"cannot assign '{type(value).__name__}' as {kind} {name!r} "
                f"({wanted} or None expected)"
            )

    def _store(self, registry: str, name: str, value: object) -> None:
        for hook in _global_registration_hooks[registry].values():
            if value is not None and (substitute := hook(self, name, value)) is not None:
                value = substitute
        if registry != "_buffers" and (old := self.__dict__[registry].get(name)) is not value:
            note_leaving(self, name, old)
        self.__dict__[registry][name] = value

    def _forget(self, name: str, keeping: str) -> None:
        """Free `name` for the registry `keeping`, where it holds its place in the order."""
        self._check_initialized(keeping)
        self.__dict__.pop(name, None)
        for registry in REGISTRIES:
            if registry != keeping:
                if registry != "_buffers":
                    note_leaving(self, name, self.__dict__[registry].get(name))
                self.__dict__[registry].pop(name, None)
        self._non_persistent_buffers_set.discard(name)

    def __getattr__(self, name: str) -> Any:
        state, cls = self.__dict__, type(self)
        for registry in REGISTRIES:
            if name in state.get(registry, ()):
                if cls.__getattr__ is Module.__getattr__:
                    add_shortcut(cls, registry, name)
                return state[registry][name]
        raise AttributeError(f"{cls.__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        state = self.__dict__
        if isinstance(value, Parameter):
            self._forget(name, keeping="_parameters")
            self.register_parameter(name, value)
        elif name in state.get("_parameters", ()):
            self.register_parameter(name, value)
        elif isinstance(value, Module):
            self._forget(name, keeping="_modules")
            self._store("_modules", name, value)
        elif name in state.get("_modules", ()):
            self._check_member("_modules", name, value, Module)
            self._store("_modules", name, value)
        elif isinstance(value, Tensor) and isinstance(value, Buffer):
            self._forget(name, keeping="_buffers")
            self.register_buffer(name, value, value.persistent)
        elif name in state.get("_buffers", ()):
            self._check_member("_buffers", name, value, Tensor)
            self._store("_buffers", name, value)
        else:
            if isinstance(value, Tensor) and value._edge is not None:
                check_plain_attribute(self, name, value)
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        for registry in REGISTRIES:
            if name in self.__dict__[registry]:
                if registry != "_buffers":
                    note_leaving(self, name, self.__dict__[registry][name])
                del self.__dict__[registry][name]
                self._non_persistent_buffers_set.discard(name)
                return
        super().__delattr__(name)

    def __dir__(self) -> list[str]:
        members = (name for registry in REGISTRIES for name in self.__dict__[registry])
        names = {*class_names(type(self)), *self.__dict__, *members}
        return sorted(name for name in names if not name[0].isdigit())

    def _get_name(self) -> str:
        return printable(type(self).__name__)

    def _get_member(self, name: str) -> Any:
        if not hasattr(self, name):
            raise AttributeError(f"{self._get_name()} has no attribute `{printable(name)}`")
        return getattr(self, name)

    def get_submodule(self, target: str) -> Module:
        """The submodule at a dotted path, such as "encoder.layers.0"."""
        module = self
        for name in target.split(".") if target else ():
            module = module._get_member(name)
            if not isinstance(module, Module):
                raise AttributeError(f"`{printable(name)}` is not an nn.Module")
        return module

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Put `module` at a dotted path. With `strict`, only replace one that exists."""
        if not target:
            raise ValueError("Cannot set the submodule without a target name!")
        if not isinstance(module, Module):
            raise ValueError(f"`module` is not an nn.Module, found {type(module)}")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            parent.get_submodule(name)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """The parameter at a dotted path."""
        path, _, name = target.rpartition(".")
        parameter = self.get_submodule(path)._get_member(name)
        if not isinstance(parameter, Parameter):
            raise AttributeError(f"`{printable(name)}` is not an nn.Parameter")
        return parameter

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at a dotted path."""
        path, _, name = target.rpartition(".")
        module = self.get_submodule(path)
        buffer: Tensor = module._get_member(name)
        if name not in module._buffers:
            raise AttributeError(f"`{printable(name)}` is not a buffer")
        return buffer

    def _named_members(
        self,
        get_members_fn: Callable[[Any], Iterable[tuple[str, Any]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        modules: Iterable[tuple[str, Module]] = [(prefix, self)]
        if recurse:
            modules = self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate)
        seen: set[Tensor] = set()
        for path, module in modules:
            for name, member in get_members_fn(module):
                if member is not None and member not in seen:
                    if remove_duplicate:
                        seen.add(member)
                    yield f"{path}.{name}" if path else name, member

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Each parameter with its dotted path. A shared one comes once, by default."""
        return self._named_members(
            lambda module: module._parameters.items(), prefix, recurse, remove_duplicate
        )

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Each parameter, once."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Each buffer with its dotted path. A shared one comes once, by default."""
        return self._named_members(
            lambda module: module._buffers.items(), prefix, recurse, remove_duplicate
        )

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """Each buffer, once."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Each direct submodule, once, with its name."""
        return self._named_members(lambda module: module._modules.items(), recurse=False)

    def children(self) -> Iterator[Module]:
        """Each direct submodule, once."""
        return (child for _, child in self.named_children())

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, parents first, with their dotted paths."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                path = f"{prefix}.{name}" if prefix else name
                yield from child.named_modules(memo, path, remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """This module and all below it, parents first."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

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

    @unrecorded(SETS_GRAD)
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
        """Compile `forward` in place, as `torch.compile` would. A copy of the module is eager."""
        if not hasattr(self.forward, "_compiled"):
            compiler = importlib.import_module("glassgrad.compat.compiler")
            vars(self)["forward"] = compiler.compile(self.forward, **kwargs)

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
        return self._apply(lambda tensor: tensor.cpu())

    def cuda(self, device: DeviceLike = None) -> Self:
        """Move to the GPU."""
        return self._apply(lambda tensor: tensor.to("cuda" if device is None else device))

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
            destination[prefix + _EXTRA_STATE_KEY_SUFFIX] = self.get_extra_state()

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
            expected.append(key := prefix + _EXTRA_STATE_KEY_SUFFIX)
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


def _deriving_hooks(module: Module) -> list[Any]:
    hooks = vars(module).get("_forward_pre_hooks", {})
    return [hook for hook in hooks.values() if hasattr(type(hook), "_derive_again")]


def _convert_in_place(tensor: Tensor, convert: Callable[[Tensor], Tensor]) -> None:
    with gg.no_grad():
        source = tensor.data if is_lazy(tensor) else tensor
        converted = convert(source)
    if converted is not source:
        tensor.data = converted


_publish(globals())
