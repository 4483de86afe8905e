"""The derivatives of the CTC loss, at both orders and for any scores."""

import math

import pytest

import glassgrad as gg
from glassgrad.autograd import gradcheck, gradgradcheck
from glassgrad.nn import functional as F

pytestmark = pytest.mark.filterwarnings("error")


def table(*shape):
    return (gg.arange(math.prod(shape), dtype=gg.float64) ** 2 * 0.7).sin().reshape(shape)


def spelling_loss(scores):
    return F.ctc_loss(scores, gg.tensor([[1, 2]]), [4], [2], reduction="sum")


def mixed_batch(scores):
    """A repeated label, no label, a short input, too short an input, and no input."""
    targets, lengths, counts = gg.tensor([1, 1, 2, 1, 2, 2, 2]), [5, 4, 3, 2, 0], [3, 0, 2, 2, 0]
    return F.ctc_loss(scores, targets, lengths, counts, reduction="none", zero_infinity=True)


@pytest.mark.parametrize("before", [lambda x: x, lambda x: x.log_softmax(-1)])
def test_both_derivatives_match_differences(before):
    scores = table(5, 5, 3).requires_grad_()

    assert gradcheck(lambda x: mixed_batch(before(x)), scores)
    assert gradgradcheck(lambda x: mixed_batch(before(x)), scores, fast_mode=True)


@pytest.mark.parametrize("start", [[0.1, -0.3, 0.4], [0.0, 0.0, 0.0]])
def test_a_learned_class_prior(start):
    frames = table(4, 1, 3).log_softmax(-1)
    prior = gg.tensor(start, dtype=gg.float64, requires_grad=True)

    assert gradcheck(lambda prior: spelling_loss(frames - prior), prior)


def test_a_gradient_penalty_with_a_class_that_cannot_occur():
    never = gg.zeros(4, 1, 3, dtype=gg.bool)
    never[1, 0, 2] = True

    def penalty(logits):
        loss = spelling_loss(logits.masked_fill(never, -math.inf).log_softmax(-1))
        return gg.autograd.grad(loss, logits, create_graph=True)[0].square().sum()

    assert gradcheck(penalty, table(4, 1, 3).requires_grad_())


def test_a_normalized_leaf_gets_the_gradient_of_its_logits():
    logits = table(4, 1, 3).requires_grad_()
    log_probs = logits.detach().log_softmax(-1).requires_grad_()

    spelling_loss(log_probs).backward()
    spelling_loss(logits.log_softmax(-1)).backward()

    gg.testing.assert_close(log_probs.grad, logits.grad)
