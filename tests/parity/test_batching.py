"""`vmap` gives PyTorch's values, and calls the function as often."""

import numpy as np
import pytest
import torch

import glassgrad as gg

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def square_with_a_rule(lib, seen):
    class Square(lib.autograd.Function):
        @staticmethod
        def forward(x, scale):
            return x * x * scale

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(inputs[0])
            ctx.scale = inputs[1]

        @staticmethod
        def backward(ctx, grad):
            return 2 * ctx.scale * ctx.saved_tensors[0] * grad, None

        @staticmethod
        def vmap(info, in_dims, x, scale):
            seen.append((info.batch_size, info.randomness, in_dims))
            return Square.apply(x, scale), in_dims[0]

    return Square


CASES = {
    "dims": lambda lib, f, x: lib.vmap(f, 1, -1)(x),
    "nested": lambda lib, f, x: lib.vmap(lib.vmap(f))(x.expand(2, 3, 4)),
    "chunks": lambda lib, f, x: lib.vmap(f, chunk_size=2)(x),
    "per sample": lambda lib, f, x: lib.vmap(lib.func.grad(lambda v: f(v).sum()))(x),
    "gradient of": lambda lib, f, x: lib.func.grad(lambda v: lib.vmap(f)(v).sum())(x),
    "jacrev": lambda lib, f, x: lib.vmap(lib.func.jacrev(f))(x),
    "jacfwd": lambda lib, f, x: lib.vmap(lib.func.jacfwd(f))(x),
    "hessians": lambda lib, f, x: lib.vmap(lib.func.hessian(lambda v: f(v).sum()))(x),
    "vectorize": lambda lib, f, x: lib.autograd.functional.jacobian(f, x[0], vectorize=True),
}


def outcome(lib, case):
    calls = []

    def function(x):
        calls.append(tuple(x.shape))
        return x.softmax(0) * x.flip(0).cumsum(0) + x @ x

    x = lib.tensor(np.random.default_rng(0).normal(size=(3, 4)))
    return CASES[case](lib, function, x).detach().numpy(), calls


@pytest.mark.parametrize("case", CASES)
def test_values_and_calls(case):
    (ours, our_calls), (theirs, their_calls) = outcome(gg, case), outcome(torch, case)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)
    assert our_calls == their_calls


def test_a_functions_own_rule_gets_the_same_arguments():
    def run(lib):
        seen, x = [], lib.arange(6.0).reshape(3, 2).requires_grad_()
        square = square_with_a_rule(lib, seen)
        lib.vmap(lambda v: square.apply(v, 3), randomness="same")(x).sum().backward()
        return seen, x.grad.tolist()

    assert run(gg) == run(torch)
