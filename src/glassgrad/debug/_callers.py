"""Who asked for the running op: the public function, and the module around it."""

from __future__ import annotations

import os
import sys
import weakref
from types import FrameType
from typing import Any, NamedTuple

from glassgrad import _api, fft, linalg, special
from glassgrad._core.sites import IN_LIBRARY, printable
from glassgrad._core.tensor import Tensor
from glassgrad._graph.op import Op
from glassgrad.nn import Module, functional
from glassgrad.optim import Optimizer

_MODULE_CALL = Module.__call__.__code__
_LAYERS = os.path.dirname(_MODULE_CALL.co_filename)
_PUBLIC = {name for home in (_api, functional, linalg, fft, special) for name in home.__all__}
_PUBLIC |= {name for name in vars(Tensor) if name[0] != "_" or name.endswith("__")}
_PUBLIC -= {"backward", "grad", "__init__"}
_FUNCTION_OF = {"truediv": "div", "rtruediv": "div", "radd": "add", "rmul": "mul", "rsub": "sub"}
# Arguments that only say how results lie in memory.
_LAYOUT = ("strides", "dtype", "device", "how")


class Call(NamedTuple):
    name: str
    frame: FrameType


def public_call() -> Call | None:
    """The function that the program or a layer called, such as `dropout` or `Adam.step`."""
    found = None
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and IN_LIBRARY[(code := frame.f_code).co_filename]:
        name = code.co_name
        if name == "hooked_step" and isinstance(owner := frame.f_locals["args"][0], Optimizer):
            return Call(f"{type(owner).__name__}.step", frame)
        if code.co_filename.startswith(_LAYERS):
            break
        if name in _PUBLIC:
            name = name[2:-2] if name.startswith("__") else name
            found = Call(_FUNCTION_OF.get(name, name), frame)
        frame = frame.f_back
    return found


class ModuleNames:
    """Names the innermost running module by its path from an outer one."""

    def __init__(self) -> None:
        # By id, since a module may define equality.
        self._known: dict[int, tuple[weakref.ref[Module], str]] = {}

    def running(self) -> str | None:
        modules = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            if frame.f_code is _MODULE_CALL:
                modules.append(frame.f_locals["self"])
            frame = frame.f_back
        if not modules:
            return None
        for module in reversed(modules):
            if not self._knows(module):
                for path, each in module.named_modules(prefix=type(module).__name__):
                    kind = "" if each is module else f" ({type(each).__name__})"
                    self._known[id(each)] = weakref.ref(each), printable(path + kind)
        return self._known[id(modules[0])][1]

    def _knows(self, module: Module) -> bool:
        known = self._known.get(id(module))
        return known is not None and known[0]() is module


def settings_of(op: Op, args: tuple[Any, ...]) -> tuple[tuple[str, Any], ...]:
    """The arguments that are plain values, such as `dim`, with their names."""
    return tuple(
        (name, value)
        for name, value in zip(op.parameters, args)
        if name not in _LAYOUT and is_plain(value)
    )


def is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(is_plain, value))
    return type(value) in (bool, int, float, str)
