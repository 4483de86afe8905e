"""The instructions, loops and statements of the user's code."""

from __future__ import annotations

import ast
import bisect
import dis
import functools
import itertools
import linecache
import textwrap
import warnings
from types import CodeType
from typing import NamedTuple

from glassgrad._core.sites import Site, line_number, printable_lines

_LOADS = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST")
_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")


class Loop(NamedTuple):
    start: int  # offsets in the bytecode
    end: int
    head: int  # of an instruction on the line of its `for` or `while`

    def covers(self, offset: int) -> bool:
        return self.start <= offset < self.end


class Statement(NamedTuple):
    first: int  # line numbers
    last: int
    text: str


class Listing:
    """What the bytecode of one function says. It needs no source file."""

    def __init__(self, code: CodeType) -> None:
        self.code = code
        self._program = program = list(dis.get_instructions(code))
        # Python 3.11 makes a call at either of two instructions.
        self._starts = [
            step.offset
            for before, step in zip([None, *program], program)
            if before is None or before.opname != "PRECALL"
        ]
        fors = [Loop(s.offset, s.argval, s.offset) for s in program if s.opname == "FOR_ITER"]
        heads = {loop.start for loop in fors}
        whiles = {
            step.argval: self._while(step.argval, step.offset + 1)
            for before, step in zip(program, program[1:])
            if "JUMP_BACKWARD" in step.opname
            and "NO_INTERRUPT" not in step.opname
            and before.opname != "POP_EXCEPT"  # a handler's way back
            and not {step.argval, step.argval + 2} & heads  # a long `for` has a prefix
        }
        self.loops = sorted([*fors, *whiles.values()], key=lambda loop: loop.end - loop.start)

    def _while(self, start: int, end: int) -> Loop:
        # Where its test lies depends on Python's version, but it always has the first line.
        lines = [(line, at) for at, _, line in self.code.co_lines() if line and start <= at < end]
        return Loop(start, end, min(lines, default=(0, start))[1])

    def instruction(self, offset: int) -> int:
        """One offset for each instruction: a frame's own moves as Python specialises the code."""
        return self._starts[max(bisect.bisect_right(self._starts, offset) - 1, 0)]

    def calls_of(self, name: str) -> list[int]:
        """The offsets at which it calls a function by this name."""
        found, starts = [], set()
        for step, following in itertools.pairwise(self._program):
            start = _start_of(step)
            if step.opname.startswith(_LOADS) and step.argval == name:
                starts.add(start)
            elif "_LOAD_FAST" in step.opname and following.opname == "PUSH_NULL":
                # Python 3.13 joins two instructions, and keeps only the position of the first.
                if step.argval[1] == name:
                    starts.add(_start_of(following))
            elif step.opname in _CALLS and start in starts:
                starts.remove(start)
                found.append(self.instruction(step.offset))
        return found

    def repeats(self, first: int, second: int) -> bool:
        """Whether one loop holds both offsets."""
        return any(loop.covers(first) and loop.covers(second) for loop in self.loops)


def _start_of(step: dis.Instruction) -> tuple[int | None, int | None] | None:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


class Reader:
    """Reads each function and file once. Code is keyed by `id`, as it is slow to hash."""

    def __init__(self) -> None:
        self._listings: dict[int, Listing] = {}
        self._statements: dict[tuple[int, int], Statement] = {}
        self._spans = functools.cache(_statement_spans)

    def listing(self, code: CodeType) -> Listing:
        if id(code) not in self._listings:
            self._listings[id(code)] = Listing(code)
        return self._listings[id(code)]

    def instruction(self, site: Site) -> int:
        return self.listing(site[0]).instruction(site[1])

    def statement(self, site: Site) -> Statement:
        """The whole statement at `site`; of a compound one, its head."""
        key = id(self.listing(site[0])), site[1]
        if key not in self._statements:
            file, line = site[0].co_filename, line_number(site)
            first, last = self._spans(file).get(line, (line, line))
            text = textwrap.dedent("".join(linecache.getlines(file)[first - 1 : last]))
            self._statements[key] = Statement(
                first, last, printable_lines(text.expandtabs().strip())
            )
        return self._statements[key]


def _statement_spans(file: str) -> dict[int, tuple[int, int]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):  # it has been edited since, or is a cell with magics
        return {}
    spans: dict[int, tuple[int, int]] = {}
    for node in ast.walk(tree):  # outermost first
        if isinstance(node, ast.stmt):
            body = getattr(node, "body", None)
            last = max(node.lineno, body[0].lineno - 1 if body else node.end_lineno or 0)
            spans |= dict.fromkeys(range(node.lineno, last + 1), (node.lineno, last))
    return spans
