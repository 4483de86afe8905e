"""A step of fitting a medium's wave speed, by backward through a simulation on a grid."""

import math

import harness
import torch
import torch.nn.functional as F
from waves import ripples

SIZES = {"height": range(135, 166), "width": range(135, 166), "length": range(20, 41)}


def record(medium, first, source, length):
    """What a row of microphones hears."""
    stencil = torch.tensor([[[[0.0, 1, 0], [1, -4, 1], [0, 1, 0]]]])
    speed = 0.3 + 0.3 * torch.sigmoid(medium)
    before, u, heard = first, first, []
    for t in range(length):
        laplacian = F.conv2d(u[None, None], stencil, padding=1)[0, 0]
        before, u = u, (2 * u - 0.99 * before + speed**2 * laplacian) / 1.01
        u = u + math.sin(0.3 * t) * source
        heard.append(u[len(u) // 3, ::4])
    return torch.stack(heard)


if __name__ == "__main__":
    options = harness.options(**SIZES)
    first = ripples(options.height, options.width)
    source = torch.zeros_like(first)
    source[options.height // 2, options.width // 4] = 1
    measured = record(torch.randn_like(first), first, source, options.length)
    medium = torch.zeros_like(first, requires_grad=True)
    optimizer = torch.optim.Adam([medium], lr=1e-2)

    def step():
        misfit = (record(medium, first, source, options.length) - measured).pow(2).sum()
        loss = 1e3 * misfit + 1e-3 * (medium[1:] - medium[:-1]).pow(2).sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    harness.measure(step, options)
