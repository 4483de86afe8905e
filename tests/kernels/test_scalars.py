import math

import numpy as np
import pytest
import scipy.special

numba = pytest.importorskip("numba")
scalars = pytest.importorskip("glassgrad._kernels.compiled.scalars")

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


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", REFERENCES)
def test_a_function_is_right_to_four_units_in_the_last_place(name, dtype):
    function = getattr(scalars, name)

    @numba.njit
    def apply(values, out):
        for i in range(values.size):
            out[i] = function(values[i])

    values = awkward_values(dtype)
    got = np.empty_like(values)
    apply(values, got)

    with np.errstate(all="ignore"):
        want = REFERENCES[name](values.astype(np.float64)).astype(dtype)
    info = np.finfo(dtype)
    np.testing.assert_allclose(got, want, rtol=4 * info.eps, atol=info.tiny)
    kind = numba.from_dtype(dtype)
    assert function.overloads[(kind,)].signature.return_type == kind
