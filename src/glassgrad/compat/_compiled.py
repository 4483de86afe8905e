"""What `compile` returns for a function and for a module, and what `run --compile` does."""

from __future__ import annotations

import functools
import sys
import threading
import types
from collections.abc import Callable
from typing import Any, cast

from glassgrad._transforms.capture.compiled import Compiled
from glassgrad._transforms.capture.owners import automatic
from glassgrad.nn.modules.module import Module

_PREFIX = "_orig_mod."
# Under `run --compile`: the calls of one kind before a module is captured, and how many modules.
_PATIENCE, _MOST_MODULES = 8, 64


def _name_of(thing: Any) -> str:
    return str(getattr(thing, "__qualname__", None) or type(thing).__qualname__)


def _compile_again(original: Any) -> tuple[Any, ...]:
    """For pickling and copying. Tapes are left behind, and captured anew."""
    return sys.modules["glassgrad.compat.compiler"].compile, (original,)


class CompiledFunction:
    def __init__(self, function: Callable[..., Any], must_capture: bool) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._compiled = Compiled(_name_of(function), must_capture=must_capture)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._compiled.call(self._function, args, kwargs)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        is_method = instance is not None and isinstance(self._function, types.FunctionType)
        return types.MethodType(self, instance) if is_method else self

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_function"), name)

    def __reduce__(self) -> Any:
        # Under a decorator, the function's own name leads here.
        found: Any = sys.modules.get(self.__module__)
        for part in _name_of(self._function).split("."):
            found = getattr(found, part, None)
        return _name_of(self._function) if found is self else _compile_again(self._function)

    def __repr__(self) -> str:
        return f"<compiled {self._function!r}>"


def compiled_module(module: Module, must_capture: bool) -> Module:
    """Another instance of its class that has the very same attributes, and a compiled call."""
    module = getattr(module, "_orig_mod", module)
    try:
        twin: Module = object.__new__(_subclass_of(cast(Any, type(module))))
    except TypeError:  # The class refuses subclasses.
        module.compile(fullgraph=must_capture)
        return module
    compiled = Compiled(_name_of(module), must_capture=must_capture)
    for name, value in (("__dict__", vars(module)), ("_orig_mod", module), ("_compiled", compiled)):
        object.__setattr__(twin, name, value)
    return twin


@functools.lru_cache(256)
def _subclass_of(kind: Any) -> type:
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not hasattr(self, "_orig_mod"):  # made by `type(compiled)(...)`
            return kind.__call__(self, *args, **kwargs)
        return self._compiled.call(self._orig_mod, args, kwargs)

    def attribute(self: Any, name: str) -> Any:
        if name in ("_orig_mod", "_compiled") or not hasattr(self, "_orig_mod"):
            return kind.__getattr__(self, name)
        return getattr(self._orig_mod, name)

    def load(self: Any, state: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> Any:
        for key in [key for key in state if key.startswith(prefix + _PREFIX)]:
            state[prefix + key.removeprefix(prefix + _PREFIX)] = state.pop(key)
        return kind._load_from_state_dict(self, state, prefix, *args, **kwargs)

    def reduce(self: Any, protocol: int) -> Any:
        return (
            _compile_again(self._orig_mod)
            if hasattr(self, "_orig_mod")
            else kind.__reduce_ex__(self, protocol)
        )

    members = {"__call__": call, "__getattr__": attribute, "_load_from_state_dict": load}
    members |= {"__reduce_ex__": reduce, "__slots__": ("_compiled", "_orig_mod")}  # type: ignore[dict-item]
    names = {
        "__module__": kind.__module__,
        "__qualname__": kind.__qualname__,
        "__doc__": kind.__doc__,
    }
    made: type = type(kind)(kind.__name__, (kind,), members | names)
    return made


class _Depth(threading.local):
    is_inside = False


def compile_outermost_modules() -> None:
    """From now on, capture the calls of modules that no other module makes, where that pays."""
    plain, depth = Module.__call__, _Depth()
    if hasattr(plain, "__wrapped__"):
        return

    @functools.wraps(plain)
    def call(self: Module, /, *args: Any, **kwargs: Any) -> Any:
        if depth.is_inside or type(self).__hash__ is not object.__hash__:
            return plain(self, *args, **kwargs)
        if (compiled := automatic.get(self)) is None:
            # A capture keeps its module alive, so a sweep would keep every model that it tries.
            for other, earlier in list(automatic.items()):
                if type(other) is type(self):
                    earlier.release()
            if len(automatic) >= _MOST_MODULES:
                return plain(self, *args, **kwargs)
            compiled = automatic[self] = Compiled(_name_of(self), patience=_PATIENCE)
        depth.is_inside = True
        try:
            return compiled.call(plain, (self, *args), kwargs)
        finally:
            depth.is_inside = False

    Module.__call__ = call  # type: ignore[method-assign]
