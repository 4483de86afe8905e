"""Where an op has no derivative, a smooth function of it gets the right one, or a warning."""

import math

import numpy as np
import pytest
from support.checks import next_line

import glassgrad as gg
from glassgrad.autograd.functional import hessian, hvp, jacobian, jvp
from glassgrad.nn import functional as F

pytestmark = pytest.mark.filterwarnings("error")
BY_PRODUCT = {"compute_mode": "use_mm_for_euclid_dist"}


def const(values):
    return gg.tensor(values, dtype=gg.float64)


def curvature_by_differences(function, x, step=1e-4):
    moves = step * gg.eye(len(x), dtype=x.dtype)

    def entry(a, b):
        ends = function(x + a + b) + function(x - a - b) - function(x + a - b) - function(x - a + b)
        return ends.item() / (4 * step**2)

    return np.array([[entry(a, b) for a in moves] for b in moves])


def warnings_of(action):
    with pytest.warns(gg.SingularPointWarning) as seen:
        action()
    return [str(warning.message) for warning in seen]


ORIGIN = [0.0, 0.0]
LOSE_THEIR_CURVATURE = {
    "norm": lambda x: x.norm(),
    "squared norm": lambda x: x.norm() ** 2,
    "product of two norms": lambda x: x.norm() * x.norm(),
    "cosine of a norm": lambda x: x.norm().cos(),
    "norms of rows": lambda x: (gg.stack([x, x + 1]).norm(dim=1) ** 2).sum(),
    "matrix norm": lambda x: gg.linalg.matrix_norm(x[None]) ** 2,
    "abs": lambda x: (x.abs() ** 2).sum(),
    "complex abs": lambda x: gg.complex(x[0], x[1]).abs() ** 2,
    "std": lambda x: x.std() ** 2,
    "dist": lambda x: x.dist(const(ORIGIN)) ** 2,
    "pdist": lambda x: (gg.pdist(gg.stack([x, -x])) ** 2).sum(),
    "cdist": lambda x: (gg.cdist(x[None], const([ORIGIN])) ** 2).sum(),
    "cdist by product": lambda x: (gg.cdist(x[None], const([ORIGIN]), **BY_PRODUCT) ** 2).sum(),
    "lp_pool": lambda x: (F.lp_pool1d(x[None], 2, 2) ** 2).sum(),
}
WAYS = {
    "hessian": hessian,
    "hvp": lambda function, x: hvp(function, x, const([1.0, 2.0])),
    "forward over reverse": lambda function, x: gg.func.hessian(function)(x),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", LOSE_THEIR_CURVATURE)
def test_curvature_through_a_norm_at_zero_warns_with_the_line(name, way):
    function = LOSE_THEIR_CURVATURE[name]

    texts = warnings_of(lambda: WAYS[way](function, const(ORIGIN)))

    assert all(f"test_singular_points.py:{function.__code__.co_firstlineno} " in t for t in texts)


@pytest.mark.parametrize("outer", [gg.func.jacfwd, gg.func.jacrev])
def test_curvature_over_forward_mode_warns_only_at_zero(outer):
    curvature = outer(gg.func.jacfwd(lambda x: x.norm() ** 2))

    assert warnings_of(lambda: curvature(const(ORIGIN)))
    gg.testing.assert_close(curvature(const([1.0, 0.0])), 2 * gg.eye(2).double())


def test_one_norm_warns_once():
    assert len(warnings_of(lambda: hessian(lambda x: x.norm() ** 2, const(ORIGIN)))) == 1


def among_points(x, **options):
    points = gg.stack([x, 2 * x + 1, x * x - 3])
    return (gg.cdist(points, points, **options) ** 2).sum()


KEEP_THEIR_CURVATURE = {
    "away from zero": lambda x: (x + 1).norm() ** 2,
    "fourth power": lambda x: x.norm() ** 4,
    "masked input": lambda x: ((x * 0).norm() + x.sum()) ** 2,
    "masked result": lambda x: ((gg.stack([x, x + 1]).norm(dim=1) * const([0, 1])) ** 2).sum(),
    "each point's distance from itself": among_points,
    "the same by product": lambda x: among_points(x, **BY_PRODUCT),
    "normalize": lambda x: (F.normalize(x, dim=0, eps=1.0) ** 2).sum(),
    "cosine_similarity": lambda x: F.cosine_similarity(x + 0.1, const([1, 2]), 0, eps=1.0) ** 2,
    "variance": lambda x: x.var(),
    "polynomial": lambda x: (const([1, 2, 3, 4]) * x[:, None] ** gg.arange(4)).sum(),
    "exponent at zero": lambda x: (x[0] + 2) ** x[1],
    "powers of zero": lambda x: (const(0.0) ** (x + 2) + 0.0 ** (x + 2)).sum(),
    "sinc": lambda x: (x + const([1e-9, 0.049])).sinc().sum(),
    "i1": lambda x: (gg.special.i1(x + const([1e-200, 0.029]))).sum(),
    "i1e": lambda x: (gg.special.i1e(x + const([-0.01, 0.029]))).sum(),
    "tiny factors": lambda x: (x + 1e-200).prod() + (x + 1e-200).cumprod(0).sum(),
}


@pytest.mark.parametrize("name", KEEP_THEIR_CURVATURE)
def test_curvature_is_right_and_silent(name):
    function, x = KEEP_THEIR_CURVATURE[name], const(ORIGIN)
    exact = curvature_by_differences(function, x)

    np.testing.assert_allclose(hessian(function, x), exact, 1e-4, 1e-5)
    np.testing.assert_allclose(WAYS["hvp"](function, x)[1], exact @ [1, 2], 1e-4, 1e-5)
    if name not in ("fourth power", "masked result", "normalize"):  # these need a graph to tell
        np.testing.assert_allclose(gg.func.hessian(function)(x), exact, 1e-4, 1e-5)


def test_first_derivatives_at_zero_are_silent():
    x = const(ORIGIN).requires_grad_()

    assert jacobian(lambda x: x.norm() ** 2, x, create_graph=True).tolist() == ORIGIN
    assert jvp(lambda x: x.norm() ** 2, x, const([1.0, 2.0]))[1].item() == 0
    assert gg.func.jacfwd(lambda x: x.norm() ** 2)(x).tolist() == ORIGIN


def test_a_kink_between_flat_sides_is_silent():
    assert not hessian(lambda x: x.abs().sum() + x.norm(1), const(ORIGIN)).any()


def test_a_gradient_penalty_on_a_zero_gradient_is_silent():
    w, x = const(ORIGIN).requires_grad_(), const([1.0, 2.0]).requires_grad_()
    (slope,) = gg.autograd.grad((w * x).tanh().sum(), x, create_graph=True)

    ((slope.norm() - 1) ** 2).backward()

    assert w.grad.tolist() == ORIGIN


def test_looking_for_lost_curvature_calls_no_hook():
    def count_calls():
        x, calls = const(ORIGIN).requires_grad_(), []
        length = x.norm()
        length.register_hook(calls.append)
        gg.autograd.grad(length**2, x, create_graph=True)[0].sum().backward()
        assert len(calls) == 2

    assert len(warnings_of(count_calls)) == 1


def test_log_ndtr_has_its_slope_and_curvature_far_to_the_left():
    x = gg.tensor(-100.0)

    assert jacobian(gg.special.log_ndtr, x).item() == pytest.approx(100.009998, rel=1e-6)
    assert hessian(gg.special.log_ndtr, x).item() == pytest.approx(-0.9999, rel=2e-3)


@pytest.mark.parametrize(
    "function",
    [
        gg.special.bessel_j0,
        gg.special.spherical_bessel_j0,
        lambda x: gg.special.legendre_polynomial_p(x, 2),
    ],
)
def test_a_function_with_no_derivative_warns_if_its_input_needs_one(function):
    x = const([0.5]).requires_grad_()

    with pytest.warns(gg.GradientWarning, match="has no derivative") as seen:
        function(x)

    assert len(seen) == 1 and "test_singular_points.py:" in str(seen[0].message)
    function(x.detach())
    with gg.no_grad():
        function(x)


WEIGHTS = [[1.0, 0.7, 0.2], [0.7, 2.0, 0.3], [0.2, 0.3, 3.0]]


def with_spectrum(values, dtype=gg.float64):
    turn = gg.linalg.qr(const(WEIGHTS)).Q
    return (turn * const(values) @ turn.T).to(dtype).requires_grad_()


def test_matrix_root_where_two_eigenvalues_differ_by_rounding():
    a = const([3.0, math.nextafter(3.0, 4.0), 5.0]).diag().requires_grad_()
    eigh_at = next_line()
    values, vectors = gg.linalg.eigh(a)

    (text,) = warnings_of(((vectors * values.sqrt()) @ vectors.T * const(WEIGHTS)).sum().backward)

    assert f"{eigh_at} " in text


def by_eigh(a, function):
    values, vectors = gg.linalg.eigh(a)
    return (vectors * function(values)) @ vectors.T


def by_eig(a, function):
    values, vectors = gg.linalg.eig(a)
    return ((vectors * function(values)) @ vectors.inverse()).real


def by_svd(a, function):
    u, s, vh = gg.linalg.svd(a, full_matrices=False)
    return (u * function(s)) @ vh


@pytest.mark.parametrize("dtype", [gg.float32, gg.float64])
@pytest.mark.parametrize("apply", [by_eigh, by_eig, by_svd])
def test_a_gap_of_rounding_warns_and_a_small_true_one_does_not(apply, dtype):
    eps, weights = gg.finfo(dtype).eps, const(WEIGHTS).to(dtype)
    close, apart = (with_spectrum([3.0, 3.0 + gap, 5.0], dtype) for gap in (16 * eps, eps**0.3))

    assert len(warnings_of((apply(close, gg.sqrt) * weights).sum().backward)) == 1
    (apply(apart, gg.square) * weights).sum().backward()

    if apply is not by_svd:
        exact = weights @ apart.detach() + apart.detach() @ weights
        gg.testing.assert_close(apart.grad, exact, rtol=0, atol=100 * eps**0.7)


def test_a_singular_value_of_a_tall_matrix_that_is_zero_but_for_rounding_warns():
    a = const([[1.0, 0.0], [0.0, 1e-17], [0.0, 0.0]]).requires_grad_()

    assert len(warnings_of(by_svd(a, gg.ones_like).sum().backward)) == 1


def test_eigenvalues_of_a_defective_matrix_warn():
    a = const([[1.0, 1.0], [0.0, 1.0]]).requires_grad_()

    assert len(warnings_of((gg.linalg.eigvals(a) ** 2).real.sum().backward)) == 1


@pytest.mark.parametrize("values", [gg.linalg.eigvalsh, gg.linalg.svdvals, gg.linalg.eigvals])
@pytest.mark.parametrize("second", [3.0, 3.0 + 1e-15])
def test_values_alone_are_right_and_silent_where_they_repeat(values, second):
    a = const([3.0, second, 5.0]).diag().requires_grad_()

    (values(a) ** 2).real.sum().backward()

    gg.testing.assert_close(a.grad, 2 * a.detach())


def test_close_values_whose_vectors_do_not_matter_are_silent():
    a, b = (with_spectrum([1e-17, 3e-16, 5.0]) for _ in range(2))
    top = gg.linalg.eigh(a).eigenvectors[:, -1]

    (top[0] ** 2).backward()
    (by_eigh(b, lambda values: values) * const(WEIGHTS)).sum().backward()

    assert a.grad.abs().max() < 1
    gg.testing.assert_close(b.grad, const(WEIGHTS))
