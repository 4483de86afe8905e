"""The operators behind `torchvision.ops`, against their definitions, written as loops."""

import itertools
import math

import pytest

import glassgrad as gg
import glassgrad.nn.functional as F
from glassgrad.testing import assert_close

gg.ops.load_library("torchvision/_C.so")
ops = gg.ops.torchvision

# Inside, tiny, over the edges, and wholly outside.
ROIS = gg.tensor(
    [[0, 1.3, 2.1, 11.2, 9.7], [1, 4, 4, 4.5, 5], [1, -5, -3, 19, 17], [0, 40, 40, 50, 50]]
).double()
BINS = list(itertools.product(range(2), range(3)))


@pytest.fixture
def x():
    return gg.randn(2, 12, 6, 7, dtype=gg.float64, generator=gg.Generator().manual_seed(0))


def bilinear(image, y, x):
    height, width = image.shape[1:]
    if not (-1 <= y <= height and -1 <= x <= width):
        return 0 * image[:, 0, 0]
    grid = image.new_tensor([[[[2 * x / (width - 1) - 1, 2 * y / (height - 1) - 1]]]])
    return F.grid_sample(image[None], grid, padding_mode="border", align_corners=True).flatten()


def sampled_bins(x, samples, aligned):
    result = x.new_zeros(len(ROIS), x.shape[1], 2, 3)
    for k, (image, *box) in enumerate(ROIS.tolist()):
        left, top, right, bottom = (0.5 * edge - 0.5 * aligned for edge in box)
        tall, wide = max(bottom - top, not aligned) / 2, max(right - left, not aligned) / 3
        down, across = samples or math.ceil(tall), samples or math.ceil(wide)
        for (i, j), a, b in itertools.product(BINS, range(down), range(across)):
            place = top + (i + (a + 0.5) / down) * tall, left + (j + (b + 0.5) / across) * wide
            result[k, :, i, j] += bilinear(x[int(image)], *place) / (down * across)
    return result


def own_channels(pooled):
    return pooled.unflatten(1, (-1, 6)).flatten(3).diagonal(dim1=2, dim2=3).unflatten(2, (2, 3))


def assert_gradient(x, expected, backward):
    grad = gg.linspace(-1, 2, expected.numel()).double().view(expected.shape)
    assert_close(backward(grad), gg.autograd.grad(expected, x, grad)[0])


@pytest.mark.parametrize(("samples", "aligned"), [(0, False), (0, True), (2, True)])
def test_roi_align(x, samples, aligned):
    expected = sampled_bins(x.requires_grad_(), samples, aligned)
    settings = 0.5, 2, 3, *x.shape, samples, aligned

    assert_close(ops.roi_align(x, ROIS, 0.5, 2, 3, samples, aligned), expected)
    assert_gradient(x, expected, lambda grad: ops._roi_align_backward(grad, ROIS, *settings))


def test_ps_roi_align(x):
    expected = own_channels(sampled_bins(x.requires_grad_(), 2, True))
    pooled, channels = ops.ps_roi_align(x, ROIS, 0.5, 2, 3, 2)
    settings = ROIS, channels, 0.5, 2, 3, 2, *x.shape

    assert_close(pooled, expected)
    assert_gradient(x, expected, lambda grad: ops._ps_roi_align_backward(grad, *settings))


def test_roi_pool_is_adaptive_pooling_of_the_crop(x):
    rois = gg.tensor([[1, 1.2, 0.6, 5, 5], [0, 40, 40, 50, 50]]).double()
    inside = F.adaptive_max_pool2d(x.requires_grad_()[1, :, 1:6, 1:6], (2, 3))
    expected = gg.stack([inside, gg.zeros_like(inside)])
    pooled, places = ops.roi_pool(x, rois, 1.0, 2, 3)
    settings = rois, places, 1.0, 2, 3, *x.shape

    assert_close(pooled, expected)
    assert_gradient(x, expected, lambda grad: ops._roi_pool_backward(grad, *settings))


def test_ps_roi_pool_averages_channels_of_the_crop(x):
    rois = gg.tensor([[1, 1.2, 0.6, 5, 4]]).double()
    expected = own_channels(F.adaptive_avg_pool2d(x.requires_grad_()[1:, :, 1:4, 1:5], (2, 3)))
    pooled, channels = ops.ps_roi_pool(x, rois, 1.0, 2, 3)
    settings = rois, channels, 1.0, 2, 3, *x.shape

    assert_close(pooled, expected)
    assert_gradient(x, expected, lambda grad: ops._ps_roi_pool_backward(grad, *settings))


def test_a_deformable_convolution_half_a_pixel_down_reads_the_mean_of_two_rows(x):
    weight, bias = x[:, :6, :2, :3].clone().requires_grad_(), x[0, 0, 0, :2].clone()
    padded = F.pad(x, (1, 1, 0, 1))
    expected = F.conv2d(
        (padded[:, :, :-1] + padded[:, :, 1:]) / 2, 3 * weight, bias, (1, 2), groups=2
    )
    offset, mask = x.new_zeros(2, 24, 5, 4), x.new_full((2, 12, 5, 4), 3)
    offset[:, ::2] = 0.5
    arguments = x, weight, offset, mask, bias, 1, 2, 0, 1, 1, 1, 2, 2, True

    assert_close(ops.deform_conv2d(*arguments), expected)
    assert_gradient(weight, expected, lambda grad: ops._deform_conv2d_backward(grad, *arguments)[1])


def test_nms_lets_only_a_kept_box_drop_another():
    boxes = gg.tensor([[4.0, 0, 14, 1], [0, 0, 10, 1], [2, 0, 12, 1], [3, 3, 3, 3], [3, 3, 3, 3]])
    scores = gg.tensor([0.7, 0.9, 0.8, 0.1, 0.1])

    assert ops.nms(boxes, scores, 0.5).tolist() == [1, 0, 3, 4]
    assert ops.nms(boxes, scores, 0.7).tolist() == [1, 2, 0, 3, 4]
    assert ops.nms(boxes[:0], scores[:0], 0.5).shape == (0,)


def test_no_regions_give_an_empty_result_and_bad_ones_raise(x):
    assert ops.roi_align(x, ROIS[:0], 1.0, 2, 3, 2, False).shape == (0, 12, 2, 3)
    with pytest.raises(IndexError, match="batch of 2 images"):
        ops.roi_align(x, ROIS + 1, 1.0, 2, 3, 2, False)
    with pytest.raises(RuntimeError, match="finite"):
        ops.roi_align(x, ROIS / 0, 1.0, 2, 3, 2, False)
