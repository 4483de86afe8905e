import pytest
from support.distribution_cases import TRANSFORMS, parameters

import glassgrad as gg
from glassgrad import distributions as d
from glassgrad.distributions import constraints


def free_coordinates(name, y):
    if name == "CorrCholesky":
        return d.utils.tril_matrix_to_vec(y, -1)
    return y[..., :-1] if name in ("Compose", "StickBreaking") else y


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_bijection_inverts_and_reports_its_jacobian(name):
    a, x = parameters(gg)
    transform = TRANSFORMS[name](d, a)
    y = transform(x)
    outputs = free_coordinates(name, y).flatten()
    rows = [gg.autograd.grad(output, x, retain_graph=True)[0].flatten() for output in outputs]

    assert transform.codomain.check(y).all()
    assert transform.forward_shape(x.shape) == y.shape
    assert transform.inverse_shape(y.shape) == x.shape
    assert gg.allclose(transform.inv(y), x)
    assert gg.allclose(transform.log_abs_det_jacobian(x, y).sum(), gg.stack(rows).slogdet()[1])


@pytest.mark.parametrize(
    "constraint",
    [
        constraints.real_vector,
        constraints.positive,
        constraints.less_than(-2.0),
        constraints.unit_interval,
        constraints.interval(gg.zeros(3), 5.0),
        constraints.simplex,
        constraints.corr_cholesky,
        constraints.lower_cholesky,
        constraints.positive_definite,
        constraints.cat([constraints.positive, constraints.unit_interval], -1, [2, 1]),
    ],
    ids=repr,
)
def test_transform_to_lands_in_the_set(constraint):
    gg.manual_seed(0)
    transform = d.transform_to(constraint)
    y = transform(gg.randn(2, 3, 3, dtype=gg.float64))

    assert constraint.check(y).all()
    assert gg.allclose(transform(transform.inv(y)), y)


def test_a_discrete_set_has_no_bijection():
    with pytest.raises(NotImplementedError, match="Cannot transform _Boolean"):
        d.biject_to(constraints.boolean)


def test_the_cache_inverts_a_saturated_tanh():
    squashed = d.TransformedDistribution(d.Normal(30.0, 1.0), d.TanhTransform(cache_size=1))

    assert squashed.log_prob(squashed.rsample()).isfinite()


@pytest.mark.parametrize("diag", [-2, -1, 0, 1, 2])
def test_a_triangle_survives_the_trip_through_a_vector(diag):
    matrix = gg.arange(1.0, 26).reshape(5, 5).tril(diag)

    assert gg.equal(
        d.utils.vec_to_tril_matrix(d.utils.tril_matrix_to_vec(matrix, diag), diag), matrix
    )
