"""A training step of a stacked `nn.LSTM`."""

import harness
import torch
import torch.nn.functional as F
from torch import nn

if __name__ == "__main__":
    options = harness.options(
        ["tuned", "products"], layers=2, inputs=128, hidden=128, length=50, batch=32
    )
    hidden, length, batch = options.hidden, options.length, options.batch
    model = nn.ModuleList([nn.LSTM(options.inputs, hidden, options.layers), nn.Linear(hidden, 10)])
    lstm, head = model
    x, y = torch.randn(length, batch, options.inputs), torch.randint(10, (length * batch,))

    gates = [(1, length * batch, options.inputs, 4 * hidden, False)]
    gates += [(1, length * batch, hidden, 4 * hidden, True)] * (2 * options.layers - 1)
    harness.train(
        model,
        lambda: F.cross_entropy(head(lstm(x)[0]).flatten(0, 1), y),
        options,
        extra_products=gates,
    )
