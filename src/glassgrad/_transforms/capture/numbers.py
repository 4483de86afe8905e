"""What `item()` gives during a capture: a number that notes whether the program looks at it.

One that is only returned or stored is read again at each replay. Any other must be the same.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

_ARITHMETIC = "add sub mul truediv floordiv mod pow".split()
_OTHERS = """
    eq ne lt le gt ge hash bool neg pos abs int float index round trunc floor ceil repr str format
    divmod rdivmod and rand or ror xor rxor lshift rlshift rshift rrshift invert getnewargs
""".split()
_LONGEST_FORMULA = 32
# The operations that lead from the value that was read to a number, each with its other operand.
Formula = tuple[tuple[Callable[[Any, Any], Any], Any], ...]


class Reading:
    """One call of `item()`."""

    expected: bytes

    def __init__(self, place: Any, value: Any, site: Any) -> None:
        self.place, self.value, self.site, self.is_used = place, value, site, False

    def item(self) -> Any:
        return watched(self.value, self, ())


class Watched:
    reading: Reading
    formula: Formula
    plain: Any

    def __reduce__(self) -> tuple[Any, ...]:
        self.reading.is_used = True
        return type(self.plain), (self.plain,)


def applied(formula: Formula, value: Any) -> Any:
    for action, operand in formula:
        value = action(value, operand)
    return value


def watched(value: Any, reading: Reading, formula: Formula) -> Any:
    if type(value) not in _CLASSES or len(formula) > _LONGEST_FORMULA:
        reading.is_used = True
        return value
    number = _CLASSES[type(value)](value)
    number.reading, number.formula, number.plain = reading, formula, value
    return number


def _noting(name: str, kind: type) -> Callable[..., Any]:
    def method(self: Any, *others: Any) -> Any:
        for number in (self, *others):
            if isinstance(number, Watched):
                number.reading.is_used = True
        return getattr(kind, name)(self, *others)

    return method


def _following(name: str, kind: type) -> Callable[..., Any]:
    """Scaling and shifting by a plain number are done again at each replay."""
    action, noting = getattr(operator, name), _noting(f"__{name}__", kind)

    def method(self: Any, other: Any, *rest: Any) -> Any:
        if type(other) not in (int, float) or not other:
            return noting(self, other, *rest)
        return watched(action(self.plain, other), self.reading, (*self.formula, (action, other)))

    return method


def _class_for(kind: type) -> type:
    names = [f"__{name}__" for name in (*_OTHERS, *_ARITHMETIC, *[f"r{n}" for n in _ARITHMETIC])]
    names += [
        name for name in vars(kind) if not name.startswith("_") and callable(vars(kind)[name])
    ]
    methods = {name: _noting(name, kind) for name in names if hasattr(kind, name)}
    methods |= {f"__{name}__": _following(name, kind) for name in ("add", "sub", "mul", "truediv")}
    methods |= {f"__r{name}__": methods[f"__{name}__"] for name in ("add", "mul")}
    return type(kind.__name__, (Watched, kind), methods)


_CLASSES: dict[type, Any] = {kind: _class_for(kind) for kind in (int, float)}
