"""out[i] = tanh(dot(out[:i], w[:i]) + 0.1), forward and backward.

PyTorch needs `--variant clone`, or `--variant mutation` for allow_mutation_on_saved_tensors.
"""

import contextlib

import harness
import torch

SIZES = {"length": 32_000}


def setup(options):
    return (torch.rand(options.length) / options.length,)


if __name__ == "__main__":
    options = harness.options(["clone", "mutation"], **SIZES)
    w = setup(options)[0].requires_grad_()
    allowance = contextlib.nullcontext
    if options.variant == "mutation":
        allowance = torch.autograd.graph.allow_mutation_on_saved_tensors

    def step():
        w.grad = None
        with allowance():
            out = torch.zeros(options.length)
            for i in range(1, options.length):
                past = out[:i].clone() if options.variant == "clone" else out[:i]
                out[i] = torch.tanh(torch.dot(past, w[:i]) + 0.1)
            out.sum().backward()
        return w.grad

    harness.measure(step, options, checked=1)
