"""A Python number that may differ at each call, and notes during a capture what is done with it.

Arithmetic on it is done again at each replay. Anything else *uses* it, which fixes its value.
"""

from __future__ import annotations

import collections
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from glassgrad._core.sites import Site, user_site
from glassgrad._core.tensor import Tensor

_ARITHMETIC = "add sub mul truediv floordiv mod pow".split()
_COMPARISONS = "eq ne lt le gt ge".split()
_OTHERS = """
    hash pos int float index round trunc floor ceil repr str format divmod rdivmod and rand or ror
    xor rxor lshift rlshift rshift rrshift invert getnewargs
""".split()
_LARGEST_FORMULA, _MOST_TESTS, _MOST_REMEMBERED = 64, 64, 32
Maker: TypeAlias = Callable[[Any], Any]


class Watch:
    """What the numbers of one call share."""

    def __init__(self) -> None:
        # Off, numbers stay plain, and count as used.
        self.is_on = True
        # What the given numbers must make of some formulas, for the call to go the same way.
        self.tests: dict[Formula, Any] = {}
        self.latest: collections.deque[Watched] = collections.deque(maxlen=_MOST_REMEMBERED)


class Reading:
    """Where a number comes from: `item()`, an optimizer, or what the call is given."""

    # Of `item()`: where a tape leaves it, and the bytes that it had.
    place: Any = None
    expected: bytes

    def __init__(
        self, watch: Watch, value: Any, name: str, site: Site | None, is_given: bool = False
    ) -> None:
        self.watch, self.value, self.name, self.site = watch, value, name, site
        self.is_given, self.is_used = is_given, False

    def use(self, site: Site | None) -> None:
        if not self.is_used:
            self.is_used, self.site = True, site or self.site

    def number(self) -> Any:
        if not self.watch.is_on or type(self.value) not in _CLASSES:
            self.use(None)
            return self.value
        return _watched(self.value, Formula(None, (self,), 1, frozenset((self,))))


class Formula(NamedTuple):
    """`action(*operands)`. Without an action, a reading, or a constant and its text."""

    action: Callable[..., Any] | None
    operands: tuple[Any, ...]
    size: int
    readings: frozenset[Reading]

    @property
    def is_given(self) -> bool:
        """Whether it can be worked out before a replay starts."""
        return all(reading.is_given for reading in self.readings)

    def use(self) -> None:
        for reading in self.readings:
            reading.use(user_site())

    def maker(self, of_item: Callable[[Reading], Maker] | None = None) -> Maker:
        action, first = self.action, self.operands[0]
        if action is None and not self.readings:
            return lambda frame: first
        if action is None:
            return of_item(first) if of_item and first.place else lambda frame: frame.made[first]
        left, *others = [operand.maker(of_item) for operand in self.operands]
        if not others:
            return lambda frame: action(left(frame))
        (right,) = others
        return lambda frame: action(left(frame), right(frame))


class Watched:
    formula: Formula
    plain: Any

    def __reduce__(self) -> tuple[Any, ...]:
        self.formula.use()
        return type(self.plain), (self.plain,)


def _watch_of(formula: Formula) -> Watch:
    return next(iter(formula.readings)).watch


def _watched(value: Any, formula: Formula) -> Any:
    if type(value) not in _CLASSES or formula.size > _LARGEST_FORMULA:
        formula.use()
        return value
    number = _CLASSES[type(value)](value)
    number.formula, number.plain = formula, value
    _watch_of(formula).latest.append(number)
    return number


def _formula_of(number: Any) -> Formula:
    if isinstance(number, Watched):
        return number.formula
    return Formula(None, (number, repr(number)), 1, frozenset())


def _combined(action: Callable[..., Any], *parts: Formula) -> Formula:
    readings = frozenset().union(*[part.readings for part in parts])
    return Formula(action, parts, 1 + sum(part.size for part in parts), readings)


def _expect(formula: Formula, outcome: Any) -> None:
    tests = _watch_of(formula).tests
    if formula.is_given and (formula in tests or len(tests) < _MOST_TESTS):
        tests[formula] = outcome
    else:
        formula.use()


def _plain(value: Any) -> Any:
    return value.plain if isinstance(value, Watched) else value


def _using(name: str, kind: type) -> Callable[..., Any]:
    def method(self: Any, *others: Any, **options: Any) -> Any:
        for number in (self, *others):
            if isinstance(number, Watched):
                number.formula.use()
        return getattr(kind, name)(self.plain, *map(_plain, others), **options)

    return method


def _binary(name: str, kind: type, is_reflected: bool) -> Callable[..., Any]:
    action, using = getattr(operator, name), _using(f"__{'r' * is_reflected}{name}__", kind)

    def method(self: Any, other: Any, *rest: Any) -> Any:
        if isinstance(other, Tensor):
            return NotImplemented
        if rest or type(_plain(other)) not in _CLASSES:
            return using(self, other, *rest)
        left, right = (other, self) if is_reflected else (self, other)
        formula = _combined(action, _formula_of(left), _formula_of(right))
        try:
            result = action(_plain(left), _plain(right))
        except ArithmeticError:
            formula.use()
            raise
        # A replay must know beforehand that the arithmetic will not raise.
        if name in _COMPARISONS:
            _expect(formula, result)
            return result
        if name == "pow" and (isinstance(right, Watched) or not 0 < right <= 1 or formula.is_given):
            _expect(_combined(type, formula), type(result))
        elif name in ("truediv", "floordiv", "mod") and isinstance(right, Watched):
            bool(right)
        return _watched(result, formula)

    return method


def _unary(action: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda self: _watched(action(self.plain), _combined(action, self.formula))


def _truth(self: Any) -> bool:
    _expect(_combined(bool, self.formula), bool(self.plain))
    return bool(self.plain)


def _part(name: str) -> property:
    def read(self: Any) -> Any:
        self.formula.use()
        return getattr(self.plain, name)

    return property(read)


def _class_for(kind: type) -> type:
    public = [name for name in vars(kind) if not name.startswith("_")]
    names = [f"__{name}__" for name in _OTHERS if hasattr(kind, f"__{name}__")]
    names += [name for name in public if type(vars(kind)[name]) is type(int.bit_length)]
    members: dict[str, Any] = {name: _using(name, kind) for name in names}
    members |= {name: _part(name) for name in public if not callable(vars(kind)[name])}
    members |= {f"__{name}__": _binary(name, kind, False) for name in _ARITHMETIC + _COMPARISONS}
    members |= {f"__r{name}__": _binary(name, kind, True) for name in _ARITHMETIC}
    members |= {"__neg__": _unary(operator.neg), "__abs__": _unary(abs), "__bool__": _truth}
    members["__class__"] = property(lambda self: kind)
    return type(kind.__name__, (Watched, kind), members)


_CLASSES: dict[type, Any] = {kind: _class_for(kind) for kind in (int, float)}
