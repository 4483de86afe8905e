import numpy as np
import pytest
from support.guarded import assert_paths_agree, compiled, needs_compiler, random_array, spoil

from glassgrad._core.state import local
from glassgrad._kernels import products

pytestmark = [needs_compiler, pytest.mark.parametrize("dtype", [np.float32, np.float64])]
SIZES = [1, 2, 3, 4, 5, 7, 8, 13, 16, 31, 32, 48, 64, 65, 100, 128, 300]


def test_products_of_any_shape_and_layout_match_numpy(dtype):
    rng = np.random.default_rng(0)
    for case in range(300):
        m, n, k = rng.choice(SIZES, 3)
        batch = (rng.integers(1, 6),) if case % 4 == 0 else ()
        a, b = random_array(rng, (*batch, m, k), dtype), random_array(rng, (*batch, k, n), dtype)
        bias = [None, random_array(rng, (n,), dtype), random_array(rng, (m, 1), dtype)][case % 3]
        assert_paths_agree(rng, products.matmul, a, b, bias)


@pytest.mark.parametrize("sizes", [(2500, 70, 9), (1100, 20, 600), (3, 900, 700), (900, 1, 700)])
@pytest.mark.parametrize("layout", ["dense", "reversed"])
def test_products_of_several_blocks_match_numpy(dtype, sizes, layout):
    rng, (m, n, k) = np.random.default_rng(1), sizes
    a, b = random_array(rng, (m, k), dtype, layout), random_array(rng, (k, n), dtype, layout)
    with compiled(1):
        result = products.matmul(a, b, b[0].copy())
    np.testing.assert_allclose(result, a @ b + b[0], atol=2000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("rows", [13, 50, 301])
@pytest.mark.parametrize("depth", [7, 100, 515])
@pytest.mark.parametrize("layout", ["transposed", "rows a page apart"])
def test_a_packed_left_operand_gives_the_same_product(dtype, rows, depth, layout):
    rng = np.random.default_rng(4)
    if layout == "transposed":
        a = random_array(rng, (depth, rows), dtype, "dense").T
    else:
        a = random_array(rng, (rows, 1024), dtype, "dense")[:, -depth:]
    b = random_array(rng, (depth, 523), dtype, "dense")
    with compiled(1):
        result = products.matmul(a, b)
    np.testing.assert_allclose(result, a @ b, atol=2000 * np.finfo(dtype).eps)


def test_linear_gradients_match_numpy(dtype):
    rng = np.random.default_rng(2)
    for case in range(100):
        rows, inputs, outputs = rng.choice(SIZES, 3)
        grad = random_array(rng, (rows, outputs), dtype)
        input = random_array(rng, (rows, inputs), dtype) if case % 3 else None
        weight = random_array(rng, (outputs, inputs), dtype) if case % 3 != 1 else None
        assert_paths_agree(rng, products.linear_backward, grad, input, weight, case % 2 == 0)


def test_nan_and_infinity_reach_only_their_rows_and_columns(dtype):
    rng = np.random.default_rng(3)
    for _ in range(30):
        m, n, k = rng.choice(SIZES[4:], 3)
        a, b = random_array(rng, (m, k), dtype), random_array(rng, (k, n), dtype)
        assert_paths_agree(rng, products.matmul, spoil(rng, a), spoil(rng, b))


@pytest.mark.parametrize("sizes", [(0, 5, 5), (5, 0, 5), (5, 5, 0)])
def test_empty_products(dtype, sizes):
    m, n, k = sizes
    with compiled(2):
        result = products.matmul(np.ones((m, k), dtype), np.ones((k, n), dtype))
    np.testing.assert_array_equal(result, np.zeros((m, n), dtype), strict=True)


def test_operands_that_do_not_conform_are_refused(dtype):
    with compiled(2), pytest.raises(ValueError, match="mismatch"):
        products.matmul(np.ones((64, 64), dtype), np.ones((63, 64), dtype))


def test_a_nan_born_on_a_worker_is_reported(dtype):
    a, b = np.ones((128, 128), dtype), np.zeros((128, 128), dtype)
    with compiled(4):
        local.state.invalid = False
        products.matmul(a, b)
        assert not local.state.invalid
        a[-1, -1] = np.inf
        products.matmul(a, b)
        assert local.state.invalid
