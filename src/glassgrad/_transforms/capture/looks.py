"""Finds where a call may have looked at a watched number without the number's knowing.

Code written in C takes the value of an `int` or a `float` without asking it: `math.exp(x)`,
`100.0 * count`, `items[count]`. So the functions that have held such a number are read for those.
"""

from __future__ import annotations

import collections
import dis
import functools
import itertools
import os
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from glassgrad._core.attributes import attributes_of
from glassgrad._core.sites import Site
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import Node
from glassgrad._transforms.capture import numbers
from glassgrad._transforms.capture.guards import PLAIN, Cell, Snapshot
from glassgrad._transforms.capture.lines import NUMERIC, PRIVATE, PUBLIC, Lines, origin_of
from glassgrad._transforms.capture.numbers import Watched

_NATIVE = frozenset("math cmath numpy scipy operator _operator itertools _bisect".split())
_CONSTANTS = ("pi", "e", "tau", "inf", "nan")
_TAKE_FLOATS = frozenset(("complex", "sum"))
_TAKE_INTS = _TAKE_FLOATS | frozenset(
    """
    range enumerate slice min max sorted divmod pow round bin oct hex chr bytes pop insert index
    count rotate sort split zfill ljust rjust center
""".split()
)
# These hand a number to one op, as it is.
_ARITHMETIC = frozenset(
    f"__{prefix}{name}__" for name in ("add", "sub", "mul", "truediv") for prefix in ("", "r", "i")
) | {"mul", "mul_", "div"}
# These hand it to the user's code, or to a call that each replay makes.
_PASS_ON = ("unrecorded.", "Mode.__call__.", "Compiled.call", "Effects.call")
_BETWEEN = ("/overrides/_", "/sparse/_routes.py", "/autograd/function.py")
_OPERATORS = (
    "BINARY_",
    "COMPARE_OP",
    "CONTAINS_OP",
    "STORE_SUBSCR",
    "STORE_SLICE",
    "DELETE_SUBSCR",
)
_NAMED = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD")
_DEEPEST, _MANY = 4, 256


class _Instruction(NamedTuple):
    line: int | None
    offsets: range
    kind: str
    argument: Any
    symbol: str
    is_jump_target: bool


@functools.lru_cache(2048)
def _instructions(code: CodeType) -> list[_Instruction]:
    skipped = ("EXTENDED_ARG", "SWAP", "COPY", "PUSH_NULL")
    listed = [each for each in dis.get_instructions(code) if each.opname not in skipped]
    ends = [each.offset for each in listed[1:]] + [len(code.co_code)]
    return [
        _Instruction(
            each.positions and each.positions.lineno,
            range(each.offset, end),
            each.opname,
            each.argval,
            each.argrepr,
            each.is_jump_target,
        )
        for each, end in zip(listed, ends)
    ]


def _is_in_place(instruction: _Instruction) -> bool:
    return instruction.kind == "BINARY_OP" and instruction.symbol.endswith("=")


def _takes_literal(operator: _Instruction, before: _Instruction) -> bool:
    """Whether all that it has on its right is a literal. A slice has a start too."""
    is_alone = not (operator.is_jump_target or operator.kind.endswith("_SLICE"))
    return is_alone and before.kind in ("LOAD_CONST", "LOAD_SMALL_INT")


@functools.lru_cache(2048)
def _names_loaded(code: CodeType) -> frozenset[str]:
    """Those that it does more with than `name += ...`."""
    listed = _instructions(code)
    loads = collections.Counter(each.argument for each in listed if each.kind in _NAMED)
    for first, second in itertools.pairwise(listed):
        if _is_in_place(first) and second.kind in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"):
            loads[second.argument] -= 1
    return frozenset(+loads)


def _only_passes_on(code: CodeType) -> bool:
    """Whether it is glassgrad's, and lies between a call and an override or a custom `forward`."""
    path = code.co_filename.replace(os.sep, "/")
    return origin_of(path) == PUBLIC and any(part in path for part in _BETWEEN)


def _is_native(value: Any) -> bool:
    if isinstance(value, (np.ndarray, np.generic, complex)):
        return True
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in _NATIVE
    return callable(value) and (
        isinstance(value, np.ufunc)
        or str(getattr(value, "__module__", "")).partition(".")[0] in _NATIVE
    )


