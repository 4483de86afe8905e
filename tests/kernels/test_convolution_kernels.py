import numpy as np
import pytest
from support.guarded import needs_compiler, random_array, spoil
from support.op_kernels import assert_matches_body

from glassgrad._graph.op import OPS
from glassgrad._kernels.numpy.windows import Sliding

pytestmark = [needs_compiler, pytest.mark.parametrize("dtype", [np.float32, np.float64])]


def draw(rng, low, high, count):
    return tuple(rng.integers(low, high + 1, count).tolist())


def random_convolution(rng, dtype):
    dims = int(rng.integers(1, 4))
    kernel = draw(rng, 1, 3, dims)
    sliding = Sliding(
        draw(rng, 1, 3, dims), draw(rng, 0, rng.choice([0, 2]), dims), draw(rng, 1, 2, dims)
    )
    extra = draw(rng, 0, [rng.choice([3, 500]), rng.choice([3, 25]), 4][dims - 1], dims)
    size = [gap * (k - 1) + 1 + more for gap, k, more in zip(sliding.dilation, kernel, extra)]
    groups, channels, outputs = [
        (1, rng.choice([1, 3, 16, 40]), rng.choice([1, 5, 32, 70])),
        (rng.integers(2, 4), rng.choice([1, 2, 16]), rng.choice([1, 3, 17])),
        (rng.choice([2, 16, 37, 70]), 1, 1),
    ][rng.choice(3, p=[0.6, 0.2, 0.2])]
    image = random_array(rng, (rng.choice([1, 2, 5]), groups * channels, *size), dtype)
    weight = random_array(rng, (groups * outputs, channels, *kernel), dtype)
    return image, weight, sliding, int(groups)


def agrees(rng, name, *args):
    return assert_matches_body(name, rng.integers(1, 9), *args, ulps=100, terms=1)


def convolved(rng, image, weight, bias, sliding, groups):
    size = sliding.positions(image.shape[2:], weight.shape[2:])
    return agrees(rng, "convolve", image, weight, bias, size, sliding, groups)


def test_convolution_and_its_gradients_match_numpy(dtype):
    rng = np.random.default_rng(0)
    for case in range(200):
        image, weight, sliding, groups = random_convolution(rng, dtype)
        bias = random_array(rng, weight.shape[:1], dtype) if case % 2 else None
        grad = random_array(rng, convolved(rng, image, weight, bias, sliding, groups).shape, dtype)

        given = (image if case % 5 != 1 else None, weight if case % 5 != 2 else None)
        options = (image.shape, weight.shape, sliding, groups, bias is not None)
        agrees(rng, "convolve_backward", grad, *given, *options)
        if case % 5 == 0:
            bias = random_array(rng, image.shape[1:2], dtype) if case % 3 else None
            agrees(rng, "convolve_transposed", grad, weight, bias, image.shape[2:], sliding, groups)
            agrees(rng, "convolve_for_weight", image, grad, weight.shape[2:], sliding, groups)


def test_stencils_match_numpy(dtype):
    rng = np.random.default_rng(3)
    for case in range(60):
        dims, (batch, channels, outputs) = case % 2 + 1, draw(rng, 1, 3, 3)
        kernel, size = draw(rng, 1, 5, dims), (*draw(rng, 9, 90, 1), *draw(rng, 41, 170, 1))[-dims:]
        sliding = Sliding((1,) * dims, draw(rng, 0, 6, dims), draw(rng, 1, 2, dims))
        image = random_array(rng, (batch, channels, *size), dtype)
        weight = random_array(rng, (outputs, channels, *kernel), dtype)
        bias = random_array(rng, (outputs,), dtype) if case % 3 else None
        output = convolved(rng, spoil(rng, image) if case > 54 else image, weight, bias, sliding, 1)

        grad = random_array(rng, output.shape, dtype, "dense")
        given = (image if case % 5 != 1 else None, weight if case % 5 != 2 else None)
        options = (image.shape, weight.shape, sliding, 1, bias is not None)
        agrees(rng, "convolve_backward", grad, *given, *options)


def test_convolution_spreads_nan_and_infinity_as_numpy_does(dtype):
    rng = np.random.default_rng(1)
    for _ in range(20):
        image, weight, sliding, groups = random_convolution(rng, dtype)
        output = convolved(rng, spoil(rng, image), weight, None, sliding, groups)

        grad = spoil(rng, random_array(rng, output.shape, dtype))
        options = (image.shape, weight.shape, sliding, groups, True)
        agrees(rng, "convolve_backward", grad, image, weight, *options)


@pytest.mark.parametrize(
    ("batch", "channels", "outputs", "side", "groups"),
    [
        (1, 16, 8, 70, 1),
        (1, 32, 8, 70, 2),
        (3, 96, 130, 7, 1),
        (40, 8, 16, 5, 2),
        (1, 40, 40, 70, 40),
    ],
)
def test_threads_share_images_pixels_and_channels(dtype, batch, channels, outputs, side, groups):
    rng, sliding = np.random.default_rng(2), Sliding((1, 1), (1, 1), (1, 1))
    for layout in ("dense", "channels last", "gaps"):
        image = random_array(rng, (batch, channels, side, side), dtype, layout)
        weight = random_array(rng, (outputs, channels // groups, 3, 3), dtype, "dense")
        grad = convolved(rng, image, weight, None, sliding, groups)
        options = (image.shape, weight.shape, sliding, groups, True)
        agrees(rng, "convolve_backward", grad, image, weight, *options)


@pytest.mark.parametrize("shape", [(0, 2, 5), (2, 2, 0)])
def test_convolution_of_an_empty_image_is_the_bias(dtype, shape):
    image, weight, bias = np.ones(shape, dtype), np.ones((3, 2, 1), dtype), np.ones(3, dtype)
    arguments = (image, weight, bias, (shape[2] + 2,), Sliding((1,), (1,), (1,)), 1)

    assert OPS["convolve"].kernel.on_arrays(*arguments) is None
    output = OPS["convolve"].body(np, *arguments)
    np.testing.assert_array_equal(output, np.ones((shape[0], 3, shape[2] + 2)))


def test_a_gradient_with_too_many_positions_is_refused(dtype):
    image, weight = np.ones((1, 2, 5), dtype), np.ones((3, 2, 3), dtype)
    options = (image.shape, weight.shape, Sliding((1,), (0,), (1,)), 1, False)
    arguments = (np.ones((1, 3, 4), dtype), image, weight, *options)

    assert OPS["convolve_backward"].kernel.on_arrays(*arguments) is None
    with pytest.raises(ValueError, match="cannot give an output"):
        OPS["convolve_backward"].body(np, *arguments)
