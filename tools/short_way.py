"""Writes the lines with which a cheap elementwise op handles small operands of one form."""

from __future__ import annotations

import ast

import numpy as np

from tools.table import Declaration

_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.USub: "negative",
}


def applies_to(op: Declaration) -> bool:
    notes = [p.note for p in op.parameters if p.is_tensor]
    leading = [p.note for p in op.parameters[: len(notes)]]
    wanted = op.literal("compiled", False) or op.literal("short_way", False)
    simple = notes == leading and notes in (["Array"], ["Array", "Array"]) and not op.aux
    return bool(wanted and simple and op.elementwise and op.formulas and len(op.outputs) == 1)


def sole_ufunc(op: Declaration) -> tuple[str, list[str]] | None:
    """The ufunc and its arguments, if the body is nothing but one call of it."""
    *rest, last = op.body.body
    if len(rest) > bool(ast.get_docstring(op.body)) or not isinstance(last, ast.Return):
        return None
    match last.value:
        case ast.BinOp(ast.Name(left), operator, ast.Name(right)):
            name, arguments = _OPERATORS.get(type(operator), ""), [left, right]
        case ast.UnaryOp(operator, ast.Name(operand)):
            name, arguments = _OPERATORS.get(type(operator), ""), [operand]
        case ast.Call(ast.Attribute(ast.Name("xp"), name), given, []):
            arguments = [ast.unparse(argument) for argument in given]
        case _:
            return None
    is_ufunc = isinstance(getattr(np, name, None), np.ufunc)
    return (name, arguments) if is_ufunc and set(arguments) <= set(op.by_name) else None
