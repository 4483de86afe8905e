"""The code that a node's gradients come from, with the helpers that it calls."""

from __future__ import annotations

import inspect
import os
from pathlib import Path
from typing import Any

from glassgrad._graph.node import Node
from glassgrad.debug._source import backward_of, formulas_of, text_of

_INSTALLED_IN = f"{Path(__file__).parents[3]}{os.sep}"


def _text_of(code: Any) -> tuple[str, str]:
    where, text = text_of(code)
    return where.removeprefix(_INSTALLED_IN), text


def _helpers(functions: list[Any]) -> list[Any]:
    """`functions`, and the table's plain functions that they call, however indirectly."""
    found = list(dict.fromkeys(functions))
    for function in found:
        codes = [function.__code__]
        for code in codes:
            codes += filter(inspect.iscode, code.co_consts)
            for value in map(function.__globals__.get, code.co_names):
                if inspect.isfunction(value) and value not in found:
                    found += [value] * value.__module__.startswith("glassgrad._table")
    return [function for function in found if function.__name__ != "<lambda>"]


def sections_of(node: Node) -> list[tuple[str, str, str, bool]]:
    """The title, place and text of each piece of code, and whether it is part of the formula."""
    op, backward = node._op, _text_of(backward_of(node))
    if op is None:
        return [("Backward", *backward, True)]
    declaration = _text_of(op.body)
    formulas = "\n".join(f"{name}: {text}" for name, text in formulas_of(op).items())
    general = _helpers([f for f in (*op.formulas.values(), op.joint) if inspect.isfunction(f)])
    fused = [f for f in _helpers([op.fused] if op.fused else []) if f not in general]
    return [
        *([("Gradient formulas", declaration[0], formulas, True)] if formulas else []),
        *((function.__name__, *_text_of(function), True) for function in general),
        (f"Declaration of {op.name}", *declaration, not formulas),
        *(
            (f"{function.__name__}, at first order", *_text_of(function), False)
            for function in fused
        ),
        ("Generated backward", *backward, False),
    ]
