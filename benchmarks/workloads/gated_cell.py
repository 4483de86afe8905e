"""A training step of a hand-written gated recurrent cell, with AdamW."""

import harness
import torch
from torch import nn

SIZES = {
    "inputs": range(8, 33),
    "hidden": range(24, 97),
    "length": range(20, 51),
    "batch": range(8, 33),
}


class GatedCell(nn.Module):
    def __init__(self, inputs, hidden):
        super().__init__()
        self.from_input = nn.Parameter(torch.randn(inputs, 3 * hidden) / inputs**0.5)
        self.from_state = nn.Parameter(torch.randn(hidden, 3 * hidden) / hidden**0.5)
        self.bias = nn.Parameter(torch.zeros(3 * hidden))
        self.readout = nn.Parameter(torch.randn(hidden) / hidden**0.5)

    def forward(self, x, h):
        x_reset, x_keep, x_new = (x @ self.from_input + self.bias).chunk(3, dim=1)
        h_reset, h_keep, h_new = (h @ self.from_state).chunk(3, dim=1)
        reset, keep = torch.sigmoid(x_reset + h_reset), torch.sigmoid(x_keep + h_keep)
        return keep * h + (1 - keep) * torch.tanh(x_new + reset * h_new)


def setup(options):
    x = torch.randn(options.length, options.batch, options.inputs)
    return GatedCell(options.inputs, options.hidden), x, torch.randn(options.length, options.batch)


def loss(cell, x, y):
    h = x.new_zeros(x.shape[1], len(cell.readout))
    predictions = []
    for t in range(len(x)):
        h = cell(x[t], h)
        predictions.append(h @ cell.readout)
    return ((torch.stack(predictions) - y) ** 2).mean()


if __name__ == "__main__":
    options = harness.options(["compile"], **SIZES)
    cell, x, y = setup(options)
    loss_of = harness.compiled(loss, options)
    harness.train(cell, lambda: loss_of(cell, x, y), options)
