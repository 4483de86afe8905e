import numpy as np
import pytest
from support.matrix_cases import CASES, matrices

import glassgrad as gg

STEP = 1e-6


def random_like(rng, array):
    real, imag = rng.normal(size=(2, *array.shape))
    return real + 1j * imag if np.iscomplexobj(array) else real


@pytest.mark.parametrize("is_complex", [False, True], ids=["real", "complex"])
@pytest.mark.parametrize("name", CASES)
def test_two_orders_of_derivative_match_finite_differences(name, is_complex):
    rng, start = np.random.default_rng(1), matrices(is_complex)
    direction = random_like(rng, start)
    weights = gg.tensor(random_like(rng, CASES[name](gg, gg.tensor(start)).numpy()))

    def loss_and_grad(point, create_graph=False):
        a = gg.tensor(point, requires_grad=True)
        loss = ((CASES[name](gg, a) * weights).real ** 2).sum()
        return a, loss.item(), gg.autograd.grad(loss, a, create_graph=create_graph)[0]

    a, _, grad = loss_and_grad(start, create_graph=True)
    slope = (grad.conj() * gg.tensor(direction)).real.sum()
    (curvature,) = gg.autograd.grad(slope, a)
    (_, high, grad_high), (_, low, grad_low) = (
        loss_and_grad(start + step * direction) for step in (STEP, -STEP)
    )

    assert slope.item() == pytest.approx((high - low) / (2 * STEP), rel=1e-6)
    expected = (grad_high - grad_low) / (2 * STEP)
    assert (curvature - expected).abs().max() < 1e-6 * expected.abs().max()


@pytest.mark.parametrize("name", CASES)
def test_forward_mode_matches_finite_differences(name):
    a = gg.tensor(matrices(True))
    direction = a.flip(-1).sin()

    _, tangent = gg.func.jvp(lambda x: CASES[name](gg, x), (a,), (direction,))
    high, low = (CASES[name](gg, a + step * direction) for step in (STEP, -STEP))

    assert gg.allclose(tangent, (high - low) / (2 * STEP), 1e-5, 1e-6)


@pytest.mark.parametrize("name", CASES)
def test_float32_stays_in_single_precision(name):
    a = gg.tensor(matrices(False), dtype=gg.float32)
    result = CASES[name](gg, a)

    assert result.dtype in (gg.float32, gg.complex64)
    np.testing.assert_allclose(result.numpy(), CASES[name](gg, a.double()).numpy(), 1e-3, 1e-3)


@pytest.mark.parametrize(
    "rows",
    [
        [[1.0, 2, 3], [4, 5, 6], [7, 8, 9]],
        [[1.0, 2, 3], [2, 4, 6], [0, 1, 5]],
        [[1.0, 1, 1], [1, 1, 1], [1, 1, 1]],
        [[0.0, 0, 0], [0, 0, 0], [0, 0, 0]],
    ],
)
def test_det_has_exact_derivatives_at_singular_matrices(rows):
    def derivatives(det):
        a = gg.tensor(rows, dtype=gg.float64, requires_grad=True)
        (first,) = gg.autograd.grad(det(a), a, create_graph=True)
        (second,) = gg.autograd.grad((first * gg.arange(9.0).reshape(3, 3) ** 2).sum(), a)
        return gg.stack([first, second])

    polynomial = derivatives(lambda a: a[0] @ gg.linalg.cross(a[1], a[2]))

    assert gg.allclose(derivatives(gg.linalg.det), polynomial, atol=1e-9)


@pytest.mark.parametrize("factor", [gg.linalg.eig, gg.linalg.eigh, gg.linalg.svd])
def test_a_loss_that_depends_on_an_arbitrary_phase_is_refused(factor):
    a = gg.tensor(matrices(True), requires_grad=True)
    vectors = next(part for part in factor(a) if part.ndim == 3)

    with pytest.raises(RuntimeError, match="ill-defined"):
        vectors.imag.sum().backward()


def test_geqrf_refuses_to_be_differentiated():
    with pytest.raises(NotImplementedError, match="derivative for 'geqrf'"):
        gg.geqrf(gg.eye(2, requires_grad=True))[0].sum().backward()
