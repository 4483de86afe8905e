"""What a statement of the user's program does, read from its bytecode.

Reference counts cannot say whether it keeps a value: since Python 3.14, a local variable counts the
same as a temporary.
"""

from __future__ import annotations

import dis
from types import CodeType
from typing import Any

from glassgrad._core.sites import Site, line_number

_ASSIGNMENTS = ("STORE_SUBSCR", "STORE_SLICE", "STORE_ATTR")
_MOST_VERDICTS = 1024

# Keyed by `id`, as a code object hashes all its contents each time. The value keeps it alive.
_verdicts: dict[tuple[int, int, int], tuple[bool, CodeType]] = {}


def reads_attribute(site: Site, name: str) -> bool:
    """Whether the line of `site` reads an attribute of that name."""
    line = line_number(site)
    return any(
        step.opname == "LOAD_ATTR" and step.argval == name and step.positions.lineno == line
        for step in dis.get_instructions(site[0])
        if step.positions is not None
    )


def is_discarded(made: Site, used: Site) -> bool:
    """Whether one statement makes a value, assigns into it or passes it to a call, and drops it.

    True of `x[i]` in `x[i][0] = 1`, `x[i].zero_()` and `zeros_(x[i])`, but not in `x[i] += 1` or
    `y = x[i].zero_()`. With one site for both, it asks whether that call's result is dropped.
    """
    code = made[0]
    if code is not used[0]:
        return False
    key = id(code), made[1], used[1]
    if (known := _verdicts.get(key)) is None:
        if len(_verdicts) >= _MOST_VERDICTS:
            _verdicts.clear()
        known = _verdicts[key] = _judge(code, made[1], used[1]), code
    return known[0]


def _judge(code: CodeType, made_at: int, used_at: int) -> bool:
    program = list(dis.get_instructions(code))
    # A frame's offset can lie in the cache that follows its instruction.
    first, last = (sum(step.offset <= at for step in program) - 1 for at in (made_at, used_at))
    last += program[last].opname == "PRECALL"
    made, used = program[first], program[last]
    if first > last or not _encloses(used, made):
        return False
    between = [step for step in program[first + 1 : last] if _encloses(step, made)]
    if used.opname in _ASSIGNMENTS:
        between.append(used)
    elif not used.opname.startswith("CALL") or program[last + 1].opname != "POP_TOP":
        return False
    # Whatever else handles the value must go on from it, as `[0]` and `.t()` do. A function that
    # takes it as an argument, or `:=`, starts further left and might keep it.
    handlers = (s for s in between if s.opname.startswith(("CALL", "STORE", "COPY", "BUILD")))
    return all(_span(step)[0] == _span(made)[0] for step in handlers)


def _span(step: dis.Instruction) -> tuple[Any, Any]:
    where = step.positions
    if where is None or where.col_offset is None:  # as under `-X no_debug_ranges`
        return None, None
    return (where.lineno, where.col_offset), (where.end_lineno, where.end_col_offset)


def _encloses(outer: dis.Instruction, inner: dis.Instruction) -> bool:
    (start, end), (inner_start, inner_end) = _span(outer), _span(inner)
    return bool(start and inner_start and start <= inner_start and inner_end <= end)
