import gc
import runpy
import tracemalloc
import weakref

import numpy as np
import pytest
import torch
from support.programs import EXAMPLES

import glassgrad as gg
from glassgrad.bridge import to_torch

# Not imported, since one of the libraries installs a package that is called `examples`.
PrefixRecurrence = runpy.run_path(str(EXAMPLES / "inside_pytorch.py"))["PrefixRecurrence"]


def leaf(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=dtype, generator=generator).requires_grad_()


def mixed(x, pair, *, power):
    y, unused = pair
    return {"a": (x * y).tanh() ** power, "rest": [x.exp().sum(), x > 0, "label"]}


def test_nested_arguments_and_results_match_pytorch():
    x, y, unused = leaf(2, 3), leaf(3), leaf(1)
    ours, theirs = (f(x, (y, unused), power=2) for f in (to_torch(mixed), mixed))

    torch.testing.assert_close(ours["a"], theirs["a"])
    torch.testing.assert_close(ours["rest"][:2], theirs["rest"][:2])
    assert ours["rest"][2] == "label" and not ours["rest"][1].requires_grad
    ours["a"].sum().backward()
    torch.testing.assert_close((x.grad, y.grad), torch.autograd.grad(theirs["a"].sum(), (x, y)))
    assert unused.grad is None


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_first_and_second_derivatives_match_finite_differences(dtype):
    function = to_torch(lambda x, y: ((x * y).exp(), x + y, x.t()))
    inputs = leaf(2, 2, dtype=dtype), leaf(2, dtype=dtype)

    assert torch.autograd.gradcheck(function, inputs)
    assert torch.autograd.gradgradcheck(function, inputs)


def test_third_derivative():
    x = leaf(1)
    value = to_torch(lambda x: x**4)(x)
    for _ in range(3):
        (value,) = torch.autograd.grad(value, x, create_graph=True)

    torch.testing.assert_close(value, 24 * x)


def test_nothing_is_copied():
    pointers = []

    def double(x):
        result = x * 2
        pointers.extend([x.data_ptr(), result.data_ptr()])
        return result

    x = leaf(3, 4).t()[1:]
    result = to_torch(double)(x)

    assert pointers == [x.data_ptr(), result.data_ptr()]


def test_retain_graph_decides_whether_backward_runs_again():
    x, kept = leaf(3), []

    def function(x):
        hidden = x.exp()
        kept.append(weakref.ref(hidden._storage))
        return (hidden * hidden).sum()

    total = to_torch(function)(x)
    total.backward(retain_graph=True)
    assert kept[0]() is not None
    total.backward()

    assert kept[0]() is None
    torch.testing.assert_close(x.grad, 4 * (2 * x).exp())
    with pytest.raises(RuntimeError, match="a second time"):
        total.backward()


@pytest.mark.parametrize("victim", ["input", "constant", "output"])
def test_overwriting_what_backward_reads_is_caught(victim):
    tensors = {"input": leaf(3) * 1, "constant": torch.ones(3)}
    tensors["output"] = to_torch(lambda x, c: (x * x * c).exp())(*tensors.values())
    tensors[victim].mul_(2)

    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        tensors["output"].sum().backward()


def test_an_output_that_backward_does_not_read_may_be_overwritten():
    x = leaf(3)
    to_torch(lambda x: x * 2)(x).mul_(3).sum().backward()

    assert x.grad.tolist() == [6, 6, 6]


def test_pytorch_learns_of_a_write_to_its_tensor():
    x, state = leaf(3), torch.ones(3)
    product = x * state
    to_torch(lambda state: state.add_(1))(state)

    assert state.tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


def test_gradients_never_share_memory():
    x, y, seed = leaf(3), leaf(3), torch.ones(3, dtype=torch.float64)
    to_torch(lambda x, y: x + y)(x, y).backward(seed)

    assert len({x.grad.data_ptr(), y.grad.data_ptr(), seed.data_ptr()}) == 3


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_pytorchs_grad_mode_applies(mode):
    x = leaf(3)
    with mode():
        result, recording = to_torch(lambda x: (x * 2, gg.is_grad_enabled()))(x + 0)

    assert not result.requires_grad and not recording


def test_the_recurrence_matches_pytorchs_out_of_place_loop():
    layer, drive = PrefixRecurrence(12).double(), leaf(12)
    states = []
    for t in range(12):
        past = torch.stack(states) @ layer.weight[:t] if states else 0
        states.append(torch.tanh(drive[t] + past))
    expected = torch.autograd.grad(torch.stack(states).sum(), (drive, layer.weight))

    actual = torch.autograd.grad(layer(drive).sum(), (drive, layer.weight))

    torch.testing.assert_close(actual, expected)


def test_the_recurrence_takes_linear_memory():
    def peak(length):
        layer, drive = PrefixRecurrence(length).double(), leaf(length)
        gc.collect()
        tracemalloc.start()
        layer(drive).sum().backward()
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(10)
    assert peak(2000) < 4.6 * peak(500)


@pytest.mark.parametrize("name", "bool uint8 int64 float16 bfloat16 float32 complex64".split())
@pytest.mark.parametrize("capsule", [False, True])
def test_dlpack_shares_memory_both_ways(name, capsule):
    theirs = torch.zeros(2, 3, dtype=getattr(torch, name)).t()[1:]
    ours = gg.from_dlpack(torch.utils.dlpack.to_dlpack(theirs) if capsule else theirs)
    back = torch.from_dlpack(gg.utils.dlpack.to_dlpack(ours) if capsule else ours)
    ours[0, 1] = 1

    assert ours.dtype is getattr(gg, name) and ours.stride() == theirs.stride()
    assert back.dtype == theirs.dtype and back.data_ptr() == theirs.data_ptr()
    assert np.array_equal(theirs.tolist(), [[0, 1], [0, 0]])
