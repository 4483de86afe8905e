"""A selective checkpoint runs no kernel twice for an op that its policy keeps."""

import contextlib
import functools

import pytest

import glassgrad as gg
from glassgrad._graph.op import OPS
from glassgrad.nn import functional as F
from glassgrad.utils.checkpoint import (
    CheckpointPolicy,
    checkpoint,
    create_selective_checkpoint_contexts,
)


def selective(function, policy):
    contexts = functools.partial(create_selective_checkpoint_contexts, policy)
    return functools.partial(checkpoint, function, use_reentrant=False, context_fn=contexts)


@pytest.mark.parametrize(("name", "launches"), [("mm", 1), ("bmm", 2)])
def test_a_listed_op_is_not_computed_again(monkeypatch, name, launches):
    x, w = gg.ones(2, 3, requires_grad=True), gg.ones(3, 5)
    x @ w
    shapes, launch = [], OPS["mm"].launch
    monkeypatch.setattr(OPS["mm"], "launch", lambda a, b: shapes.append(b.shape) or launch(a, b))
    policy = [getattr(gg.ops.aten, name).default]
    selective(lambda x: (x.sin() @ w).square(), policy)(x).sum().backward()
    assert shapes.count((3, 5)) == launches


def block(x, w):
    h = F.layer_norm(F.dropout(x @ w) + F.dropout(x @ w), (4,))
    buffer = gg.zeros(3, 4)
    first = buffer.exp()
    buffer[0] = h[0]
    h = F.linear(h * first + buffer.exp(), w, w[0]).relu_()
    return (h[:1] @ w + h[1:2] @ w).softmax(1).sort().values * gg.tensor([1, 2, 3, 4])


@pytest.mark.parametrize("around", [contextlib.nullcontext, lambda: gg.autocast("cpu")])
@pytest.mark.parametrize("answer", [CheckpointPolicy.MUST_SAVE, CheckpointPolicy.PREFER_RECOMPUTE])
def test_gradients_do_not_depend_on_the_policy(answer, around):
    asked = set()

    def policy(ctx, op, *args, **kwargs):
        asked.add(str(op))
        return answer

    def gradients(function):
        gg.manual_seed(0)
        inputs = gg.randn(3, 4, requires_grad=True), gg.randn(4, 4, requires_grad=True)
        with around():
            loss = function(*inputs).square().sum()
        return [gg.autograd.grad(loss, inputs, retain_graph=True) for _ in range(2)]

    expected = gradients(functools.partial(checkpoint, block, use_reentrant=False))
    gg.testing.assert_close(gradients(selective(block, policy)), expected, rtol=0, atol=0)
    assert {"aten.mm.default", "aten.addmm.default", "aten.mul.Tensor"} <= asked
