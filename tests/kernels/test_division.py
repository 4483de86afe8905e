"""Division, shifts and `isclose`, whose bodies become kernels in ways of their own."""

import operator

import numpy as np
import pytest
from support.layouts import on_threads

import glassgrad as gg


@pytest.mark.parametrize("divide", [operator.floordiv, operator.mod, operator.imod])
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "int64"])
def test_integers_divide_by_a_number_as_in_numpy(divide, dtype):
    limits, rng = np.iinfo(dtype), np.random.default_rng(0)
    whole = rng.integers(limits.min, limits.max, 999, dtype)
    ends = np.array([limits.min, limits.max, 0], dtype)
    values = np.concatenate([ends, whole, whole >> limits.bits // 5, whole >> limits.bits - 5])

    for number in [1, 7, limits.max] + [-1, -3, limits.min] * (limits.min < 0):
        tensor = gg.tensor(values)
        with on_threads(2):
            got = divide(tensor, number)
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(got.numpy(), divide(values.copy(), number), strict=True)


@pytest.mark.parametrize("divide", [operator.floordiv, operator.mod, operator.imod])
@pytest.mark.parametrize("zero", [0, gg.tensor(0), gg.tensor([1, 0])])
def test_an_integer_zero_is_refused_and_nothing_is_written(divide, zero):
    values = gg.tensor([5, 6])
    divide(values.clone(), 3)

    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        divide(values, zero)

    assert values.tolist() == [5, 6]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_floor_divide_exactly_as_in_numpy(dtype):
    values = np.array([0, -0.0, 0.1, 1, -1, 6, -7, 1e9, 1e-30, np.inf, -np.inf, np.nan], dtype)

    with on_threads(1):
        got = gg.tensor(values[:, None]) // gg.tensor(values)

    with np.errstate(all="ignore"):
        assert repr(got.tolist()) == repr((values[:, None] // values).tolist())


@pytest.mark.parametrize("shift", [operator.lshift, operator.rshift])
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int64"])
def test_any_count_shifts_as_in_numpy(shift, dtype):
    values = np.array([0, 1, 7, 8, 63, 64, 127, -1, -128]).astype(dtype)

    with on_threads(1):
        got = shift(gg.tensor(values[:, None]), gg.tensor(values))

    assert got.tolist() == shift(values[:, None], values).tolist()


@pytest.mark.parametrize("equal_nan", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_isclose_agrees_with_numpy_on_every_pair(dtype, equal_nan):
    values = np.array([0, 1e-3, 1, 1.1, 1.111, -1, 1e30, np.inf, -np.inf, np.nan], dtype)
    rows, columns = gg.tensor(values[:, None]), gg.tensor(values)

    with on_threads(1):
        got = gg.isclose(rows, columns, 0.1, 0.002, equal_nan)

    assert got.tolist() == np.isclose(values[:, None], values, 0.1, 0.002, equal_nan).tolist()
