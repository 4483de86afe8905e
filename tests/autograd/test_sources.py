"""Where backward code is, and what it runs."""

import inspect

import pytest
from support.checks import F64, close, const, leaf
from support.library import torch


def addcmul_gradients():
    a = torch.ones(2, 2, requires_grad=True)
    b, c = torch.tensor(0.25, requires_grad=True), torch.tensor(3.0, requires_grad=True)
    out = torch.addcmul(a, b, c, value=0.5)
    assert out.grad_fn.name() == "AddcmulBackward0"
    seed = torch.ones_like(out, requires_grad=True, memory_format=torch.legacy_contiguous_format)
    return (a, b, c, seed), torch.autograd.grad(out, (a, b, c), seed, create_graph=True)


def reachable(node):
    if node is None:
        return []
    return [node] + [n for child, _ in node.next_functions for n in reachable(child)]


def test_double_backward_of_addcmul_has_pytorchs_nodes_and_stays_float32():
    inputs, (_, by_b, _) = addcmul_gradients()
    kinds = [type(n).__name__ for n in reachable(by_b.grad_fn)]
    assert kinds == [
        "SumBackward0",
        "MulBackward0",
        "AccumulateGrad",
        "MulBackward1",
        "AccumulateGrad",
    ]
    by_a, by_b, by_c, by_seed = torch.autograd.grad(by_b, inputs, allow_unused=True)
    assert by_a is None and by_b is None
    assert by_c.dtype == by_seed.dtype == torch.float32
    close(by_c, 2.0)
    close(by_seed, [[1.5, 1.5], [1.5, 1.5]])


def test_gradgradcheck_accepts_addcmul():
    inputs = leaf([[1.0, 2.0], [3.0, 4.0]]), leaf(0.3), leaf(0.7)
    assert torch.autograd.gradgradcheck(lambda *t: torch.addcmul(*t, value=0.5), inputs)


def test_python_scalars_and_zero_dim_tensors_do_not_widen_a_dtype():
    single = torch.ones(2)
    assert (single * 0.1).dtype == (single * const(0.1)).dtype == torch.float32
    assert (single * const([0.1])).dtype == F64
    assert (torch.arange(2) * 0.5).dtype == (torch.arange(2) / 2).dtype == torch.float32


@pytest.mark.beyond
def test_backward_source_is_in_a_file_that_tools_can_find():
    _, (_, by_b, _) = addcmul_gradients()
    (kind,) = {type(n) for n in reachable(by_b.grad_fn) if n.name() == "MulBackward1"}
    with open(inspect.getsourcefile(kind), encoding="utf-8") as file:
        assert "class MulBackward1" in file.read()
    assert "grad" in inspect.getsource(kind)


@pytest.mark.beyond
def test_debug_trace_shows_which_node_ran_which_kernel_in_which_dtype():
    inputs, (_, by_b, _) = addcmul_gradients()
    with torch.debug.trace() as trace:
        torch.autograd.grad(by_b, inputs, allow_unused=True)
    assert [e for e in trace.events if e.node == "MulBackward1" and e.kernel]
    assert {e.dtype for e in trace.events} == {torch.float32}