class Looks:
    def __init__(self, snapshot: Snapshot, lines: Lines) -> None:
        self.snapshot, self.lines = snapshot, lines
        # The names by which watched numbers can be reached.
        self.names: set[str] = set()
        # The functions that may have held one, and whether they had native code in a variable.
        self.holders: dict[CodeType, bool] = {}
        # The instructions that have called Python code, which a number would have told of.
        self.seen: dict[CodeType, set[int]] = collections.defaultdict(set)

    def names_for(self, cell: Cell) -> set[str]:
        """The names that lead to a cell, through any lists and dicts."""
        cells, holders, names = self.snapshot.cells, {id(cell.holder)}, {cell.name}
        for _ in range(_DEEPEST):
            outer = [each for each in cells if id(each.value) in holders and "[" in cell.name]
            names |= {each.name for each in outer}
            holders = {id(each.holder) for each in outer if "[" in each.name}
        return {name.partition("[")[0] for name in names}

    def is_loaded(self, cell: Cell, codes: Iterable[CodeType]) -> bool:
        """Whether any of these functions does more with the cell than `name += ...`."""
        names, is_dynamic = self.names_for(cell), self.snapshot.has_dynamic_names
        return any(is_dynamic or names & _names_loaded(code) for code in codes)

    def on_entry(self, frame: FrameType) -> None:
        code, caller = frame.f_code, frame.f_back or frame
        is_opaque = origin_of(code.co_filename) in (PRIVATE, NUMERIC)
        if caller.f_code in self.lines.ran:
            self.seen[caller.f_code].add(caller.f_lasti)
        elif is_opaque:
            return
        if code.co_filename == numbers.__file__:
            return
        if is_opaque and _only_passes_on(caller.f_code) and code.co_name != "forward":
            return
        # Only a custom Function reads what is in its `ctx`.
        given = [v for v in frame.f_locals.values() if not (is_opaque and isinstance(v, Node))]
        held = list(self._watched_in(given, 0))
        if not is_opaque:
            is_named = self.snapshot.has_dynamic_names or self.names & _names_loaded(code)
            if held or is_named:
                self.hold(frame)
        elif held and not code.co_qualname.startswith(_PASS_ON):
            given += [part for each in given if type(each) is tuple for part in each]
            if code.co_name not in _ARITHMETIC or not any(isinstance(g, Tensor) for g in given):
                for number in held:
                    number.formula.use()

    def _watched_in(self, values: Iterable[Any], depth: int) -> Iterator[Watched]:
        for value in values:
            kind = type(value)
            if issubclass(kind, Watched):
                yield value
            elif kind in PLAIN or issubclass(kind, (Tensor, type, ModuleType)) or depth == _DEEPEST:
                continue
            elif issubclass(kind, (list, tuple)):
                if len(value) < _MANY or not isinstance(value[0], Tensor):
                    yield from self._watched_in(value, depth + 1)
            elif issubclass(kind, dict):
                yield from self._watched_in(dict.values(value), depth + 1)
            elif kind is slice:
                yield from self._watched_in((value.start, value.stop, value.step), depth + 1)
            elif id(value) not in self.snapshot.objects and (fields := attributes_of(value)):
                if not kind.__module__.startswith(__package__ or ""):
                    yield from self._watched_in(fields.values(), depth + 1)

    def hold(self, frame: FrameType | None) -> None:
        """This function has a number, which it may return to those that called it."""
        while frame is not None:
            code = frame.f_code
            is_ours = origin_of(code.co_filename) == PRIVATE or _only_passes_on(code)
            if code not in self.holders and not is_ours:
                self.holders[code] = any(map(_is_native, frame.f_locals.values()))
            frame = frame.f_back

    def unseen(self, kind: type, from_start: bool) -> Site | None:
        """A place where a number of this type may have been read. It was there at the start, or
        since the first call of `item()`."""
        cells = [cell for cell in self.snapshot.cells if not isinstance(cell.holder, Tensor)]
        native = {cell.name for cell in cells if _is_native(cell.value)}
        # A module's functions have the names of tensors' methods, and count as the module does.
        modules = {id(vars(cell.value)) for cell in cells if isinstance(cell.value, ModuleType)}
        attributes = {c.name for c in cells if _is_native(c.value) and id(c.holder) not in modules}
        later = self.lines.later or ()
        for code, lines in self.lines.ran.items():
            if code in self.holders:
                if not from_start and None not in lines:
                    lines = {line for each, line in later if each is code}
                offset = self._unseen_in(code, lines, kind, native | _NATIVE | {"np"}, attributes)
                if offset is not None:
                    return code, offset
        return None

    def _unseen_in(
        self, code: CodeType, lines: set[Any], kind: type, native: set[str], attributes: set[str]
    ) -> int | None:
        listed, takers = _instructions(code), _TAKE_INTS if kind is int else _TAKE_FLOATS
        imported = [each.argument for each in listed if each.kind == "IMPORT_NAME"]
        has_native = self.holders[code] or any(n.partition(".")[0] in _NATIVE for n in imported)
        has_native |= any(type(each.argument) is complex for each in listed)
        for before, each, after in zip(listed, listed[1:], [*listed[2:], listed[-1]]):
            if each.line not in lines and None not in lines:
                continue
            is_silent = self.seen[code].isdisjoint(each.offsets)
            if each.kind in ("LOAD_GLOBAL", "LOAD_DEREF"):
                is_constant = after.kind == "LOAD_ATTR" and after.argument in _CONSTANTS
                found = each.argument in takers or (each.argument in native and not is_constant)
            elif each.kind in _NAMED:
                is_method = each.argument in takers and hasattr(Tensor, each.argument)
                found = each.argument in attributes or (each.argument in takers and not is_method)
            elif each.kind.startswith(_OPERATORS):
                # A number on the left is always asked.
                is_literal = _takes_literal(each, before)
                # The key of `table[key] += ...` has been judged where it was read.
                is_literal |= each.kind == "STORE_SUBSCR" and _is_in_place(before)
                found = is_silent and not is_literal and (kind is int or "%" in each.symbol)
                found |= is_silent and has_native
            else:
                found = (
                    has_native
                    and is_silent
                    and each.kind in ("CALL", "CALL_KW", "CALL_FUNCTION_EX")
                )
            if found:
                return each.offsets[0]
        return None
