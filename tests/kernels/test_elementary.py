import math

import numpy as np
import pytest
import scipy.special

from glassgrad._kernels import compiler
from glassgrad._kernels.kernel import Map

if not compiler.can_build():
    pytest.skip("there is no native code", allow_module_level=True)

REFERENCES = {
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "erf": scipy.special.erf,
    "sigmoid": scipy.special.expit,
}


def awkward_values(dtype):
    rng = np.random.default_rng(0)
    info = np.finfo(dtype)
    limit = math.log(info.max)
    edges = [0, 1, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal, limit - 1e-4]
    spread = np.exp(rng.uniform(math.log(info.smallest_subnormal), limit, 20_000))
    sizes = [edges, spread, rng.uniform(0, 7, 20_000), rng.uniform(0, 1.3 * limit, 20_000)]
    sizes.append(np.arange(3000) * math.pi / 2)
    sizes = np.concatenate(sizes).astype(dtype)
    return np.concatenate([sizes, -sizes])


def applied(name, values):
    return Map(name, lambda x: x.apply(name)).on_arrays(values)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", REFERENCES)
def test_a_function_is_right_to_four_units_in_the_last_place(name, dtype):
    values = awkward_values(dtype)
    got = applied(name, values)

    with np.errstate(all="ignore"):
        want = REFERENCES[name](values.astype(np.float64)).astype(dtype)
    info = np.finfo(dtype)
    np.testing.assert_allclose(got, want, rtol=4 * info.eps, atol=info.tiny)
    assert got.dtype == dtype


@pytest.mark.parametrize("dtype, negligible", [(np.float32, 2e-35), (np.float64, 1e-304)])
def test_the_normal_tail_keeps_its_relative_accuracy(dtype, negligible):
    values = awkward_values(dtype)
    got, wide = applied("normal_cdf", values), values.astype(np.float64)

    with np.errstate(all="ignore"):
        want = scipy.special.ndtr(wide)
    # Rounding x² alone moves exp(-x² / 2) by x² / 2 units, here and in the reference.
    units = 6 + np.minimum(abs(wide), 40) ** 2
    close = abs(got - want) <= units * np.finfo(dtype).eps * want + negligible
    assert np.array_equal(~close, np.isnan(values))
    assert np.isnan(got[~close]).all()
