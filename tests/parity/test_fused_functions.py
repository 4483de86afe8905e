"""Activations, losses, norms and embeddings against PyTorch, on NumPy and on compiled kernels."""

import numpy as np
import pytest
import torch

import glassgrad as gg

ACTIVATIONS = [
    *(f"F.{name}(x)" for name in "relu relu6 gelu silu mish elu selu celu leaky_relu".split()),
    *(f"F.{name}(x)" for name in "hardtanh hardswish hardsigmoid hardshrink softshrink".split()),
    *(f"F.{name}(x)" for name in "softplus logsigmoid softsign tanhshrink rrelu".split()),
    *(f"F.{name}(x * 1, inplace=True)" for name in "relu silu leaky_relu hardtanh".split()),
    "F.gelu(x, approximate='tanh')",
    "F.softplus(x, 2, 1)",
    "F.threshold(x, 0.5, -2)",
    "F.prelu(x, w)",
    "F.glu(x)",
]
OTHERS = [
    "F.softmax(x, 1)",
    "F.softmax(x.T, -1)",
    "F.log_softmax(x, 0)",
    "F.softmin(x.view(-1, 4, 3), 1)",
    "F.cross_entropy(x, classes)",
    "F.cross_entropy(x, classes, w.detach().abs(), ignore_index=3)",
    "F.cross_entropy(x, classes, ignore_index=3, reduction='none')",
    "F.cross_entropy(x, classes, w.detach().abs(), ignore_index=3, label_smoothing=0.1)",
    "F.cross_entropy(x, x.softmax(1), reduction='sum')",
    "F.nll_loss(x.view(2, -1, 12).mT[..., None].contiguous(), classes.view(2, -1, 1))",
    "F.mse_loss(x, w.expand_as(x))",
    "F.layer_norm(x, (12,), w, b)",
    "F.layer_norm(x.T, x.shape[:1])",
    "F.group_norm(x.view(2, 12, -1), 3, w, b)",
    "F.batch_norm(x, mean, var, w, b, True)",
    "F.batch_norm(x.view(2, 12, -1), mean, var, w, None, True, 0.3)",
    "F.batch_norm(x.view(2, -1, 1, 12).permute(0, 3, 1, 2), mean, var, w, b, True)",
    "F.batch_norm(x.view(2, 12, -1), mean, var, w, b)",
    "F.instance_norm(x.view(2, 12, -1), mean, var, w, b)",
    "F.embedding(classes, x[:12], padding_idx=3)",
    "F.embedding(classes.view(2, -1), x[:12], scale_grad_by_freq=True)",
]


def run(t, expression, rows, dtype):
    """The result's form; and its values, its gradients and the running statistics."""
    rng = np.random.default_rng(0)
    x, w, b, mean, var = (
        t.tensor(rng.standard_normal(shape) * 2, dtype=getattr(t, dtype))
        for shape in [(rows, 12), 12, 12, 12, 12]
    )
    leaves = [leaf.requires_grad_() for leaf in (x, w, b)]
    names = {"x": x, "w": w, "b": b, "mean": mean, "var": var.abs_()}
    result = eval(
        expression,
        {"F": t.nn.functional, "classes": t.tensor(rng.integers(12, size=rows)), **names},
    )
    result.backward(t.tensor(rng.standard_normal(result.shape), dtype=result.dtype))
    steps = [step for step, size in zip(result.stride(), result.shape) if size > 1]
    form = (tuple(result.shape), steps, str(result.dtype), type(result.grad_fn).__name__)
    tensors = [result, mean, var, *(leaf.grad for leaf in leaves if leaf.grad is not None)]
    return form, [tensor.detach().numpy() for tensor in tensors]


@pytest.mark.parametrize(("rows", "dtype"), [(14, "float64"), (2802, "float32"), (2802, "float64")])
@pytest.mark.parametrize("expression", ACTIVATIONS + OTHERS)
def test_values_gradients_strides_and_node_match(expression, rows, dtype):
    (form, got), (expected_form, want) = (run(t, expression, rows, dtype) for t in (gg, torch))

    assert form == expected_form
    # PyTorch's hardsigmoid multiplies by a float32 sixth, whatever the dtype.
    tolerance = 2e-5 if dtype == "float32" else 1e-7 if "hardsigmoid" in expression else 1e-12
    for one, other in zip(got, want, strict=True):
        np.testing.assert_allclose(one, other, tolerance, tolerance * abs(other).max())


@pytest.mark.parametrize("repeats", [1, 4000])
@pytest.mark.parametrize("expression", ACTIVATIONS[:-2])
def test_an_activation_matches_at_its_kinks_and_far_out(expression, repeats):
    results = []
    for t in (gg, torch):
        x = t.tensor([-100.0, -3, -1, -0.5, 0, 0.5, 1, 3, 6, 100] * repeats, requires_grad=True)
        result = eval(expression, {"F": t.nn.functional, "x": x})
        result.sum().backward()
        results.append([result.detach().numpy(), x.grad.numpy()])

    np.testing.assert_allclose(*results, rtol=1e-5, atol=1e-6)
