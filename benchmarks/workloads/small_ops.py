"""A chain of tiny ops, forward and backward. `--elements 0` uses 0-d tensors."""

import harness
import torch

SIZES = {"elements": 8, "repeats": 100, "scalars": 0}


def setup(options):
    shape = (options.elements,) if options.elements else ()
    return torch.rand(shape), torch.rand(shape)


def advance(z, x, y, scalars, tanh=torch.tanh):
    return 0.9 * tanh(z * y + x) + 0.1 * (1 - z) ** 2 / 3 if scalars else tanh(z * y + x)


def chain(x, y, repeats, scalars):
    z = x
    for _ in range(repeats):
        z = advance(z, x, y, scalars)
    return z.sum()


if __name__ == "__main__":
    options = harness.options(["compile"], **SIZES)
    x, y = (tensor.requires_grad_() for tensor in setup(options))
    total = harness.compiled(chain, options)

    def step():
        x.grad = y.grad = None
        total(x, y, options.repeats, options.scalars).backward()
        return y.grad

    harness.measure(step, options)
