"""A linear layer whose weights start at an odd address, as those of a safetensors file can."""

from functools import partial

import harness
import torch
import torch.nn.functional as F

if __name__ == "__main__":
    options = harness.options(["aligned"], inputs=768, outputs=2304, tokens=128)
    weight = torch.randn(options.outputs, options.inputs)
    if options.variant != "aligned":
        file = bytearray(b"\0" + weight.numpy().tobytes())
        weight = torch.frombuffer(file, dtype=weight.dtype, offset=1).view(weight.shape)
        assert weight.data_ptr() % weight.element_size(), "the weights were moved"
    for case, tokens in (("one token", 1), ("a prompt", options.tokens)):
        x = torch.randn(tokens, options.inputs)
        harness.measure(partial(F.linear, x, weight), options, case=case)
