"""Where CuPy's functions differ from NumPy's, results still do not."""

import math

import pytest

import glassgrad as gg

pytestmark = pytest.mark.usefixtures("cupy")


@pytest.mark.parametrize(
    "function",
    [gg.remainder, gg.fmod, gg.floor_divide]
    + [lambda a, b, how=how: gg.div(a, b, rounding_mode=how) for how in ("floor", "trunc")],
)
@pytest.mark.parametrize(
    ("tops", "bottoms"),
    [
        ([1e9, 5, -5, 1, 0, -0.0, 6, math.inf], [7, -7, 0.1, 3, 0, math.inf, -math.inf]),
        ([2**62 + 1, -(2**62) - 1, 0, 6], [7, -7, 3, 2**61 + 1]),
    ],
)
@pytest.mark.parametrize("fixture", ["cupy", "kernels"])
def test_division_is_exact(request, cupy, fixture, function, tops, bottoms):
    request.getfixturevalue(fixture)
    a, b = gg.tensor(tops)[:, None], gg.tensor(bottoms)

    assert repr(function(a.cuda(), b.cuda()).tolist()) == repr(function(a, b).tolist())


def test_a_failed_factorization_is_reported():
    singular = gg.tensor([[1.0, 2], [2, 4]], device="cuda", requires_grad=True)
    gg.linalg.det(singular).backward()

    assert singular.grad.flatten().tolist() == pytest.approx([4, -2, -2, 1], abs=1e-5)
    assert (
        gg.linalg.inv_ex(singular).info.item() == gg.linalg.cholesky_ex(singular).info.item() == 2
    )
    for function in (gg.linalg.inv, gg.linalg.cholesky, lambda a: gg.linalg.solve(a, a)):
        with pytest.raises(gg.linalg.LinAlgError):
            function(singular)


def test_topk_ranks_nan_last():
    x = gg.arange(200.0, device="cuda")
    x[0] = math.nan

    assert x.topk(2, largest=False).values.tolist() == [1, 2]


def test_topk_does_not_wait(traffic):
    gg.arange(200.0, device="cuda").topk(2, largest=False)

    assert not traffic["waits"]


def test_deterministic_algorithms_add_in_a_fixed_order():
    gg.manual_seed(0)
    index, terms = gg.randint(3, (500,)), gg.randn(500, 2)
    gg.use_deterministic_algorithms(True)
    try:
        sums = [gg.ones(3, 2).cuda().index_add(0, index.cuda(), terms.cuda()) for _ in range(3)]
    finally:
        gg.use_deterministic_algorithms(False)

    assert sums[0].tolist() == sums[1].tolist() == sums[2].tolist()
    assert gg.allclose(sums[0].cpu(), gg.ones(3, 2).index_add(0, index, terms), atol=1e-4)
