"""A training step of residual blocks, with batch norm and strided convolutions."""

import harness
import torch
import torch.nn.functional as F
from torch import nn


def normalized_convolution(inputs, outputs, size, stride=1):
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs, stride):
        super().__init__()
        outputs = inputs * stride
        self.first = normalized_convolution(inputs, outputs, 3, stride)
        self.second = normalized_convolution(outputs, outputs, 3)
        self.skip = nn.Identity()
        if stride > 1:
            self.skip = normalized_convolution(inputs, outputs, 1, stride)

    def forward(self, x):
        out = self.second(F.relu(self.first(x)))
        out += self.skip(x)
        return F.relu(out)


if __name__ == "__main__":
    options = harness.options(["tuned", "products"], image=32, width=16, batch=32)
    width = options.width
    model = nn.Sequential(
        normalized_convolution(3, width, 3),
        nn.ReLU(),
        Block(width, 1),
        Block(width, 2),
        Block(2 * width, 2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(4 * width, 10),
    )
    x = torch.randn(options.batch, 3, options.image, options.image)
    y = torch.randint(10, (options.batch,))
    if options.variant == "tuned":
        model, x = (part.to(memory_format=torch.channels_last) for part in (model, x))
    harness.train(model, lambda: F.cross_entropy(model(x), y), options)
