import pytest

import glassgrad as gg
from glassgrad.autograd import Function, gradcheck, gradgradcheck
from glassgrad.autograd.gradcheck import (
    GradcheckError,
    get_analytical_jacobian,
    get_numerical_jacobian,
)

both_modes = pytest.mark.parametrize("fast_mode", [False, True])
both_dtypes = pytest.mark.parametrize("dtype", [gg.float64, gg.complex128])


def point(dtype=gg.float64):
    values = gg.tensor([[0.5, 1.0, 1.5], [2.0, 0.7, 1.2]], dtype=dtype)
    return (values * (1 + 0.5j) if dtype.is_complex else values).requires_grad_()


def doubling(backward=lambda grad: 2 * grad, jvp=lambda tangent: 2 * tangent, materialize=True):
    class Double(Function):
        @staticmethod
        def forward(ctx, x):
            ctx.set_materialize_grads(materialize)
            return 2 * x

    Double.backward = staticmethod(lambda _, grad: backward(grad))
    Double.jvp = staticmethod(lambda _, tangent: jvp(tangent))
    return Double.apply


@both_modes
@both_dtypes
def test_right_derivatives_pass_every_check(dtype, fast_mode):
    def func(x, label, y):
        return (x * y.exp()).conj(), x.abs().sum(), x.real > 1, y[:0], gg.ones(2)

    inputs = point(dtype), "label", point()
    options = {"fast_mode": fast_mode, "check_batched_grad": True, "check_grad_dtypes": True}
    assert gradcheck(
        func, inputs, check_forward_ad=True, check_batched_forward_grad=True, **options
    )
    assert gradgradcheck(
        func, inputs, check_fwd_over_rev=True, gen_non_contig_grad_outputs=True, **options
    )
    assert inputs[0].grad is None and inputs[0].tolist() == point(dtype).tolist()


@both_modes
@both_dtypes
def test_one_percent_is_rejected_at_both_orders_and_in_both_directions(dtype, fast_mode):
    x, off = point(dtype), lambda value: 2.02 * value
    with pytest.raises(
        GradcheckError, match="Jacobian mismatch for output 0 with respect to input 0"
    ):
        gradcheck(doubling(off), x, fast_mode=fast_mode)
    with pytest.raises(GradcheckError, match="computed with forward mode mismatch"):
        gradcheck(doubling(jvp=off), x, fast_mode=fast_mode, check_forward_ad=True)
    wrong_at_second_order = doubling(doubling(off))
    assert gradcheck(wrong_at_second_order, x, fast_mode=fast_mode)
    assert not gradgradcheck(wrong_at_second_order, x, fast_mode=fast_mode, raise_exception=False)


def test_input_that_the_function_only_captures_is_still_moved():
    weight = point()
    assert gradcheck(lambda _: weight.sin(), weight)


def test_noise_is_rejected_unless_tolerated():
    noisy = doubling(lambda grad: grad * (2 + 1e-7 * gg.rand_like(grad)))
    with pytest.raises(GradcheckError, match="not reentrant"):
        gradcheck(noisy, point())
    assert gradcheck(noisy, point(), nondet_tol=1e-6)


@pytest.mark.filterwarnings("ignore:Backwards compatibility")
@pytest.mark.parametrize(
    ("func", "phrase"),
    [
        (lambda x: x.detach(), "expected to be zero"),
        (doubling(lambda grad: 2 * grad + 1e-7), "not multiplied by grad_output"),
        (
            doubling(lambda g: gg.ones(2, 3) if g is None else 2 * g, materialize=False),
            "undefined or zero",
        ),
    ],
)
def test_other_faults_are_named(func, phrase):
    with pytest.raises(GradcheckError, match=phrase):
        gradcheck(func, point())


def test_unsuitable_inputs_are_named():
    with pytest.raises(ValueError, match="at least one input tensor to require gradient"):
        gradcheck(gg.sin, gg.ones(2))
    with pytest.raises(RuntimeError, match="stride 0"):
        gradcheck(gg.sin, point().expand(2, 2, 3))
    with pytest.warns(UserWarning, match="not a double precision"):
        gradcheck(gg.sin, point(gg.float32), raise_exception=False)
    with pytest.raises(AssertionError, match="same shape when inputs are perturbed"):
        gradcheck(lambda x: x[x >= 1], point())


def test_deprecated_helpers_give_the_jacobian():
    x = point()
    with pytest.warns(FutureWarning):
        (numerical,) = get_numerical_jacobian(lambda inputs: inputs[0].sum(0), (x,))
        (analytical,), repeats, *_ = get_analytical_jacobian((x,), x.sum(0))
    assert repeats and analytical.tolist() == gg.eye(3).tolist() * 2
    gg.testing.assert_close(numerical, analytical)
