"""What the table's checks cannot see: messages, running statistics, and the compiled paths."""

import numpy as np
import pytest

import glassgrad as gg
import glassgrad.nn.functional as F

small_and_large = pytest.mark.parametrize("rows", [6, 6000])


@pytest.fixture(autouse=True)
def seeded():
    gg.manual_seed(0)


@small_and_large
@pytest.mark.parametrize("wrong", [10, -1, 2**40])
def test_a_class_out_of_range_is_named(rows, wrong):
    target = gg.zeros(rows, dtype=gg.long)
    target[-1] = wrong

    with pytest.raises(IndexError, match=f"Target {wrong} is out of bounds"):
        F.cross_entropy(gg.zeros(rows, 10), target)
    with pytest.raises(IndexError, match=f"index out of range in self: got {wrong}"):
        F.embedding(target, gg.zeros(10, 10))


@small_and_large
def test_cross_entropy_of_only_ignored_items_is_nan_with_a_zero_gradient(rows):
    logits = gg.randn(rows, 10, requires_grad=True)

    loss = F.cross_entropy(logits, gg.full((rows,), -100))
    loss.backward()

    assert loss.isnan()
    assert not logits.grad.any()


@small_and_large
def test_logits_may_be_overwritten_after_cross_entropy(rows):
    leaf, target = gg.randn(rows, 10, requires_grad=True), gg.randint(10, (rows,))
    (expected,) = gg.autograd.grad(F.cross_entropy(leaf, target), leaf)
    logits = leaf.clone()

    loss = F.cross_entropy(logits, target)
    with gg.no_grad():
        logits.zero_()
    loss.backward()

    assert gg.equal(leaf.grad, expected)


@small_and_large
def test_a_nan_born_in_a_softmax_is_reported(rows):
    scores = gg.zeros(rows, 10, requires_grad=True)
    mask = gg.zeros(rows, 10)
    mask[-1] = -np.inf

    with pytest.warns(gg.NanGradientWarning, match="SoftmaxBackward0"):
        (scores + mask).softmax(1).pow(2).sum().backward()


@pytest.mark.parametrize("size", [4, 4000, 40_000])
def test_relu_stops_an_infinite_gradient(size):
    x = gg.full((size,), -1.0, requires_grad=True)

    x.relu().sqrt().sum().backward()

    assert not x.grad.any()


@small_and_large
def test_two_batches_through_one_batch_norm_share_a_backward_without_a_warning(rows, recwarn):
    mean, var = gg.zeros(8), gg.ones(8)
    x = (gg.randn(rows, 8) * 2 + 3).requires_grad_()

    sum(
        F.batch_norm(x, mean, var, training=True, momentum=0.5).pow(3).sum() for _ in range(2)
    ).backward()

    assert not recwarn.list
    assert mean._version == 0
    np.testing.assert_allclose(mean.numpy(), 0.75 * x.detach().numpy().mean(0), rtol=1e-5)
    np.testing.assert_allclose(
        var.numpy(), 0.25 + 0.75 * x.detach().numpy().var(0, ddof=1), rtol=1e-5
    )


@pytest.mark.parametrize("dtype", [gg.float16, gg.bfloat16], ids=str)
def test_half_precision_inputs_keep_their_dtype_beside_float32_parameters(dtype):
    x = gg.randn(5, 4).to(dtype).requires_grad_()
    weight = gg.ones(4, requires_grad=True)
    results = [
        F.layer_norm(x, (4,), weight),
        F.batch_norm(x, gg.zeros(4), gg.ones(4), weight, training=True),
        F.cross_entropy(x, gg.randint(4, (5,))),
        F.embedding(gg.tensor([0, 0, 1]), x, padding_idx=1),
        F.dropout(F.gelu(x)),
    ]

    sum(result.float().pow(3).sum() for result in results).backward()

    assert {result.dtype for result in results} == {dtype} == {x.grad.dtype}
    assert weight.grad.dtype is gg.float32


@pytest.mark.parametrize("shape", [(0, 4, 3), (2, 4, 0)])
def test_empty_inputs_give_empty_results_and_zero_gradients(shape):
    x, weight = gg.zeros(shape, requires_grad=True), gg.ones(4, requires_grad=True)
    results = [
        F.layer_norm(x, shape[-1:]),
        F.group_norm(x, 2, weight),
        F.batch_norm(x, gg.zeros(4), gg.ones(4), weight, training=True),
        F.softmax(x, -1),
        F.dropout(x),
    ]

    sum(result.sum() for result in results).backward()

    assert {result.shape for result in results} == {shape}
    assert weight.grad.tolist() == [0] * 4


def test_a_bags_maximum_sends_its_gradient_to_the_first_of_equals():
    table = gg.tensor([[1.0, 5.0], [1.0, 2.0], [7.0, 7.0]], requires_grad=True)

    bags = F.embedding_bag(gg.tensor([1, 0, 2]), table, gg.tensor([0, 2, 2]), mode="max")
    bags.sum().backward()

    assert bags.tolist() == [[1, 5], [0, 0], [7, 7]]
    assert table.grad.tolist() == [[0, 1], [1, 0], [1, 1]]
