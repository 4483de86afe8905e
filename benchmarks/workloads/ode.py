"""The Lorenz 96 system by the midpoint rule, with `roll` and scalars, forward and backward."""

import harness
import torch

SIZES = {"sites": range(20, 201), "length": range(40, 101)}
TICK = 0.005


def setup(options):
    return torch.randn(options.sites), torch.tensor(8.0)


def advance(x, forcing, roll=torch.roll):
    def slope(x):
        return (roll(x, -1) - roll(x, 2)) * roll(x, 1) - x + forcing

    return x + TICK * slope(x + 0.5 * TICK * slope(x))


if __name__ == "__main__":
    options = harness.options(["compile"], **SIZES)
    start, forcing = (tensor.requires_grad_() for tensor in setup(options))

    def energy(x, forcing):
        for _ in range(options.length):
            x = advance(x, forcing)
        return 0.5 * (x**2).sum()

    energy = harness.compiled(energy, options)

    def step():
        start.grad = forcing.grad = None
        energy(start, forcing).backward()
        return start.grad

    harness.measure(step, options)
