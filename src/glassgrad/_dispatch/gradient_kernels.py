"""The formulas of an elementwise op, each of which is one kernel: on bare arrays, or as an op."""

from __future__ import annotations

import functools
from typing import Any, cast

from glassgrad._core.devices import NUMPY
from glassgrad._core.errors import broadcast_shape
from glassgrad._core.forms import Result, as_operands, broadcast
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Backend
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.launches import device_kernel, first_launch, kernel_of, on_arrays
from glassgrad._dispatch.namespaces import FIRST_ORDER_OPS, NUMPY_OPS, array_ops
from glassgrad._dispatch.runtime import compute
from glassgrad._graph.node import Edges, Node, Unpack
from glassgrad._graph.op import Op, parameters_of
from glassgrad._graph.saved import NUMBER_TYPES, constant, unpack_tensor
from glassgrad._kernels.kernel import Kernel


def first_gradient(op: Op, position: int, *args: Any) -> Any:
    """What an entry of `op.gradients` is until it is first called."""
    derived = gradient_op(op, list(op.formulas)[position])

    def on_numpy(*given: Any) -> Any:
        """The operands take the dtype of the gradient, which is the one that the op ran in."""
        arrays, dtype = list(given), given[derived.parameters.index("grad")].dtype
        for at in derived.operands:
            if isinstance(given[at], NUMBER_TYPES):
                arrays[at] = constant(given[at], dtype)
            elif given[at] is not None and given[at].dtype.kind != "c":
                arrays[at] = given[at].astype(dtype, copy=False)
        return derived.body(NUMPY, *arrays)

    op.gradients[position] = on_arrays(cast(Kernel, kernel_of(derived)), on_numpy)
    return op.gradients[position](*args)


def backward_as_ops(node: Node, grad: Tensor, wanted: Edges) -> list[Any]:
    """The backward for the stream: each formula that reads a saved value is one op."""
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


def backward_on_device(node: Node, ops: Any, grad: Any, wanted: Edges, unpack: Unpack) -> list[Any]:
    """The backward on a GPU's bare arrays: each formula is one kernel."""
    op = cast(Op, node._op)
    values: dict[str, Any] = dict(zip(node._argument_names, node._args), grad=grad, ops=ops)
    sources = {name: index for index, (name, _) in enumerate(node._sources)}

    def gradient(operand: str) -> Any:
        derived, formula = gradient_op(op, operand), op.formulas[operand]
        for name in derived.parameters:
            if name in sources and name not in values:
                values[name] = unpack(node, sources[name])
        # A formula that reads nothing else is one op at most, and often none.
        arguments = [values[name] for name in derived.parameters]
        result = device_kernel(derived)(*arguments) if len(arguments) > 1 else None
        return formula(*[values[n] for n in parameters_of(formula)]) if result is None else result

    return [gradient(name) if edge else None for name, edge in zip(op.formulas, wanted)]


@functools.cache
def gradient_op(op: Op, operand: str) -> Op:
    """The elementwise op that gives the first-order gradient of one operand of `op`."""
    formula = op.formulas[operand]
    asked = parameters_of(formula)
    names = tuple(name for name in asked if name != "ops")

    def body(xp: Backend, *arrays: Any) -> Any:
        values = dict(zip(names, arrays), ops=NUMPY_OPS if xp is NUMPY else array_ops(xp))
        result = formula(*[values[name] for name in asked])
        if not hasattr(result, "strides"):  # one element, as a kernel is written
            return result
        # A formula may leave an operand out, as that of x ** 0 does, and `vmap` may map only that.
        shape = broadcast_shape([getattr(array, "shape", ()) for array in arrays])
        return result if result.shape == shape else xp.broadcast_to(result, shape).copy()

    def function(*args: Any) -> Any:
        state = local.state
        if state.interceptors:
            return divert(derived, args)
        array = derived.launch(*args)
        return wrap(compute(derived, args, state)[1] if array is None else array)

    form = (Result(broadcast, layout=as_operands),)
    derived = Op(f"{op.name}_backward", body, form=form, elementwise=True)
    notes = op.body.__annotations__
    body.__annotations__ = {name: notes.get(name, "Array") for name in names}
    derived.parameters, derived.launch = names, functools.partial(first_launch, derived)
    derived.bind(function)
    return derived
