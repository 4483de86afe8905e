import pytest

import glassgrad as gg
from glassgrad.autograd import functional, gradcheck
from glassgrad.testing import assert_close

A = gg.tensor([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], dtype=gg.float64)
X = gg.tensor([0.5, -1.0], dtype=gg.float64)
V = gg.tensor([2.0, 3.0], dtype=gg.float64)
JACOBIAN = (A @ X).cos()[:, None] * A
HESSIAN = A.T @ (-(A @ X).sin()[:, None] * A)
STRATEGIES = [(False, "reverse-mode"), (True, "reverse-mode"), (True, "forward-mode")]


def vector(x):
    return (A @ x).sin()


def scalar(x):
    return vector(x).sum()


def test_products_match_the_matrices_even_under_no_grad():
    with gg.no_grad():
        assert_close(functional.vjp(vector, X, A[:, 0]), (vector(X), A[:, 0] @ JACOBIAN))
        assert_close(functional.jvp(vector, X, V), (vector(X), JACOBIAN @ V))
        assert_close(functional.vhp(scalar, X, V), (scalar(X), V @ HESSIAN))
        assert_close(functional.hvp(scalar, X, V), (scalar(X), HESSIAN @ V))


@pytest.mark.parametrize(("vectorize", "strategy"), STRATEGIES)
def test_blocks_mirror_the_inputs_and_outputs(vectorize, strategy):
    options = False, False, vectorize, strategy
    blocks = functional.jacobian(lambda x, y: (vector(x), y.sum()), (X, X), *options)
    assert_close(blocks, ((JACOBIAN, 0 * A), (0 * X, 0 * X + 1)))
    assert_close(functional.hessian(scalar, X, *options), HESSIAN)
    blocks = functional.hessian(lambda x, y: scalar(x) + y.sum(), (X, V), *options)
    assert_close(blocks, ((HESSIAN, 0 * HESSIAN), (0 * HESSIAN, 0 * HESSIAN)))
    assert not blocks[0][0].requires_grad and not X.requires_grad
    assert functional.jacobian(gg.sin, gg.ones(0, 2), *options).shape == (0, 2, 0, 2)


@pytest.mark.parametrize("name", functional.__all__)
def test_results_can_be_differentiated(name):
    def call(x, v):
        extra = () if name in ("jacobian", "hessian") else (v,)
        func = gg.sin if name in ("vjp", "jvp") else scalar
        return getattr(functional, name)(func, x, *extra, create_graph=True)

    assert gradcheck(call, (X.clone().requires_grad_(), V.clone().requires_grad_()))
