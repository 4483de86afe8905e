"""Resizing 8-bit images gives PyTorch's very pixels, which pretrained models then see."""

import numpy as np
import pytest
import torch

import glassgrad as gg


@pytest.mark.parametrize("size", [(11, 13), (37, 24), (100, 131), (3, 50)])
@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_pixels_are_equal(mode, antialias, size):
    pixels = np.random.default_rng(0).integers(256, size=(2, 3, 37, 50), dtype="u1")

    ours, theirs = (
        lib.nn.functional.interpolate(lib.from_numpy(pixels), size, mode=mode, antialias=antialias)
        for lib in (gg, torch)
    )

    np.testing.assert_array_equal(ours.numpy(), theirs.numpy(), strict=True)
