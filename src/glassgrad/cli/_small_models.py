"""Small models that, between them, call the kernels which most programs need."""

from __future__ import annotations

from typing import Any

from glassgrad import _api as gg
from glassgrad import nn, optim


def _models() -> list[tuple[Any, tuple[int, ...]]]:
    """Each model, and the shape of its input."""
    dense = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Dropout(), nn.Linear(16, 8), nn.Sigmoid())
    images = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.AvgPool2d(2),
    )
    transformer = nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu")
    sequences = [(model, (8, 8, 8)) for model in (transformer, nn.LSTM(8, 8), nn.GRU(8, 8))]
    return [(dense, (8, 8)), (images, (8, 3, 8, 8)), *sequences]


def train_all() -> None:
    """Take two steps with SGD and two with Adam on each model, in float32 and float64."""
    for dtype in (gg.float32, gg.float64):
        for model, shape in _models():
            parameters = list(model.to(dtype).parameters())
            for optimizer in (optim.SGD(parameters, 0.01, 0.9), optim.Adam(parameters)):
                for _ in range(2):
                    optimizer.zero_grad()
                    _loss(model(gg.randn(shape, dtype=dtype))).backward()
                    optimizer.step()


def _loss(result: Any) -> Any:
    scores = (result[0] if isinstance(result, tuple) else result).flatten(1)
    labels = gg.randint(scores.size(1), (len(scores),))
    squares = nn.functional.mse_loss(scores.softmax(1), gg.rand_like(scores))
    return nn.functional.cross_entropy(scores, labels) + squares
