"""A chain of tiny ops, forward and backward. `--elements 0` uses 0-d tensors."""

import harness
import torch

if __name__ == "__main__":
    options = harness.options(elements=8, repeats=100, scalars=0)
    shape = (options.elements,) if options.elements else ()
    x, y = (torch.rand(shape, requires_grad=True) for _ in range(2))

    def step():
        x.grad = y.grad = None
        z = x
        if options.scalars:
            for _ in range(options.repeats):
                z = 0.9 * torch.tanh(z * y + x) + 0.1 * (1 - z) ** 2 / 3
        else:
            for _ in range(options.repeats):
                z = torch.tanh(z * y + x)
        z.sum().backward()
        return y.grad

    harness.measure(step, options)
