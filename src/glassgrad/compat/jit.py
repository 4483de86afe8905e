"""`torch.jit`. Scripting and tracing return the Python code, which runs as it is."""

from __future__ import annotations

from typing import Any, Final, TypeVar

from glassgrad import nn
from glassgrad._namespace import lazy_attributes
from glassgrad.compat._unchanged import unchanged

__all__ = [
    "Final",
    "ScriptModule",
    "TracerWarning",
    "annotate",
    "export",
    "ignore",
    "interface",
    "is_scripting",
    "is_tracing",
    "script",
    "script_if_tracing",
    "script_method",
    "trace",
    "unused",
]

_T = TypeVar("_T")

export = ignore = interface = script_if_tracing = script_method = unused = unchanged


class ScriptModule(nn.Module):
    """A plain module, for code that subclasses this or tests for it."""


class TracerWarning(Warning):
    """Never emitted. Programs name it in their warning filters."""


def script(obj: _T, *options: Any, **named_options: Any) -> _T:
    """Return `obj` itself."""
    return obj


def trace(func: _T, example_inputs: Any = None, *options: Any, **named_options: Any) -> _T:
    """Return `func` itself, without running it. Its branches stay live."""
    return func


def annotate(the_type: object, the_value: _T) -> _T:
    """Return `the_value`."""
    return the_value


def is_scripting() -> bool:
    """Return False."""
    return False


is_tracing = is_scripting

__getattr__ = lazy_attributes(__name__, path="jit")
