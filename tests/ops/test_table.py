"""The checks that every op of the table gets."""

import inspect

import numpy as np
import pytest
from support.table import (
    ALL_OPS,
    DIFFERENTIABLE_OPS,
    as_tensors,
    cases,
    noise_like,
    outputs_of,
    values,
)

import glassgrad as gg
from glassgrad._dispatch.namespaces import HOST_OPS
from glassgrad._engine import grad
from glassgrad._graph.nans import array_in
from glassgrad._graph.saved import unpack_array

every_op = pytest.mark.parametrize("op", ALL_OPS, ids=lambda op: op.name)
differentiable_op = pytest.mark.parametrize("op", DIFFERENTIABLE_OPS, ids=lambda op: op.name)


def weighted_sum(tensors, seed=0):
    """A real number that depends on every element."""
    terms = [(t * noise_like(t, seed + i)).real.sum() for i, t in enumerate(tensors)]
    return sum(terms[1:], terms[0])


def assert_gradient_matches_differences(function, leaves):
    total = function()
    gradients = grad(total, leaves, materialize_grads=True) if total.requires_grad else None
    for i, leaf in enumerate(leaves):
        for seed in (10, 11):
            direction, original = noise_like(leaf, seed), leaf.detach().clone()
            ends = []
            for step in (1e-6, -1e-6):
                leaf.data.copy_(original + step * direction)
                ends.append(function().item())
            leaf.data.copy_(original)
            slope = (gradients[i].conj() * direction).real.sum().item() if gradients else 0.0
            assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-5, abs=1e-6)


def tracked_outputs(op, args):
    return [output for output in outputs_of(op, args) if output.requires_grad]


@differentiable_op
def test_first_derivative_matches_finite_differences(op):
    for case in cases(op):
        args, leaves = as_tensors(op, case)
        assert_gradient_matches_differences(
            lambda a=args: weighted_sum(tracked_outputs(op, a)), leaves
        )


@differentiable_op
def test_second_derivative_matches_finite_differences(op):
    for case in cases(op):
        args, leaves = as_tensors(op, case)
        seeds = [noise_like(y, i).requires_grad_() for i, y in enumerate(tracked_outputs(op, args))]

        def first_derivative(args=args, leaves=leaves, seeds=seeds):
            outputs = tracked_outputs(op, args)
            found = grad(outputs, leaves, seeds, create_graph=True, materialize_grads=True)
            return weighted_sum(found, seed=20)

        assert_gradient_matches_differences(first_derivative, leaves + seeds)


@differentiable_op
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_array_path_agrees_with_tensor_path(op, dtype):
    for case in cases(op, dtype):
        args, leaves = as_tensors(op, case)
        total = weighted_sum(tracked_outputs(op, args))
        on_arrays = grad(total, leaves, retain_graph=True, materialize_grads=True)
        on_tensors = grad(total, leaves, create_graph=True, materialize_grads=True)
        tolerance = 1e-4 if dtype is np.float32 else 1e-10
        for leaf, first, second in zip(leaves, on_arrays, on_tensors):
            assert first.dtype == second.dtype == leaf.dtype
            np.testing.assert_allclose(values(first), values(second), tolerance, tolerance)


@differentiable_op
def test_each_input_gets_its_gradient_when_it_alone_needs_one(op):
    for case in cases(op):
        args, leaves = as_tensors(op, case)
        together = grad(weighted_sum(tracked_outputs(op, args)), leaves, materialize_grads=True)
        for position, expected in enumerate(together):
            args, leaves = as_tensors(op, case, requires_grad=False)
            leaves[position].requires_grad_()
            total = weighted_sum(tracked_outputs(op, args))
            (alone,) = grad(total, leaves[position], materialize_grads=True)
            np.testing.assert_allclose(values(alone), values(expected), 1e-10, 1e-12)


@differentiable_op
def test_float32_is_never_widened(op):
    for case in cases(op, np.float32):
        args, _ = as_tensors(op, case)
        output = tracked_outputs(op, args)[0]
        node = output.grad_fn
        if op.name != "convert":
            assert output.dtype in (gg.float32, gg.complex64)
        if node._plain:
            seed = noise_like(output, 0)._array
            with np.errstate(all="ignore"):
                results = node._backward(HOST_OPS, seed, node._edges, unpack_array)
            arrays = [
                array_in(r) for r, edge in zip(results, node._edges) if edge and r is not None
            ]
            assert {array.dtype.name for array in arrays} <= {"float32", "complex64"}


@every_op
def test_result_shares_memory_only_if_the_op_is_a_view(op):
    for case in cases(op) if (op.node or op.samples) and not op.writes else ():
        args, _ = as_tensors(op, case, requires_grad=False)
        inputs = [arg for arg in args if isinstance(arg, gg.Tensor)]
        before = [values(tensor).copy() for tensor in inputs]
        for output in outputs_of(op, args):
            shares = any(np.shares_memory(output._array, tensor._array) for tensor in inputs)
            assert shares == (bool(op.view) and output.numel() > 0)
        for tensor, original in zip(inputs, before):
            np.testing.assert_array_equal(values(tensor), original)
    assert op.function is not op.body


@differentiable_op
def test_node_has_the_declared_name_and_a_source_file(op):
    args, _ = as_tensors(op, next(cases(op)))
    node = tracked_outputs(op, args)[0].grad_fn
    assert node.name() == op.node_name
    assert "generated" in inspect.getsourcefile(type(node))
