"""Attention over a key-value cache that grows by a row each step, forward and backward.

PyTorch needs `--variant clone`.
"""

import harness
import torch

if __name__ == "__main__":
    options = harness.options(["clone"], length=2048, width=64)
    length, width = options.length, options.width
    x = torch.randn(length, width)
    weight = (torch.randn(3 * width, width) / width**0.5).requires_grad_()

    def step():
        weight.grad = None
        keys, values = torch.zeros(length, width), torch.zeros(length, width)
        h = torch.zeros(width)
        total = 0
        for i in range(length):
            query, keys[i], values[i] = (weight @ torch.tanh(h + x[i])).chunk(3)
            k, v = keys[: i + 1], values[: i + 1]
            if options.variant == "clone":
                k, v = k.clone(), v.clone()
            h = torch.softmax(k @ query / width**0.5, dim=0) @ v
            total = total + h.square().sum()
        total.backward()
        return weight.grad

    harness.measure(step, options, checked=1)
