"""Forward mode against reverse mode, for every op of the table."""

import numpy as np
import pytest
from support.table import DIFFERENTIABLE_OPS, as_tensors, cases, noise_like, outputs_of

import glassgrad as gg
from glassgrad.autograd import grad
from glassgrad.autograd.forward_ad import dual_level, make_dual, unpack_dual

differentiable_op = pytest.mark.parametrize("op", DIFFERENTIABLE_OPS, ids=lambda op: op.name)


def inner(tensors, others):
    return sum((a.conj() * b).real.sum() for a, b in zip(tensors, others) if a is not None)


def replaced(args, swaps):
    return [replaced(x, swaps) if isinstance(x, list) else swaps.get(id(x), x) for x in args]


def with_tangents(args, leaves, directions):
    return replaced(args, {id(x): make_dual(x, v) for x, v in zip(leaves, directions)})


def check_against_reverse(op, case):
    args, leaves = as_tensors(op, case)
    tracked = {i: y for i, y in enumerate(outputs_of(op, args)) if y.requires_grad}
    seeds = [noise_like(y, i) for i, y in tracked.items()]
    pulled = grad(list(tracked.values()), leaves, seeds, allow_unused=True)
    directions = [noise_like(x, 10 + i) for i, x in enumerate(leaves)]
    for chosen in [slice(None), *(slice(i, i + 1) for i in range(len(leaves)) if len(leaves) > 1)]:
        with dual_level(), gg.no_grad():
            outputs = outputs_of(op, with_tangents(args, leaves[chosen], directions[chosen]))
            tangents = [unpack_dual(outputs[i]).tangent for i in tracked]
        for y, tangent in zip(tracked.values(), tangents):
            assert tangent is None or (tangent.shape, tangent.dtype) == (y.shape, y.dtype)
        expected = float(inner(pulled[chosen], directions[chosen]))
        assert float(inner(tangents, seeds)) == pytest.approx(expected, rel=1e-9, abs=1e-9)


@differentiable_op
def test_forward_mode_is_the_transpose_of_reverse_mode(op):
    for case in cases(op):
        check_against_reverse(op, case)


@pytest.mark.parametrize(
    "op",
    [op for op in DIFFERENTIABLE_OPS if op.elementwise and "c" in op.accepts],
    ids=lambda op: op.name,
)
def test_elementwise_op_agrees_on_complex_numbers(op):
    case = next(cases(op))
    check_against_reverse(
        op,
        [
            x * (1 + 0.3j) if i in op.operands and isinstance(x, np.ndarray) else x
            for i, x in enumerate(case)
        ],
    )


@differentiable_op
def test_both_mixed_orders_agree_with_double_backward(op):
    for case in cases(op):
        args, leaves = as_tensors(op, case)
        tracked = {i: y for i, y in enumerate(outputs_of(op, args)) if y.requires_grad}
        seeds = [noise_like(y, i) for i, y in tracked.items()]
        first, second = (
            [noise_like(x, seed + i) for i, x in enumerate(leaves)] for seed in (10, 20)
        )

        def along_second(slope, leaves=leaves, second=second):
            if not getattr(slope, "requires_grad", False):
                return 0.0
            return float(inner(grad(slope, leaves, allow_unused=True, retain_graph=True), second))

        pulled = grad(list(tracked.values()), leaves, seeds, create_graph=True, allow_unused=True)
        expected = pytest.approx(along_second(inner(pulled, first)), rel=1e-8, abs=1e-8)
        with dual_level():
            outputs = outputs_of(op, with_tangents(args, leaves, first))
            tangents = [unpack_dual(outputs[i]).tangent for i in tracked]
            pulled = grad(
                [outputs[i] for i in tracked],
                leaves,
                seeds,
                retain_graph=True,
                materialize_grads=True,
            )
            assert float(inner([unpack_dual(g).tangent for g in pulled], second)) == expected
        assert along_second(inner(tangents, seeds)) == expected
