"""Writes the lines with which a cheap elementwise op handles small operands of one form."""

from __future__ import annotations

import ast
import copy
from collections.abc import Mapping

import numpy as np

from tools.table import Declaration, declarations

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
    match _sole_expression(op):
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


def attaching(edges: str, saves: bool) -> list[str]:
    """`attach_small`, written out. For the cheapest ops, the call is a fifteenth of the time."""
    return [
        "frame = _getframe(1)",
        "while IN_LIBRARY[(code := frame.f_code).co_filename] and frame.f_back is not None:",
        "    frame = frame.f_back",
        "node._site = code, frame.f_lasti",
        f"node._edges = {edges}",
        "node._rank = next_rank()",
        "node._shape, node._dtype = form.shape, form.dtype",
        *["node._saved = ()"] * (not saves),
        "result = allocate(Tensor)",
        "result._storage = storage = Storage()",
        "result._array = storage.array = array",
        "result._form = node._small = form",
        "node._plain = True",
        "result._edge = node",
        "result._view = result._grad = result._extra = None",
    ]


def backward(op: Declaration, saved: list[str]) -> list[str]:
    """The formulas on small arrays, written out. Empty unless they are all plain arithmetic."""
    names = {name: ast.Name(name) for name in ("grad", *saved)}
    lines, results = [], []
    for position, formula in enumerate(op.formulas.values()):
        if not isinstance(formula.expression, ast.Lambda):
            return []
        if (expression := _arithmetic(formula.expression.body, names)) is None:
            return []
        reading = []
        for name in (name for name in formula.parameters if name in saved):
            index = saved.index(name)
            reading += [
                f"{name} = node._saved[{index}]",
                f"intact = type({name}) is tuple and {name}[1].clock == {name}[2]",
                f"{name} = {name}[0] if intact else unpack_array(node, {index})",
            ]
        results.append(ast.unparse(expression))
        if len(op.formulas) == 1:
            lines += reading
        elif results[-1] != "grad":
            reading.append(f"gradients[{position}] = {results[-1]}")
            lines += [f"if wanted[{position}]:", *(f"    {line}" for line in reading)]
            results[-1] = "None"
    if len(op.formulas) == 1 or not lines:
        return [*lines, f"return {', '.join(results)}{',' * (len(results) == 1)}"]
    return [f"gradients: list[Any] = [{', '.join(results)}]", *lines, "return gradients"]


def _sole_expression(op: Declaration) -> ast.expr | None:
    *rest, last = op.body.body
    only_returns = len(rest) <= bool(ast.get_docstring(op.body))
    return last.value if only_returns and isinstance(last, ast.Return) else None


def _arithmetic(node: ast.expr | None, names: Mapping[str, ast.expr]) -> ast.expr | None:
    """`node` with the ops that it calls inlined, and its numbers as the faster 0-d arrays."""
    match node:
        case ast.Name(name):
            return copy.deepcopy(names.get(name))
        case ast.Constant(int() | float() as number):
            return ast.parse(f"form.constants[{number}]", mode="eval").body
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return _arithmetic(ast.Constant(-number), names)
        case ast.UnaryOp(ast.USub(), operand):
            inner = _arithmetic(operand, names)
            return inner and ast.UnaryOp(ast.USub(), inner)
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            first, second = _arithmetic(left, names), _arithmetic(right, names)
            return first and second and ast.BinOp(first, operator, second)
        case ast.Call(ast.Attribute(ast.Name("ops"), name), given, []):
            called = next((op for op in declarations() if op.name == name), None)
            arguments = [argument for each in given if (argument := _arithmetic(each, names))]
            if called is not None and len(arguments) == len(given) == len(called.parameters):
                return _arithmetic(_sole_expression(called), dict(zip(called.by_name, arguments)))
    return None
