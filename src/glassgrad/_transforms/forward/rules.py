"""The tangent of each table op's results, from what its declaration says."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

from glassgrad._core.grad_mode import Mode, is_grad_enabled
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.namespaces import TENSOR_OPS
from glassgrad._engine.cones import watch_tangent
from glassgrad._engine.entry import pull_back
from glassgrad._functions.creation import from_data
from glassgrad._functions.creation.filled import zeros_like
from glassgrad._graph.op import ELEMENTWISE, LINEAR, MULTILINEAR, UNCHANGED, Op, parameters_of
from glassgrad._graph.tangents import and_their_tangents
from glassgrad._transforms.private_leaves import retire, track

Args: TypeAlias = tuple[Any, ...]
# An argument's position, and the place within it if it is a list.
Slot: TypeAlias = tuple[int, int | None]
Given: TypeAlias = dict[Slot, Tensor]


def operand_slots(op: Op, args: Args) -> dict[Slot, Any]:
    """The operands that the op is differentiable by."""
    slots: dict[Slot, Any] = {}
    for position in map(op.parameters.index, op.differentiable):
        value = args[position]
        if isinstance(value, list | tuple):
            slots.update(((position, place), part) for place, part in enumerate(value))
        elif value is not None:
            slots[position, None] = value
    return slots


def push_forward(op: Op, args: Args, results: Args, given: Given) -> Sequence[Tensor | None]:
    """A tangent for each result, which may still have to be broadcast and cast."""
    if not op.outputs and not op.aux:
        if op.jvp == LINEAR:
            return [_linear(op, args, given)]
        if op.jvp == MULTILINEAR:
            return [_total([_call(op, args, {slot: tangent}) for slot, tangent in given.items()])]
        real = not any(value.is_complex() for value in (*results, *given.values()))
        if op.jvp == ELEMENTWISE and op.formulas and (real or op.holomorphic):
            return [_elementwise(op, args, results[0], given)]
    tangents = _transposed(op, args, given)
    if op.tips is not None and tangents[0] is not None:
        watch_tangent(op, args, results[0], given[0, None], tangents[0])
    return tangents


def _call(op: Op, args: Args, replacements: dict[Slot, Any]) -> Any:
    changed = list(args)
    for (position, place), value in replacements.items():
        if place is None:
            changed[position] = value
        else:
            changed[position] = list(changed[position])
            changed[position][place] = value
    return op.function(*changed)


def _total(terms: Sequence[Tensor | None]) -> Tensor | None:
    present = [term for term in terms if term is not None]
    return functools.reduce(operator.add, present) if present else None


def _linear(op: Op, args: Args, given: Given) -> Any:
    zeros = {
        slot: zeros_like(value) if isinstance(value, Tensor) else type(value)(0)
        for slot, value in operand_slots(op, args).items()
        if slot not in given
    }
    return _call(op, args, zeros | given)


def _elementwise(op: Op, args: Args, result: Tensor, given: Given) -> Tensor | None:
    """The Jacobian is diagonal, so the backward formulas apply to tangents as they are."""
    values = dict(zip(op.parameters, args), ops=TENSOR_OPS, result=result)
    for position in op.operands:
        if (value := args[position]) is not None:
            if not isinstance(value, Tensor):
                value = from_data.tensor(value, dtype=result.dtype, device=result.device)
            name = op.parameters[position]
            values[name] = value if op.promote == UNCHANGED else value.to(result.dtype)
            values[f"{name}_shape"] = tuple(value.shape)
    terms = []
    for (position, _), tangent in given.items():
        values["grad"] = tangent.to(result.dtype).expand(result.shape)
        formula = op.formulas[op.parameters[position]]
        terms.append(formula(*(values[name] for name in parameters_of(formula))))
    return _total(terms)


def _transposed(op: Op, args: Args, given: Given) -> Sequence[Tensor | None]:
    """Backward maps v to vJ. That map is linear, and its own backward maps t to Jt."""
    operands, tangents = operand_slots(op, args), list(given.values())
    involved = and_their_tangents([*operands.values(), *tangents])
    create_graph = is_grad_enabled() and any(tensor.requires_grad for tensor in involved)
    # Strict, so that no warning is given about gradients that the user never asked for.
    with Mode(recording=True, strict=True, recorders=(), node_observers=()):
        # Copies, so that a later write to an operand does not look like an update of a leaf.
        inputs = {slot: track(operands[slot].clone()) for slot in given}
        results = _call(op, args, inputs)
        outputs = results if len(op.form) > 1 else (results,)
        # Zeros, as some formulas refuse a gradient that depends on an arbitrary phase.
        probes = [zeros_like(y).requires_grad_(y.requires_grad) for y in outputs]
        pulled = pull_back(outputs, list(inputs.values()), probes, True)
        retire([*inputs.values(), *(probe for probe in probes if probe.requires_grad)])
        found = pull_back(pulled, probes, tangents, create_graph)
    return [
        zeros_like(probe) if tangent is None and probe.requires_grad else tangent
        for tangent, probe in zip(found, probes)
    ]
