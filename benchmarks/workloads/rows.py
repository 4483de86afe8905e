"""h = tanh(h + x[i]) over the rows of one tensor, forward and backward."""

import harness
import torch

SIZES = {"rows": 4000, "width": 256}


def setup(options):
    return (torch.randn(options.rows, options.width),)


if __name__ == "__main__":
    options = harness.options(**SIZES)
    x = setup(options)[0].requires_grad_()

    def step():
        x.grad = None
        h = torch.zeros(options.width)
        for i in range(options.rows):
            h = torch.tanh(h + x[i])
        h.sum().backward()
        return x.grad

    harness.measure(step, options, checked=1)
