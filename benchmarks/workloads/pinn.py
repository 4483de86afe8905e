"""A training step of a physics-informed network for Burgers' equation, with second derivatives."""

import harness
import torch
from torch import nn

SIZES = {"layers": 3, "width": 32, "points": 1000}
VISCOSITY = 0.01


def setup(options):
    layers = []
    for inputs in [2] + [options.width] * (options.layers - 1):
        layers += [nn.Linear(inputs, options.width), nn.Tanh()]
    model = nn.Sequential(*layers, nn.Linear(options.width, 1))
    return model, torch.rand(options.points, 1) * 2 - 1, torch.rand(options.points, 1)


def loss(model, x, t):
    x, t = x.detach().requires_grad_(), t.detach().requires_grad_()
    u = model(torch.cat([x, t], dim=1))
    u_x, u_t = torch.autograd.grad(u, (x, t), torch.ones_like(u), create_graph=True)
    (u_xx,) = torch.autograd.grad(u_x, x, torch.ones_like(u), create_graph=True)
    residual = u_t + u * u_x - VISCOSITY * u_xx
    return (residual**2).mean() + ((u + torch.sin(torch.pi * x.detach())) ** 2).mean()


if __name__ == "__main__":
    options = harness.options(["tuned", "products", "compile"], **SIZES)
    model, x, t = setup(options)
    loss_of = harness.compiled(loss, options)
    # A layer's product runs for u, for its first derivatives, and twice more for the second.
    harness.train(model, lambda: loss_of(model, x, t), options, passes=4)
