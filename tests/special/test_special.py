import math

import pytest

import glassgrad as gg
from glassgrad import special


@pytest.mark.parametrize("function", [special.i1, special.i1e])
def test_bessel_functions_of_order_one_have_the_slope_one_half_at_zero(function):
    x = gg.zeros((), requires_grad=True)
    function(x).backward()

    assert x.grad == 0.5


def test_the_normal_distribution_function_is_accurate_in_the_tail():
    x = gg.tensor(-30.0, dtype=gg.float64)

    assert special.ndtr(x).log().item() == pytest.approx(special.log_ndtr(x).item())
    assert special.ndtri(special.ndtr(x)).item() == pytest.approx(-30)


def test_zeta_differentiates_in_its_offset_only():
    exponent, offset = gg.tensor(2.0, requires_grad=True), gg.tensor(1.0, requires_grad=True)
    special.zeta(2, offset).backward()

    assert special.zeta(exponent, 1).item() == pytest.approx(math.pi**2 / 6)
    assert offset.grad.item() == pytest.approx(special.polygamma(2, offset).item())
    with pytest.raises(NotImplementedError, match="derivative for 'zeta'"):
        special.zeta(exponent, 1).backward()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("chebyshev_polynomial_t", lambda x: 2 * x * x - 1),
        ("chebyshev_polynomial_v", lambda x: 4 * x * x - 2 * x - 1),
        ("chebyshev_polynomial_w", lambda x: 4 * x * x + 2 * x - 1),
        ("shifted_chebyshev_polynomial_u", lambda x: 4 * (2 * x - 1) ** 2 - 1),
        ("hermite_polynomial_he", lambda x: x * x - 1),
        ("legendre_polynomial_p", lambda x: 1.5 * x * x - 0.5),
    ],
)
def test_polynomials_of_negative_zeroth_and_second_degree(name, expected):
    values = getattr(special, name)(gg.tensor(0.3), gg.tensor([-1, 0, 2]))

    assert values.dtype == gg.float32
    assert values.tolist() == pytest.approx([0, 1, expected(0.3)], rel=1e-5)
