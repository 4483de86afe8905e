"""Checks and geometry are remembered, which must never show."""

import pytest

import glassgrad as gg
import glassgrad.nn.functional as F


def test_an_option_that_is_changed_in_place_is_read_again():
    image, window, stride = gg.ones(1, 1, 12, 12), [2, 2], gg.tensor(2)
    weight = gg.ones(1, 1, 1, 1)
    assert F.max_pool2d(image, window).shape == (1, 1, 6, 6)
    assert F.conv2d(image, weight, stride=(stride, 1)).shape == (1, 1, 6, 12)

    window[0] = 3
    stride.add_(2)

    assert F.max_pool2d(image, window).shape == (1, 1, 4, 6)
    assert F.conv2d(image, weight, stride=(stride, 1)).shape == (1, 1, 3, 12)


def test_a_good_call_does_not_excuse_a_bad_one_of_the_same_shapes():
    image, weight = gg.ones(1, 1, 4, 4), gg.ones(1, 1, 2, 2)
    F.avg_pool2d(image, 2)
    F.conv2d(image, weight)

    with pytest.raises(TypeError, match="kernel_size"):
        F.avg_pool2d(image, 2.0)
    with pytest.raises(RuntimeError, match="should be the same"):
        F.conv2d(image, weight.double())
