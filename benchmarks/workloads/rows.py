"""h = tanh(h + x[i]) over the rows of one tensor, forward and backward."""

import harness
import torch

if __name__ == "__main__":
    options = harness.options(rows=4000, width=256)
    x = torch.randn(options.rows, options.width, requires_grad=True)

    def step():
        x.grad = None
        h = torch.zeros(options.width)
        for i in range(options.rows):
            h = torch.tanh(h + x[i])
        h.sum().backward()
        return x.grad

    harness.measure(step, options, checked=1)
