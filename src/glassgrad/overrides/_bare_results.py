"""Results of a subclass have its class and none of its attributes, which its methods may need.

Where a method that overrides one of Tensor's fails for that reason, Tensor's own serves instead.
PyTorch raises there, so no program that runs on it can tell.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Iterable
from types import FunctionType, MemberDescriptorType
from typing import Any

from glassgrad._core.tensor import Tensor

# For each class, the attributes that its results have gone without.
_dropped: weakref.WeakKeyDictionary[type, set[str]] = weakref.WeakKeyDictionary()
_stand_ins: weakref.WeakSet[Callable[..., Any]] = weakref.WeakSet()
_UNTOUCHED = ("__init__", "__getattribute__", "__setattr__", "__delattr__", "__setstate__")


def note_operands(cls: type[Tensor], operands: Iterable[Any]) -> None:
    """Before a call whose results will be bare instances of `cls`."""
    if cls not in _dropped:
        _dropped[cls] = set()
        for base in cls.__mro__[: cls.__mro__.index(Tensor)]:
            for name, member in list(vars(base).items()):
                if type(member) is MemberDescriptorType:
                    _dropped[cls].add(name)
                elif _is_override(name, member):
                    setattr(base, name, _with_fallback(name, member))
    for operand in operands:
        if isinstance(operand, cls):
            _dropped[cls].update(vars(operand))
        elif isinstance(operand, list | tuple):
            note_operands(cls, operand)


def _is_override(name: str, member: Any) -> bool:
    is_method = type(member) is FunctionType and callable(getattr(Tensor, name, None))
    return is_method and name not in _UNTOUCHED and member not in _stand_ins


def _with_fallback(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def stand_in(self: Tensor, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return method(self, *args, **kwargs)
        except AttributeError as error:
            is_dropped = error.obj is self and error.name in _dropped.get(type(self), ())
            if not is_dropped or vars(self):
                raise
        plain = Tensor.as_subclass(self, Tensor) if name in ("__repr__", "__str__") else self
        return getattr(Tensor, name)(plain, *args, **kwargs)

    _stand_ins.add(stand_in)
    return stand_in
