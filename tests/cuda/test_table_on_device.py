"""Every op of the table gives on the device what it gives on the CPU, and stays there."""

import numpy as np
import pytest
from support.on_device import OPS, arguments, assert_same, cases, seeds_for
from support.table import ALL_OPS, outputs_of, values

import glassgrad as gg
from glassgrad._engine import grad
from glassgrad._kernels.gpu import launch

device_op = pytest.mark.parametrize("op", [o for o in OPS if not o.cpu_only], ids=lambda o: o.name)

DRAWN_THERE = {"draw_uniform", "draw_normal", "draw_bernoulli", "draw_exponential"}
DRAWN_THERE |= {"dropout_noise", "new_uniform", "new_normal"}
# The shape of a result depends on the data, so the host must wait for it, as PyTorch's does.
WAITING = {"indexed", "select_masked", "scatter_masked", "equal_runs", "repeated_places"}
WAITING |= {"bin_counts"}
# These look at the data to choose a formula, or to report a matrix that has no factorization.
WAITING |= {"prod_of_all", "prod_along", "cumprod_along", "median_of_all", "nanmedian_of_all"}
WAITING |= {"linalg_cholesky_ex", "linalg_det", "linalg_lstsq", "linalg_pinv", "linalg_svd"}
WAITING |= {"linalg_inv_ex", "linalg_solve_ex", "linalg_slogdet"}
WAITING |= {"linalg_eigh", "check_gaps", "check_independent"}
WAITING |= {"occurrences", "check_all", "check_info", "check_offsets", "class_codes", "ctc_terms"}
# These compute on the host.
WAITING |= {"first_maxima", "inverse_hessian_product"}
WAITING |= {"draw_bernoulli_each", "draw_where", "draw_poisson", "draw_binomial", "draw_gamma"}
WAITING |= {"draw_outcomes"}
WAITING |= {"draw_categories", "adam_step"}  # an optimizer keeps its step counts on the host


def results_on(device, op, case, on_host=None):
    """The outputs, and their first and second derivatives."""
    args, leaves = arguments(op, case, device, on_host)
    results = outputs_of(op, args)
    if tracked := [output for output in results if output.requires_grad]:
        seeds = [seed.requires_grad_() for seed in seeds_for(tracked)]
        results += grad(tracked, leaves, seeds, retain_graph=True, materialize_grads=True)
        first = grad(tracked, leaves, seeds, create_graph=True, materialize_grads=True)
        results += first
        if first := [gradient for gradient in first if gradient.requires_grad]:
            results += grad(first, leaves + seeds, seeds_for(first), materialize_grads=True)
    return results


@device_op
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.float64, 1e-9)])
def test_values_and_derivatives_match_the_cpu(cupy, op, dtype, tolerance):
    if launch.enabled and op.name in DRAWN_THERE:
        pytest.skip("the GPU draws other numbers")
    for case, same in zip(cases(op, dtype), cases(op, dtype)):
        assert_same(results_on("cuda", op, case), results_on("cpu", op, same), tolerance)


@device_op
def test_nothing_comes_back_to_the_host(traffic, op):
    for case in cases(op):
        args, leaves = arguments(op, case, "cuda")
        traffic.clear()
        if tracked := [output for output in outputs_of(op, args) if output.requires_grad]:
            grad(tracked, leaves, [gg.ones_like(t) for t in tracked], allow_unused=True)

        assert op.name in WAITING or (traffic["downloads"], traffic["waits"]) == (0, 0)


@pytest.mark.parametrize(
    "op", [op for op in OPS if op.elementwise and not op.cpu_only], ids=lambda op: op.name
)
def test_any_operand_may_be_a_scalar_on_the_cpu(cupy, op):
    case = next(cases(op))
    for position in op.operands if len(op.operands) > 1 else ():
        if isinstance(case[position], np.ndarray):
            mixed = [*case[:position], np.asarray(case[position].flat[0]), *case[position + 1 :]]
            actual = results_on("cuda", op, mixed, on_host=position)
            for ours, theirs in zip(actual, results_on("cpu", op, mixed), strict=True):
                np.testing.assert_allclose(values(ours), values(theirs), 1e-9, 1e-9)
            assert actual[0].is_cuda


@pytest.mark.parametrize("op", [op for op in ALL_OPS if op.cpu_only], ids=lambda op: op.name)
def test_an_op_with_no_device_path_names_itself(cupy, op):
    operand = gg.ones(2, 2, device="cuda")
    count = len(op.parameters)
    args = [operand if position in op.tensors else 0 for position in range(count)]

    with pytest.raises(NotImplementedError, match=f"{op.name} has no CUDA kernel"):
        op.function(*args)
