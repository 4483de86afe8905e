import pytest

import glassgrad as gg
import glassgrad.nn.functional as F


def ones(*shape):
    return gg.ones(shape)


def test_a_frozen_linear_layer_does_not_keep_its_input():
    input, weight = ones(2, 3).requires_grad_(), ones(4, 3)

    output = F.linear(input, weight, ones(4))

    assert output.grad_fn.name() == "AddmmBackward0"
    assert output.grad_fn._saved_mat1 is None
    output.sum().backward()
    assert input.grad.tolist() == [[4.0] * 3] * 2


@pytest.mark.parametrize("length", [4, 64])
def test_joining_the_heads_after_attention_copies_nothing(length):
    parts = gg.randn(2, length, 96).split(32, 2)
    query, key, value = (part.view(2, length, 2, 16).transpose(1, 2) for part in parts)

    output = F.scaled_dot_product_attention(query, key, value, is_causal=True)

    assert output.transpose(1, 2).is_contiguous()


@pytest.mark.parametrize("length", [4, 128])
def test_a_query_that_may_attend_nowhere_gets_zeros_and_no_nan_gradient(length):
    x = gg.randn(1, 2, length, 16, requires_grad=True)
    allowed = gg.ones(length, length, dtype=gg.bool)
    allowed[1] = False

    output = F.scaled_dot_product_attention(x, x, x, allowed)
    output.sum().backward()

    assert not output[:, :, 1].any()
    assert x.grad.isfinite().all()


def test_an_lstm_s_output_may_be_overwritten():
    lstm, input = gg.nn.LSTM(3, 4), gg.randn(5, 2, 3)
    (expected,) = gg.autograd.grad((lstm(input)[0] * 2).sum(), lstm.weight_hh_l0)

    (found,) = gg.autograd.grad(lstm(input)[0].mul_(2).sum(), lstm.weight_hh_l0)

    assert gg.equal(found, expected)


def test_integers_are_convolved_and_pooled_exactly():
    image = gg.tensor([[[-7, 2, 2**55, 1]]])

    assert F.conv1d(image, gg.tensor([[[1, 1]]])).tolist() == [[[-5, 2**55 + 2, 2**55 + 1]]]
    assert F.avg_pool1d(image, 2).tolist() == [[[-2, 2**54]]]
    assert F.max_pool1d(image, 2, padding=1).tolist() == [[[-7, 2**55, 1]]]


@pytest.mark.parametrize(
    ("function", "shape", "expected"),
    [
        (lambda x: F.linear(x, ones(4, 3), ones(4)), (2, 0, 3), (2, 0, 4)),
        (lambda x: F.conv2d(x, ones(4, 3, 2, 2), ones(4)), (0, 3, 5, 5), (0, 4, 4, 4)),
        (lambda x: F.conv_transpose1d(x, ones(3, 4, 2)), (0, 3, 5), (0, 4, 6)),
        (lambda x: F.max_pool2d(x, 2), (0, 3, 4, 4), (0, 3, 2, 2)),
        (lambda x: F.adaptive_avg_pool2d(x, 0), (2, 3, 4, 4), (2, 3, 0, 0)),
        (lambda x: F.adaptive_max_pool1d(x, 2**40), (0, 3, 4), (0, 3, 2**40)),
        (lambda x: F.adaptive_avg_pool1d(x, 2**40), (0, 3, 4), (0, 3, 2**40)),
        (lambda x: F.unfold(x, 2), (0, 3, 4, 4), (0, 12, 9)),
        (lambda x: F.scaled_dot_product_attention(x, x, x), (2, 0, 4), (2, 0, 4)),
        (lambda x: gg.nn.LSTM(3, 4)(x)[0], (5, 0, 3), (5, 0, 4)),
    ],
)
def test_empty_tensors_pass_forward_and_backward(function, shape, expected):
    input = gg.ones(shape, requires_grad=True)

    output = function(input)
    output.sum().backward()

    assert (output.shape, input.grad.shape) == (expected, shape)
    assert not input.grad.any()


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (lambda: F.linear(ones(2, 3), ones(4, 5)), r"cannot be multiplied \(2x3 and 5x4\)"),
        (lambda: F.linear(ones(3).double(), ones(4, 3)), "same dtype, but got Double and Float"),
        (lambda: F.linear(ones(2, 3), ones(4, 3), ones(5)), "expanded size of the tensor"),
        (lambda: F.conv1d(ones(1, 3, 5), ones(4, 2, 3)), "to have 2 channels, but got 3"),
        (lambda: F.conv1d(ones(1, 2, 2), ones(4, 2, 3)), "Kernel size can't be greater"),
        (lambda: F.conv1d(ones(2, 5), ones(4, 2, 3), stride=0), "non-positive stride"),
        (lambda: F.conv1d(ones(2, 5), ones(4, 2, 3), padding="full"), "Invalid padding string"),
        (lambda: F.conv1d(ones(2, 5).double(), ones(4, 2, 3)), "should be the same"),
        (lambda: F.conv_transpose1d(ones(2, 5), ones(2, 2, 3), None, 1, 0, 1), "output padding"),
        (lambda: F.max_pool2d(ones(1, 4, 4), 5), "Output size is too small"),
        (lambda: F.max_unpool1d(ones(1, 1), gg.tensor([[2]]), 2), "invalid max index: 2"),
        (lambda: F.fold(ones(8, 8), 4, 2), "number of sliding blocks 9"),
        (lambda: F.scaled_dot_product_attention(ones(2, 3), ones(2, 4), ones(2, 4)), r"\[2, 3\]"),
    ],
)
def test_bad_arguments_are_refused_with_their_values(call, phrase):
    with pytest.raises(RuntimeError, match=phrase):
        call()
