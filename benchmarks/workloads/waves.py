"""The wave equation on a grid, by finite differences on slices, with no gradient."""

import math

import harness
import torch

SIZES = {"height": range(135, 166), "width": range(135, 166), "length": range(40, 81)}


def ripples(height, width):
    """A first state with no tail of subnormal numbers, whose cost would hide the rest."""
    y, x = torch.linspace(-1, 1, height)[:, None], torch.linspace(-1, 1, width)
    radius = torch.sqrt(x**2 + y**2)
    return torch.cos(20 * radius) * torch.exp(-4 * radius)


if __name__ == "__main__":
    options = harness.options(**SIZES)
    first = ripples(options.height, options.width)
    speed = 0.4 + 0.2 * torch.rand_like(first)
    wall = torch.zeros_like(first, dtype=torch.bool)
    wall[options.height // 3, : options.width // 2] = True

    def step():
        before, u, energies = first, first, []
        for t in range(options.length):
            laplacian = torch.zeros_like(u)
            laplacian[1:-1, 1:-1] = (
                u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
            )
            after = 2 * u - before + speed**2 * laplacian - 0.002 * (u - before)
            after[options.height // 2, options.width // 4] += math.sin(0.3 * t)
            after[wall] = 0
            after[0, :], after[-1, :] = after[1, :], after[-2, :]
            after[:, 0] = after[:, -1] = 0
            before, u = u, after
            if t % 10 == 0:
                energies.append((u**2).sum().item())
        return u

    harness.measure(step, options)
