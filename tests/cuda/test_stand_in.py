"""The stand-in refuses what CuPy refuses. On a GPU, these check that CuPy still does."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    "misuse",
    [
        lambda cupy, x: x + np.ones(2),
        lambda cupy, x: x * np.array(2.0),
        lambda cupy, x: np.asarray(x),
        lambda cupy, x: cupy.concatenate([x, np.ones(2)]),
        lambda cupy, x: cupy.add(x, x, where=x > 0),
        lambda cupy, x: x.max(initial=0),
        lambda cupy, x: x.__setitem__(..., np.ones(2)),
        lambda cupy, x: cupy.maximum.accumulate(x),
        lambda cupy, x: cupy.errstate,
    ],
)
def test_numpy_habits_are_refused(cupy, misuse):
    with pytest.raises((TypeError, ValueError, AttributeError, NotImplementedError)):
        misuse(cupy, cupy.ones(2))


def test_results_differ_from_numpys_as_cupys_do(cupy):
    x = cupy.arange(6.0).reshape(2, 3)

    assert type(x.sum()) is type(x[0, 0]) is cupy.ndarray
    assert x[cupy.asarray([2])].tolist() == [[0, 1, 2]]
    assert cupy.lib.stride_tricks.as_strided(x).base is None
