"""Solve the heat equation with a physics-informed network.

    glassgrad run examples/pinn.py

u_t = NU * u_xx on [0, 1] x [0, 1], with u(x, 0) = sin(pi x) and both ends held at zero. The network
sees only the equation and those conditions, and is scored against the exact solution.
"""

import argparse
import math

import torch
from torch import nn

NU = 0.1


def exact(x, t):
    return torch.exp(-NU * math.pi**2 * t) * torch.sin(math.pi * x)


def derivative(y, x):
    return torch.autograd.grad(y, x, torch.ones_like(y), create_graph=True)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=500, help="steps of Adam")
    parser.add_argument("--polish", type=int, default=300, help="iterations of L-BFGS after them")
    parser.add_argument("--points", type=int, default=1000)
    options = parser.parse_args()
    torch.manual_seed(0)

    network = nn.Sequential(
        nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1)
    )

    def u(x, t):
        return network(torch.stack([x, t], dim=-1)).squeeze(-1)

    x = torch.rand(options.points, requires_grad=True)
    t = torch.rand(options.points, requires_grad=True)
    line = torch.linspace(0, 1, 50)
    edge_x = torch.cat([line, torch.zeros(50), torch.ones(50)])
    edge_t = torch.cat([torch.zeros(50), line, line])
    edge_u = torch.cat([torch.sin(math.pi * line), torch.zeros(100)])

    def closure():
        network.zero_grad()
        inside = u(x, t)
        residual = derivative(inside, t) - NU * derivative(derivative(inside, x), x)
        loss = residual.square().mean() + (u(edge_x, edge_t) - edge_u).square().mean()
        loss.backward(inputs=list(network.parameters()))
        return loss

    adam = torch.optim.Adam(network.parameters(), lr=3e-3)
    for step in range(1, options.steps + 1):
        loss = adam.step(closure)
        if step == 1 or step % 50 == 0:
            print(f"step {step:3}  loss {loss.item():.6f}", flush=True)
    if options.polish:
        torch.optim.LBFGS(
            network.parameters(), max_iter=options.polish, line_search_fn="strong_wolfe"
        ).step(closure)

    with torch.no_grad():
        grid = torch.meshgrid(line, line, indexing="ij")
        error = (u(*grid) - exact(*grid)).norm() / exact(*grid).norm()
    print(f"relative error: {error:.4f}")


if __name__ == "__main__":
    main()
