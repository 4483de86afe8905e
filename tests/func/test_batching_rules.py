"""Every op of the table gives under `vmap` what it gives in a loop, and so do its gradients."""

import itertools

import numpy as np
import pytest
from support.table import ALL_OPS, as_tensors, cases, noise_like, outputs_of

import glassgrad as gg
from glassgrad import func
from glassgrad._core.forms import by_values
from glassgrad._graph.op import OPS
from glassgrad._transforms.batching import level  # noqa: F401  (it loads every rule)
from glassgrad._transforms.batching.rules import RULES, with_tensors
from glassgrad.testing import assert_close

SIZE = 3
MAPPABLE = [op for op in ALL_OPS if op.tensors and "stream" not in op.parameters]


def slices_of(tensor):
    """Other values for each slice, which stay in the op's domain."""
    if tensor.is_floating_point() or tensor.is_complex():
        return gg.stack([tensor * (1 - 0.01 * i) for i in range(SIZE)])
    return gg.stack([tensor] * SIZE)


def mappings(op):
    """For each sample and choice of mapped operands: a function of those, and their slices."""
    for case in cases(op, np.float64 if set(op.accepts) & set("fc") else np.int64):
        args, _ = as_tensors(op, case, requires_grad=False)
        tensors = []
        with_tensors(op, args, tensors.append)
        every = tuple(range(len(tensors)))
        for chosen in {every, *([] if op.writes else itertools.combinations(every, 1))} - {()}:

            def call(*mapped, args=args, tensors=tensors, chosen=chosen):
                given = dict(zip(chosen, mapped))
                each = iter([given.get(at, tensor) for at, tensor in enumerate(tensors)])
                copied = with_tensors(op, args, lambda _: next(each).clone())
                return tuple(outputs_of(op, copied))

            yield call, [slices_of(tensors[at]) for at in chosen]


def looped(function, wholes):
    rows = [function(*[whole[i] for whole in wholes]) for i in range(SIZE)]
    return tuple(gg.stack(column) for column in zip(*rows))


def mapped_once(function, wholes, may_loop):
    calls = []

    def counted(*given):
        calls.append(None)
        return function(*given)

    results = func.vmap(counted)(*wholes)
    assert may_loop or len(calls) == 1
    return results


def has_shape_by_values(op, wholes):
    by_mask = op.name == "indexed" and any(whole.dtype is gg.bool for whole in wholes)
    return by_mask or any(result.shape is by_values for result in op.form)


def weighted(outputs):
    floats = [y for y in outputs if y.requires_grad]
    return sum((y * noise_like(y, i)).real.sum() for i, y in enumerate(floats))


@pytest.mark.parametrize("op", MAPPABLE, ids=lambda op: op.name)
def test_values_match_the_loop(op):
    for function, wholes in mappings(op):
        found = mapped_once(function, wholes, has_shape_by_values(op, wholes))
        assert_close(found, looped(function, wholes), equal_nan=True)


@pytest.mark.parametrize("op", [op for op in MAPPABLE if op.node and op.samples != []], ids=repr)
def test_gradients_match_the_loop_inside_and_outside(op):
    for function, wholes in mappings(op):
        if not all(whole.is_floating_point() or whole.is_complex() for whole in wholes[:1]):
            continue
        count = len(function(*[whole[0] for whole in wholes])) - len(op.aux)
        first = wholes[0][0].clone().requires_grad_()
        if not any(y.requires_grad for y in function(first, *[w[0] for w in wholes[1:]])):
            continue
        floats = tuple(i for i, w in enumerate(wholes) if w.dtype._category >= 2)

        def loss(*given, function=function, count=count):
            return weighted(function(*given)[:count])

        expected = looped(func.grad(loss, floats), wholes)
        # The gradient of a determinant branches on whether the matrix is singular.
        may_loop = has_shape_by_values(op, wholes) or op.name == "linalg_det"
        assert_close(mapped_once(func.grad(loss, floats), wholes, may_loop), expected)
        outside = func.grad(lambda *all_, f=loss: func.vmap(f)(*all_).sum(), floats)
        assert_close(outside(*wholes), expected)


def test_every_rule_is_for_an_op_of_the_table():
    assert set(RULES) <= set(OPS)
