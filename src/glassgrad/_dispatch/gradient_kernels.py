"""The formulas of a `compiled` op, each of which is one kernel: on bare arrays, or as an op."""

from __future__ import annotations

import functools
from typing import Any, cast

from glassgrad._core.forms import Result, as_operands, broadcast
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Array, Backend
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.namespaces import FIRST_ORDER_OPS, HOST_OPS, array_ops
from glassgrad._dispatch.runtime import compute
from glassgrad._graph.node import Edges, Node, Unpack
from glassgrad._graph.op import Op, parameters_of
from glassgrad._graph.saved import NUMBER_TYPES, unpack_tensor
from glassgrad._kernels.elementwise import try_compiled


def compiled_backward(node: Node, grad: Array, wanted: Edges, unpack: Unpack) -> list[Any]:
    """The backward of a large elementwise op: each formula as one compiled kernel."""
    values = [grad, HOST_OPS, *node._args]
    first_saved = len(values)
    values += [None] * len(node._sources)
    gradients = []
    for (kernel, formula, places), is_wanted in zip(_recipes(node._op), wanted):
        gradient = None
        if is_wanted:
            operands = []
            for place in places:
                if place >= first_saved and values[place] is None:
                    values[place] = unpack(node, place - first_saved)
                if place != 1:
                    operands.append(values[place])
            gradient = try_compiled(kernel, *operands) if kernel else None
            if gradient is None:
                gradient = formula(*[values[place] for place in places])
        gradients.append(gradient)
    return gradients


@functools.cache
def _recipes(op: Op) -> list[tuple[str | None, Any, list[int]]]:
    """For each formula: its kernel, itself, and where `compiled_backward` has its arguments."""
    assert op.node is not None
    saved = [name for name, _ in op.node._sources]
    names = ["grad", "ops", *op.node._argument_names, *saved]
    recipes = []
    for operand, formula in op.formulas.items():
        asked = parameters_of(formula)
        kernel = f"{op.name}_grad_{operand}" if set(asked) & set(saved) else None
        recipes.append((kernel, formula, [names.index(name) for name in asked]))
    return recipes


def backward_as_ops(node: Node, grad: Tensor, wanted: Edges) -> list[Any]:
    """`compiled_backward` for the stream: each formula that has a kernel is one op."""
    op = cast(Op, node._op)
    values: dict[str, Any] = dict(zip(node._argument_names, node._args), grad=grad)
    values["ops"] = FIRST_ORDER_OPS
    gradients = []
    for (operand, formula), is_wanted in zip(op.formulas.items(), wanted):
        asked = parameters_of(formula) if is_wanted else ()
        saved = {name: index for index, (name, _) in enumerate(node._sources) if name in asked}
        for name, index in saved.items():
            entry = node._saved[index]
            values[name] = entry if isinstance(entry, NUMBER_TYPES) else unpack_tensor(node, index)
        if saved:
            derived = gradient_op(op, operand)
            gradients.append(derived.function(*[values[name] for name in derived.parameters]))
        else:
            gradients.append(formula(*[values[name] for name in asked]) if is_wanted else None)
    return gradients


@functools.cache
def gradient_op(op: Op, operand: str) -> Op:
    """The elementwise op that gives the first-order gradient of one operand of `op`."""
    formula = op.formulas[operand]
    asked = parameters_of(formula)
    names = tuple(name for name in asked if name != "ops")

    def body(xp: Backend, *arrays: Any) -> Any:
        values = dict(zip(names, arrays), ops=array_ops(xp))
        return formula(*[values[name] for name in asked])

    def function(*args: Any) -> Any:
        state = local.state
        return (
            divert(derived, args) if state.interceptors else wrap(compute(derived, args, state)[1])
        )

    form = (Result(broadcast, layout=as_operands),)
    derived = Op(f"{op.name}_backward", body, form=form, elementwise=True, compiled=True)
    notes = op.body.__annotations__
    body.__annotations__ = {name: notes.get(name, "Array") for name in names}
    derived.parameters, derived.kernel = names, f"{op.name}_grad_{operand}"
    derived.bind(function)
    return derived
