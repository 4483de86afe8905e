"""Hooks that apply to every module, and the call of a module that has hooks."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any, TypeAlias

from glassgrad._core.errors import warn_at_user
from glassgrad._core.grad_mode import is_grad_enabled
from glassgrad._graph.hooks import RemovableHandle
from glassgrad.nn.modules._backward_hooks import Hook, HookedCall, hook_last_node

Hooks: TypeAlias = "OrderedDict[int, Hook]"
Flags: TypeAlias = "OrderedDict[int, bool]"

_global_forward_pre_hooks: Hooks = OrderedDict()
_global_forward_hooks: Hooks = OrderedDict()
_global_forward_hooks_with_kwargs: Flags = OrderedDict()
_global_forward_hooks_always_called: Flags = OrderedDict()
_global_backward_pre_hooks: Hooks = OrderedDict()
_global_backward_hooks: Hooks = OrderedDict()
_global_last_node_hooks: Flags = OrderedDict()
_global_registration_hooks: dict[str, Hooks] = {
    "_parameters": OrderedDict(),
    "_buffers": OrderedDict(),
    "_modules": OrderedDict(),
}


def add_hook(
    hooks: Hooks, hook: Hook, *options: tuple[Flags, bool], prepend: bool = False
) -> RemovableHandle:
    """Store `hook`, and note its id in the table of each option that is on."""
    tables = [flags for flags, _ in options]
    # An unpickled module holds ids that another process gave out.
    while (handle := RemovableHandle(hooks, extra_dict=tables)).id in hooks:
        pass
    hooks[handle.id] = hook
    hooks.move_to_end(handle.id, last=not prepend)
    for flags, on in options:
        if on:
            flags[handle.id] = True
    return handle


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, args)` before the forward of every module."""
    return add_hook(_global_forward_pre_hooks, hook)


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """Call `hook(module, args, output)` after the forward of every module."""
    return add_hook(
        _global_forward_hooks,
        hook,
        (_global_forward_hooks_with_kwargs, with_kwargs),
        (_global_forward_hooks_always_called, always_call),
    )


def register_module_full_backward_pre_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, grad_output)` before the backward of every module."""
    return add_hook(_global_backward_pre_hooks, hook)


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, grad_input, grad_output)` after the backward of every module."""
    return add_hook(_global_backward_hooks, hook)


def register_module_backward_hook(hook: Hook) -> RemovableHandle:
    """Call `hook` with the gradients of the last operation of every module."""
    return add_hook(_global_backward_hooks, hook, (_global_last_node_hooks, True))


def register_module_parameter_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, parameter)` on each new parameter. It may return a substitute."""
    return add_hook(_global_registration_hooks["_parameters"], hook)


def register_module_buffer_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, buffer)` on each new buffer. It may return a substitute."""
    return add_hook(_global_registration_hooks["_buffers"], hook)


def register_module_module_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, child)` on each new submodule. It may return a substitute."""
    return add_hook(_global_registration_hooks["_modules"], hook)


def call_with_hooks(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    result = None
    called: set[int] = set()
    try:
        args, kwargs = _run_pre_hooks(module, args, kwargs)
        full_hooks, last_node_hooks = _backward_hooks(module)
        pre_hooks = [*_global_backward_pre_hooks.values(), *module._backward_pre_hooks.values()]
        call = None
        if (full_hooks or pre_hooks) and is_grad_enabled():
            call = HookedCall(module, pre_hooks, full_hooks, args)
            args = call.args
        result = module.forward(*args, **kwargs)
        for key in [*_global_forward_hooks, *module._forward_hooks]:
            called.add(key)
            result = _run_forward_hook(module, key, args, kwargs, result)
        if call is not None:
            result = call.leave(result)
        if last_node_hooks:
            hook_last_node(module, last_node_hooks, result)
        return result
    except Exception:
        always = [*_global_forward_hooks_always_called, *module._forward_hooks_always_called]
        for key in (key for key in always if key not in called):
            try:
                result = _run_forward_hook(module, key, args, kwargs, result)
            except Exception as error:
                warn_at_user(
                    "A forward hook with always_call=True raised an exception that was silenced, "
                    f"as another error was raised in forward: {error}",
                    UserWarning,
                )
        raise


def _run_pre_hooks(
    module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    for key, hook in [*_global_forward_pre_hooks.items(), *module._forward_pre_hooks.items()]:
        if key not in module._forward_pre_hooks_with_kwargs:
            if (answer := hook(module, args)) is not None:
                args = answer if isinstance(answer, tuple) else (answer,)
        elif (answer := hook(module, args, kwargs)) is not None:
            if not (isinstance(answer, tuple) and len(answer) == 2):
                raise RuntimeError(
                    "forward pre-hook must return None or a tuple of (new_args, new_kwargs), "
                    f"but got {answer}."
                )
            args, kwargs = answer
    return args, kwargs


def _run_forward_hook(
    module: Any, key: int, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any
) -> Any:
    hook = module._forward_hooks.get(key, _global_forward_hooks.get(key))
    if hook is None:  # An earlier hook removed it.
        return result
    if key in module._forward_hooks_with_kwargs or key in _global_forward_hooks_with_kwargs:
        answer = hook(module, args, kwargs, result)
    else:
        answer = hook(module, args, result)
    return result if answer is None else answer


def _backward_hooks(module: Any) -> tuple[list[Hook], list[Hook]]:
    """The hooks that see the whole module, and those that see its last node."""
    full: list[Hook] = []
    last_node: list[Hook] = []
    for key, hook in _global_backward_hooks.items():
        (last_node if key in _global_last_node_hooks else full).append(hook)
    (full if module._is_full_backward_hook else last_node).extend(module._backward_hooks.values())
    return full, last_node
