import math

import numpy as np
import pytest
from support.matrix_cases import matrices

import glassgrad as gg
from glassgrad import linalg


@pytest.fixture(params=[False, True], ids=["real", "complex"])
def a(request):
    return gg.tensor(matrices(request.param))


def test_factors_multiply_back_to_the_matrix(a):
    lu, qr, svd, eig = linalg.lu(a.flip(1)), linalg.qr(a), linalg.svd(a), linalg.eig(a)
    unpivoted, factor = linalg.lu(a, pivot=False), linalg.cholesky(a @ a.mH)

    assert gg.allclose(lu.P @ lu.L @ lu.U, a.flip(1))
    assert gg.allclose(unpivoted.L @ unpivoted.U, a)
    assert gg.allclose(qr.Q @ qr.R, a)
    assert gg.allclose(linalg.householder_product(*gg.geqrf(a)), qr.Q)
    assert gg.allclose(svd.U * svd.S[:, None] @ svd.Vh, a)
    assert gg.allclose(eig.eigenvectors * eig.eigenvalues[:, None], (a + 0j) @ eig.eigenvectors)
    assert gg.allclose(factor @ factor.mH, a @ a.mH)


def test_every_solver_finds_the_same_solution(a):
    a, b = a @ a.mH, a[..., :2]
    factors = linalg.ldl_factor(a, hermitian=True)
    for x in (
        linalg.solve(a, b),
        linalg.lstsq(a, b).solution,
        linalg.pinv(a, hermitian=True) @ b,
        linalg.lu_solve(*linalg.lu_factor(a), b),
        linalg.ldl_solve(*factors, b, hermitian=True),
        b.cholesky_solve(a.cholesky()),
    ):
        assert gg.allclose(a @ x, b)


@pytest.mark.parametrize("upper", [False, True])
def test_a_long_batch_of_triangular_systems_solves_like_a_short_one(a, upper):
    many = linalg.solve_triangular(a.repeat(5, 1, 1), a[0], upper=upper)

    assert gg.allclose(many[:2], linalg.solve_triangular(a, a[0], upper=upper))


def test_tolerances_decide_the_rank():
    a = gg.tensor([100.0, 1.0, 1e-8]).diag()

    assert linalg.matrix_rank(a) == 2
    assert linalg.matrix_rank(a, atol=1e-9) == 3
    assert linalg.matrix_rank(a, rtol=0.1) == 1
    assert linalg.pinv(a, atol=2.0).diagonal().tolist() == pytest.approx([0.01, 0, 0])


def test_ex_functions_report_each_failure_instead_of_raising():
    a = gg.stack([gg.eye(2), gg.ones(2, 2)])

    for info in (linalg.inv_ex(a).info, linalg.cholesky_ex(a).info, linalg.lu_factor_ex(a).info):
        assert (info.tolist(), info.dtype) == ([0, 2], gg.int32)
    assert gg.equal(linalg.inv_ex(a).inverse[0], gg.eye(2))


@pytest.mark.parametrize(
    ("function", "fill", "message"),
    [
        (linalg.inv, 1.0, r"\(Batch element 1\): The diagonal element 2 is zero"),
        (linalg.cholesky, 1.0, "leading minor of order 2 is not positive-definite"),
        (linalg.cholesky, math.nan, "leading minor of order 1"),
        (linalg.lu_factor, 1.0, r"U\[2,2\] is zero"),
        (linalg.svd, math.inf, "non-finite values"),
        (gg.cholesky_inverse, 0.0, "diagonal element 1 is zero"),
        (lambda a: linalg.solve(a, a), 1.0, "input matrix is singular"),
    ],
)
def test_numerical_failures_raise_linalgerror(function, fill, message):
    with pytest.raises(linalg.LinAlgError, match=message):
        function(gg.stack([gg.eye(2), gg.full((2, 2), fill)]))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda a: linalg.inv(a[:1]), "they are 1 by 2 matrices"),
        (lambda a: linalg.det(a[0]), "at least 2 dimensions"),
        (lambda a: linalg.qr(a.long()), "Expected a floating point or complex tensor"),
        (lambda a: linalg.eigh(a.half()), "Low precision dtypes not supported"),
        (lambda a: linalg.solve(a, gg.ones(3, 1)), r"AX = B \(2x2 and 3x1\)"),
        (lambda a: linalg.solve(a, a.double()), "same dtype"),
        (lambda a: linalg.matrix_norm(a, 3), "Order 3 not supported"),
        (lambda a: linalg.eig(a / 0), "should not contain infs or NaNs"),
        (lambda a: linalg.lu_solve(a, gg.tensor([1, 3]).int(), a), "Pivots given to"),
        (lambda a: linalg.ldl_solve(a, gg.tensor([1, -2]).int(), a), "not valid pivots"),
        (lambda a: linalg.multi_dot([a, a[:1]]), "cannot be multiplied"),
    ],
)
def test_bad_arguments_are_named(mistake, message):
    with pytest.raises(RuntimeError, match=message):
        mistake(gg.eye(2))


