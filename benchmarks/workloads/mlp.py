"""A training step of a three-layer perceptron."""

import harness
import torch
import torch.nn.functional as F
from torch import nn

SIZES = {"inputs": 784, "first": 512, "second": 256, "classes": 10, "batch": 128}


def setup(options):
    model = nn.Sequential(
        nn.Linear(options.inputs, options.first),
        nn.ReLU(),
        nn.Linear(options.first, options.second),
        nn.ReLU(),
        nn.Linear(options.second, options.classes),
    )
    x = torch.randn(options.batch, options.inputs)
    return model, x, torch.randint(options.classes, (options.batch,))


if __name__ == "__main__":
    options = harness.options(["tuned", "products"], **SIZES)
    model, x, y = setup(options)
    harness.train(model, lambda: F.cross_entropy(model(x), y), options)
