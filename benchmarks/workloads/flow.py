"""A training step of a continuous normalising flow in the plane, solved by Runge-Kutta steps."""

import math

import harness
import torch
from torch import nn

SIZES = {"hidden": range(24, 65), "batch": range(64, 257), "length": range(3, 7)}


class Field(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        layers = nn.Linear(3, hidden), nn.Tanh(), nn.Linear(hidden, hidden), nn.Softplus()
        self.net = nn.Sequential(*layers, nn.Linear(hidden, 2))

    def forward(self, t, z):
        """The velocity at `z`, and its divergence."""
        velocity = self.net(torch.cat([z, t.expand(len(z), 1)], dim=1))
        divergence = 0.0
        for i in range(z.shape[1]):
            (slopes,) = torch.autograd.grad(velocity[:, i].sum(), z, create_graph=True)
            divergence = divergence + slopes[:, i]
        return velocity, divergence


def log_density(field, z, steps):
    times = torch.linspace(0, 1, steps + 1)
    change = torch.zeros(len(z))
    for t, end in zip(times[:-1], times[1:]):
        dt = end - t
        v1, d1 = field(t, z)
        v2, d2 = field(t + dt / 2, z + dt / 2 * v1)
        v3, d3 = field(t + dt / 2, z + dt / 2 * v2)
        v4, d4 = field(end, z + dt * v3)
        z = z + dt / 6 * (v1 + 2 * v2 + 2 * v3 + v4)
        change = change + dt / 6 * (d1 + 2 * d2 + 2 * d3 + d4)
    return change - 0.5 * (z**2).sum(dim=1) - math.log(2 * math.pi)


def two_rings(count):
    angle, radius = 2 * math.pi * torch.rand(count), 1 + torch.randint(2, (count, 1))
    return radius * torch.stack([angle.cos(), angle.sin()], dim=1) + 0.08 * torch.randn(count, 2)


if __name__ == "__main__":
    options = harness.options(**SIZES)
    field = Field(options.hidden)
    optimizer = torch.optim.Adam(field.parameters(), lr=1e-3)

    def step():
        points = two_rings(options.batch).requires_grad_()
        loss = -log_density(field, points, options.length).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    harness.measure(step, options)
