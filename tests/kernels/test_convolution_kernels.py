import numpy as np
import pytest
from support.guarded import (
    assert_paths_agree,
    compiled,
    needs_compiler,
    random_array,
    spoil,
)

from glassgrad._kernels import convolution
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


def test_convolution_and_its_gradients_match_numpy(dtype):
    rng = np.random.default_rng(0)
    for case in range(200):
        image, weight, sliding, groups = random_convolution(rng, dtype)
        bias = random_array(rng, weight.shape[:1], dtype) if case % 2 else None
        output = assert_paths_agree(rng, convolution.forward, image, weight, bias, sliding, groups)

        grad, shapes = random_array(rng, output.shape, dtype), (image.shape, weight.shape)
        given = (image if case % 5 != 1 else None, weight if case % 5 != 2 else None)
        arguments = (grad, *given, shapes, sliding, groups, bias is not None)
        assert_paths_agree(rng, convolution.backward, *arguments)


def test_convolution_spreads_nan_and_infinity_as_numpy_does(dtype):
    rng = np.random.default_rng(1)
    for _ in range(20):
        image, weight, sliding, groups = random_convolution(rng, dtype)
        arguments = (spoil(rng, image), weight, None, sliding, groups)
        output = assert_paths_agree(rng, convolution.forward, *arguments)

        grad = spoil(rng, random_array(rng, output.shape, dtype))
        arguments = (grad, image, weight, (image.shape, weight.shape), sliding, groups, True)
        assert_paths_agree(rng, convolution.backward, *arguments)


def test_threads_share_one_large_image(dtype):
    rng, sliding = np.random.default_rng(2), Sliding((1, 1), (1, 1), (1, 1))
    image = random_array(rng, (1, 16, 70, 70), dtype, "dense")
    weight = random_array(rng, (8, 16, 3, 3), dtype, "dense")
    for _ in range(3):
        assert_paths_agree(rng, convolution.forward, image, weight, None, sliding, 1)


@pytest.mark.parametrize("shape", [(0, 2, 5), (2, 2, 0)])
def test_convolution_of_an_empty_image_is_the_bias(dtype, shape):
    image, weight, bias = np.ones(shape, dtype), np.ones((3, 2, 1), dtype), np.ones(3, dtype)
    with compiled(2):
        output = convolution.forward(image, weight, bias, Sliding((1,), (1,), (1,)), 1)
    np.testing.assert_array_equal(output, np.ones((shape[0], 3, shape[2] + 2)))


def test_a_gradient_with_too_many_positions_is_refused(dtype):
    image, weight = np.ones((1, 2, 5), dtype), np.ones((3, 2, 3), dtype)
    shapes, sliding = (image.shape, weight.shape), Sliding((1,), (0,), (1,))
    with compiled(2), pytest.raises(ValueError, match="cannot give an output"):
        convolution.backward(np.ones((1, 3, 4), dtype), image, weight, shapes, sliding, 1)
