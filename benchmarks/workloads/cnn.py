"""A training step of the classic MNIST convolutional network."""

import harness
import torch
import torch.nn.functional as F
from torch import nn

if __name__ == "__main__":
    options = harness.options(
        ["tuned", "products"], image=28, first=32, second=64, hidden=128, padding=0, batch=64
    )
    pooled = (options.image - 4 + 4 * options.padding) // 2
    model = nn.Sequential(
        nn.Conv2d(1, options.first, 3, padding=options.padding),
        nn.ReLU(),
        nn.Conv2d(options.first, options.second, 3, padding=options.padding),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(options.second * pooled**2, options.hidden),
        nn.ReLU(),
        nn.Linear(options.hidden, 10),
    )
    x = torch.randn(options.batch, 1, options.image, options.image)
    y = torch.randint(10, (options.batch,))
    if options.variant == "tuned":
        model, x = (part.to(memory_format=torch.channels_last) for part in (model, x))
    harness.train(model, lambda: F.cross_entropy(model(x), y), options)
