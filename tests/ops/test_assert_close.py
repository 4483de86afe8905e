import math

import numpy as np
import pytest

from glassgrad import tensor
from glassgrad.testing import assert_close


def test_the_default_tolerance_follows_the_dtype():
    actual, expected = tensor([1.000001]), tensor([1.0])

    assert_close(actual, expected)
    with pytest.raises(AssertionError, match="not close"):
        assert_close(actual.double(), expected.double())


def test_the_message_locates_the_worst_element():
    with pytest.raises(AssertionError) as caught:
        assert_close({"w": [tensor([1.0, 2.0, 3.0])]}, {"w": [tensor([1.0, 2.5, 4.0])]})

    assert str(caught.value).splitlines() == [
        "Tensor-likes are not close!",
        "",
        "Mismatched elements: 2 / 3 (66.7%)",
        "Greatest absolute difference: 1.0 at index (2,) (up to 1e-05 allowed)",
        "Greatest relative difference: 0.25 at index (2,) (up to 1.3e-06 allowed)",
        "",
        "The failure occurred for item ['w'][0]",
    ]


@pytest.mark.parametrize(
    ("actual", "expected", "phrase", "remedy"),
    [
        (tensor([1.0]), tensor([1]), "'dtype' do not match", {"check_dtype": False}),
        (math.nan, math.nan, "Scalars are not close", {"equal_nan": True}),
        (np.array([1]), np.array([2]), "not equal", {"rtol": 0, "atol": 1}),
    ],
)
def test_each_check_can_be_relaxed(actual, expected, phrase, remedy):
    with pytest.raises(AssertionError, match=phrase):
        assert_close(actual, expected)
    assert_close(actual, expected, **remedy)


def test_unlike_things_are_not_compared():
    with pytest.raises(TypeError, match="No comparison pair"):
        assert_close(tensor([1.0]), [1.0])
    with pytest.raises(AssertionError, match="'shape' do not match"):
        assert_close(tensor([1.0]), tensor(1.0))
    with pytest.raises(AssertionError, match="length of the sequences"):
        assert_close([1], [1, 2])
