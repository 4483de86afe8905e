"""The native conversions to and from half precision, against NumPy's."""

import numpy as np
import pytest

import glassgrad as gg
from glassgrad._kernels.conversions import converted


def same(ours, wanted):
    assert ours.dtype == wanted.dtype
    with np.errstate(invalid="ignore"):
        ours, wanted = ours.astype(np.float64), wanted.astype(np.float64)
    np.testing.assert_array_equal(ours, wanted)
    assert (np.signbit(ours) == np.signbit(wanted))[ours == ours].all()


@pytest.mark.parametrize("half", [gg.float16, gg.bfloat16], ids=str)
@pytest.mark.parametrize("other", ["float32", "float64", "int64", "int16", "bool"])
def test_every_value_and_tie_converts_as_in_numpy(half, other):
    half, other = half._numpy, np.dtype(other)
    every = np.arange(2**16).astype(np.uint16).view(half)
    with np.errstate(all="ignore"):
        wide = every.astype(np.float64)
        if other.kind == "i":
            every, wide = (each[abs(wide) < 2**15] for each in (every, wide))
        ties = ((wide[1:] + wide[:-1]) / 2).astype(other)
        for source, target in ((every, other), (ties, half)):
            grid = source[:600].reshape(20, 30)
            for array in (source, grid.T, grid[::3, 1::2], source[:0], source[5:6].reshape(())):
                same(converted(array, target), array.astype(target))
