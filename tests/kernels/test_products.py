import numpy as np
import pytest
from support.guarded import needs_compiler, random_array, spoil
from support.layouts import assert_agree, on_numpy, on_threads

from glassgrad._core.devices import NUMPY
from glassgrad._core.state import local
from glassgrad._kernels import products
from glassgrad._table import linear
from glassgrad._table import products as table

pytestmark = [
    needs_compiler,
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
]
SIZES = [1, 2, 3, 4, 5, 7, 8, 13, 16, 31, 32, 48, 64, 65, 100, 128, 300]


def assert_kernel_agrees(rng, op, *args, terms=1):
    with on_threads(int(rng.integers(1, 5))):
        got = op.kernel.on_arrays(*args)
    with on_numpy():
        want = op.body(NUMPY, *args)
    for one, other in zip(*(r if isinstance(r, tuple) else (r,) for r in (got, want)), strict=True):
        assert (one is None) == (other is None)
        if one is not None:
            assert_agree(one, np.asarray(other), ulps=100, terms=terms)


def test_products_of_any_shape_and_layout_match_numpy(dtype):
    rng = np.random.default_rng(0)
    for case in range(200):
        m, n, k = rng.choice(SIZES, 3)
        batch = (rng.integers(1, 6),) if case % 4 == 0 else ()
        a, b = random_array(rng, (*batch, m, k), dtype), random_array(rng, (*batch, k, n), dtype)
        assert_kernel_agrees(rng, table.bmm if batch else table.mm, a, b)


def test_batches_broadcast(dtype):
    rng = np.random.default_rng(5)
    for left, right in [((2, 3), (2, 3)), ((2, 1), (3,)), ((), (4, 1, 2)), ((5, 1, 2), (3, 1))]:
        m, n, k = rng.choice(SIZES[:-2], 3)
        a, b = random_array(rng, (*left, m, k), dtype), random_array(rng, (*right, k, n), dtype)
        with on_threads(3):
            assert_agree(products.matmul(a, b), a @ b, ulps=100, terms=1)


def test_addmm_broadcasts_and_scales_what_it_adds(dtype):
    rng = np.random.default_rng(6)
    for case in range(60):
        m, n, k = rng.choice(SIZES, 3)
        added = random_array(rng, [(n,), (m, 1), (m, n), (1,), (1, n)][case % 5], dtype)
        a, b = random_array(rng, (m, k), dtype), random_array(rng, (k, n), dtype)
        beta, alpha = [(1, 1), (0.5, 2), (0, -1.0)][case % 3]
        added = spoil(rng, added) if beta == 0 else added
        assert_kernel_agrees(rng, table.addmm, added, a, b, beta, alpha)


def test_products_with_a_vector_match_numpy(dtype):
    rng = np.random.default_rng(7)
    for _ in range(60):
        m, k = rng.choice([*SIZES, 700], 2)
        a, b = random_array(rng, (m, k), dtype), random_array(rng, (k,), dtype)
        assert_kernel_agrees(rng, table.mv, a, b, terms=k**0.5)
    for k in [*SIZES, 2049, 70_001]:
        a, b = random_array(rng, (k,), dtype), random_array(rng, (k,), dtype)
        assert_kernel_agrees(rng, table.dot, a, b, terms=k**0.5)


@pytest.mark.parametrize("sizes", [(2500, 70, 9), (1100, 20, 600), (3, 900, 700), (900, 1, 700)])
@pytest.mark.parametrize("layout", ["dense", "reversed"])
def test_products_of_several_blocks_match_numpy(dtype, sizes, layout):
    rng, (m, n, k) = np.random.default_rng(1), sizes
    a, b = random_array(rng, (m, k), dtype, layout), random_array(rng, (k, n), dtype, layout)
    with on_threads(1):
        result = table.addmm.kernel.on_arrays(b[0].copy(), a, b, 1, 1)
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
    with on_threads(1):
        result = products.matmul(a, b)
    np.testing.assert_allclose(result, a @ b, atol=2000 * np.finfo(dtype).eps)


def test_linear_layers_and_their_gradients_match_numpy(dtype):
    rng = np.random.default_rng(2)
    for case in range(90):
        rows, inputs, outputs = rng.choice(SIZES, 3)
        leading = [(rows,), (rows,), (), (2, rows), (3, 1, 2)][case % 5]
        grad, input = (random_array(rng, (*leading, size), dtype) for size in (outputs, inputs))
        weight = random_array(rng, (outputs, inputs), dtype)
        bias = random_array(rng, (outputs,), dtype)
        assert_kernel_agrees(rng, linear.linear_with_bias, bias, input, weight)
        assert_kernel_agrees(rng, linear.linear_without_bias, input, weight)
        factors = (input if case % 3 else None, weight if case % 3 != 1 else None)
        assert_kernel_agrees(rng, linear.linear_backward, grad, *factors, case % 2 == 0, terms=10)


def test_threads_share_a_long_sum_with_a_small_result(dtype):
    rng = np.random.default_rng(8)
    for _ in range(30):
        (m, n), k = rng.choice(SIZES[:-1], 2), rng.choice([257, 1100, 4099])
        grad, input = random_array(rng, (k, m), dtype), random_array(rng, (k, n), dtype)
        weight, bias = random_array(rng, (m, n), dtype), random_array(rng, (n,), dtype)
        assert_kernel_agrees(rng, linear.linear_backward, grad, input, weight, True, terms=k**0.5)
        assert_kernel_agrees(rng, table.addmm, bias, grad.T, input, 1, 1, terms=k**0.5)


def test_nan_and_infinity_reach_only_their_rows_and_columns(dtype):
    rng = np.random.default_rng(3)
    for _ in range(30):
        m, n, k = rng.choice(SIZES[4:], 3)
        a, b = random_array(rng, (m, k), dtype), random_array(rng, (k, n), dtype)
        assert_kernel_agrees(rng, table.mm, spoil(rng, a), spoil(rng, b))


@pytest.mark.parametrize("sizes", [(0, 5, 5), (5, 0, 5), (5, 5, 0)])
def test_empty_products(dtype, sizes):
    m, n, k = sizes
    result = products.matmul(np.ones((m, k), dtype), np.ones((k, n), dtype))
    np.testing.assert_array_equal(result, np.zeros((m, n), dtype), strict=True)


def test_operands_that_do_not_conform_are_refused(dtype):
    with pytest.raises(ValueError, match="mismatch"):
        products.matmul(np.ones((64, 64), dtype), np.ones((63, 64), dtype))


def test_a_nan_born_on_a_worker_is_reported(dtype):
    a, b = np.ones((128, 128), dtype), np.zeros((128, 128), dtype)
    with on_threads(4):
        local.state.invalid = False
        products.matmul(a, b)
        assert not local.state.invalid
        a[-1, -1] = np.inf
        products.matmul(a, b)
        assert local.state.invalid