def test_matrix_exp_keeps_a_nan_to_its_own_matrix():
    result = linalg.matrix_exp(gg.stack([gg.zeros(2, 2), gg.full((2, 2), math.nan)]))

    assert gg.equal(result[0], gg.eye(2))
    assert result[1].isnan().all()


def test_numpy_spellings_of_dim(a):
    expected = linalg.norm(a, dim=1, keepdim=True)

    assert gg.equal(linalg.norm(a, axis=np.int64(1), keepdims=True), expected)


def test_cond_is_infinite_for_a_singular_matrix():
    a = gg.tensor([[[2.0, 0], [0, 0.5]], [[1, 1], [1, 1]]])

    assert linalg.cond(a, 1).tolist() == [4, math.inf]


def test_a_list_is_not_a_right_hand_side():
    with pytest.raises(TypeError, match="'B' must be Tensor, not list"):
        linalg.solve(gg.eye(2), [1.0, 2.0])


def test_out_receives_several_results():
    q, r = gg.empty(0), gg.empty(0)
    linalg.qr(gg.eye(2), out=(q, r))

    assert gg.equal(q @ r, gg.eye(2))


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,...j", [(2, 1, 3, 4), (5, 4)]),
        ("iij,jj->ji", [(3, 3, 2), (2, 2)]),
        ("ij,ij->", [(3, 1), (3, 4)]),
        ("ab,cd,bc,a->d", [(2, 3), (4, 5), (3, 4), (2,)]),
        ("aB, c", [(2, 3), (4,)]),
        (",i->i", [(), (3,)]),
        ("ij,jk", [(2, 0), (0, 3)]),
    ],
)
def test_einsum_agrees_with_numpy(equation, shapes):
    arrays = [np.random.default_rng(0).normal(size=shape) for shape in shapes]
    result = gg.einsum(equation, [gg.tensor(array) for array in arrays])

    np.testing.assert_allclose(result.numpy(), np.einsum(equation, *arrays), strict=True)


def test_einsum_takes_sublists_and_tensordot_takes_dimensions(a):
    assert gg.allclose(gg.einsum(a, [..., 0, 1], a, [..., 1, 2], [..., 2, 0]), (a @ a).mT)
    assert gg.allclose(gg.tensordot(a, a[0], ([-1], [0])), a @ a[0])


def test_einsum_never_builds_the_outer_product_of_a_chain():
    x = gg.ones(1).expand(1_000_000)

    assert gg.einsum("i,j,i,j->", x, x, x, x).item() == pytest.approx(1e12)


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("ij,jk", "fewer operands"),
        ("i", r"subscripts in the equation \(1\) does not match"),
        ("ii", "repeated for operand 0"),
        ("i1", "invalid subscript"),
        ("ij->k", "does not appear"),
        ("ij->ii", "more than once"),
        ("i..", "found '.'"),
    ],
)
def test_einsum_explains_a_bad_equation(equation, message):
    with pytest.raises(RuntimeError, match=message):
        gg.einsum(equation, gg.ones(2, 3))
