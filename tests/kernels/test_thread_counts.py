"""A training step gives NumPy's gradients on any number of threads."""

import pytest
from support.layouts import on_threads

import glassgrad as gg
from glassgrad import nn
from glassgrad._kernels import kernel


def gradients():
    gg.manual_seed(0)
    features = nn.Conv2d(3, 16, 3, bias=False), nn.BatchNorm2d(16), nn.GELU(), nn.AvgPool2d(2)
    block = nn.TransformerEncoderLayer(64, 4, 128, 0.0, "gelu", batch_first=True)
    head = nn.Flatten(2), block, nn.Flatten(), nn.Linear(1024, 10)
    model = nn.Sequential(*features, *head).double()
    logits = model(gg.randn(131, 3, 18, 18, dtype=gg.float64))
    nn.functional.cross_entropy(logits, gg.randint(10, (131,))).backward()
    return gg.cat([parameter.grad.flatten() for parameter in model.parameters()])


@pytest.fixture(scope="module")
def expected():
    kernel.ENABLED[0] = 0
    try:
        return gradients()
    finally:
        kernel.ENABLED[0] = 1


@pytest.mark.parametrize("count", [1, 2, 7, 64])
def test_gradients_do_not_depend_on_the_count(expected, count):
    with on_threads(count):
        gg.testing.assert_close(gradients(), expected, rtol=1e-8, atol=1e-10)
