"""The source of an op or a node, by name."""

from __future__ import annotations

import ast
import difflib
import functools
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any

from glassgrad import _api, fft, linalg, optim, special
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.op import OPS, Op
from glassgrad.autograd.function import BackwardCFunction
from glassgrad.debug._report import Report
from glassgrad.nn import functional


def location(thing: Any) -> str:
    thing = inspect.unwrap(thing)
    return f"{inspect.getsourcefile(thing)}:{inspect.getsourcelines(thing)[1]}"


def _section(title: str, thing: Any) -> list[str]:
    text = textwrap.dedent(inspect.getsource(inspect.unwrap(thing)))
    return [f"# {title}: {location(thing)}", *text.splitlines(), ""]


def _of_op(op: Op) -> Iterator[str]:
    yield from _section(f"Declaration of {op.name}", op.body)
    for formula in dict.fromkeys((*op.formulas.values(), op.joint, op.fused)):
        if formula is not None and formula.__name__ != "<lambda>":
            yield from _section("Formula", formula)
    yield from _section("Generated forward", op.function)
    if op.node is not None:
        yield from _section("Generated backward", op.node)


def _handwritten_nodes() -> dict[str, type[Node]]:
    found = [Node]
    for kind in found:
        found += [sub for sub in kind.__subclasses__() if sub is not BackwardCFunction]
    return {kind.__name__: kind for kind in found if kind._op is None}


def _names_of(op: Op) -> list[str]:
    nodes = [] if op.node is None else [op.node, *op.node.__subclasses__()]
    return [op.name, *(node.__name__ for node in nodes)]


def _public_function(name: str) -> Any:
    for module in (_api, functional, Tensor, linalg, fft, special):
        for spelling in (name, f"__{name}__"):  # A trace calls `x[0]` getitem.
            found = getattr(module, spelling, None)
            if inspect.isfunction(found := getattr(found, "fget", found)):
                return found
    return None


def source(name: str) -> Report:
    """The declaration and generated code of an op (`"addcmul"`) or a node (`"MulBackward1"`)."""
    kind, _, method = name.rpartition(".")
    if inspect.isclass(optimizer := getattr(optim, kind.rpartition(".")[2], None)):
        if hasattr(optimizer, method):
            steps = _section(name, getattr(optimizer, method))
            return Report([*steps, *_section("Optimizer", optimizer)[:-1]])
    short = name.replace("::", ".").rpartition(".")[2]
    if short not in OPS and short.removesuffix("_backward") in OPS:
        short = short.removesuffix("_backward")  # a trace's name for the formulas of that op
    function, nodes = _public_function(short), _handwritten_nodes()
    ops = [op for op in OPS.values() if short in _names_of(op) or op.function is function]
    lines = [line for op in ops for line in _of_op(op)]
    if function is not None and all(
        inspect.unwrap(function) is not inspect.unwrap(op.function) for op in ops
    ):
        lines = _section("Public function", function) + lines
    if short in nodes:
        lines += _section("Node", nodes[short])
        owner = next(kind for kind in nodes[short].__mro__ if "_backward" in vars(kind))
        if owner not in (nodes[short], Node):
            lines += _section("Its backward", vars(owner)["_backward"])
    if not lines:
        known = {
            *OPS,
            *nodes,
            *_api.__all__,
            *(op.node_name or "" for op in OPS.values()),
        }
        by_lower = {word.lower(): word for word in sorted(known)}
        near = [by_lower[word] for word in difflib.get_close_matches(short.lower(), by_lower)]
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        raise LookupError(f"there is no op or node named {name!r}.{hint}")
    return Report(lines[:-1])


def backward_of(node: Node) -> Any:
    """The code that computes this node's gradients."""
    if isinstance(node, BackwardCFunction):
        return node._forward_cls._backward_method()
    return type(node) if type(node) is AccumulateGrad else type(node)._backward


@functools.cache
def text_of(code: Any) -> tuple[str, str]:
    """Where some code is, and its text. A Function typed at a prompt has neither."""
    try:
        return location(code), textwrap.dedent(inspect.getsource(inspect.unwrap(code)))
    except (OSError, TypeError):
        return "no source file", ""


def formulas_of(op: Op) -> dict[str, str]:
    """Each formula as the declaration writes it."""
    definition: Any = ast.parse(textwrap.dedent(inspect.getsource(op.body))).body[0]
    found = {}
    for keyword in definition.decorator_list[0].keywords:
        if keyword.arg in op.formulas or keyword.arg == "joint":
            value, name = (
                keyword.value,
                ", ".join(op.differentiable) if keyword.arg == "joint" else keyword.arg,
            )
            found[name] = (
                ast.unparse(value.body)
                if isinstance(value, ast.Lambda)
                else f"{ast.unparse(value)}(...)"
            )
    return found
