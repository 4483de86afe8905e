"""`vmap` calls the rule that an operator has registered."""

import numpy as np
import pytest

import glassgrad as gg


@pytest.fixture
def scaled():
    @gg.library.custom_op("ruled::scaled", mutates_args=())
    def scaled(x: gg.Tensor, factor: float, *, shift: float = 0.0) -> gg.Tensor:
        return gg.from_numpy(np.asarray(x.detach().numpy() ** 2 * factor + shift))

    def setup_context(ctx, inputs, keyword_only_inputs, output):
        ctx.save_for_backward(inputs[0])
        ctx.factor = inputs[1]

    def backward(ctx, grad):
        return grad * 2 * ctx.factor * ctx.saved_tensors[0], None

    @scaled.register_vmap
    def rule(info, in_dims, x, factor, *, shift):
        scaled.calls.append((info.batch_size, in_dims))
        return scaled(x.movedim(0, -1), factor, shift=shift), x.ndim - 1

    scaled.register_autograd(backward, setup_context=setup_context)
    scaled.calls = []
    return scaled


def test_the_rule_runs_once_for_all_slices(scaled):
    x = gg.arange(6.0).view(3, 2).requires_grad_()

    result = gg.vmap(lambda row: scaled(row, 3.0, shift=1.0))(x)
    result.sum().backward()

    assert scaled.calls == [(3, (0, None))]
    assert result.tolist() == (3 * x**2 + 1).tolist()
    assert x.grad.tolist() == (6 * x).tolist()


def test_gradients_inside_vmap_use_the_formula(scaled):
    x = gg.arange(6.0).view(3, 2)

    grads = gg.vmap(gg.func.grad(lambda row: scaled(row, 3.0).sum()))(x)

    assert len(scaled.calls) == 1
    assert grads.tolist() == (6 * x).tolist()


def test_nested_maps_call_it_at_each_level(scaled):
    x = gg.arange(24.0).view(2, 3, 4)

    result = gg.vmap(gg.vmap(lambda row: scaled(row, 2.0)))(x)

    assert [size for size, _ in scaled.calls] == [3, 2]
    assert result.tolist() == (2 * x**2).tolist()
