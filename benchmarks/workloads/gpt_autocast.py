"""A training step of a small GPT under bfloat16 autocast."""

import gpt
import harness
import torch
import torch.nn.functional as F

if __name__ == "__main__":
    options = harness.options(["float32"], **gpt.SIZES)
    model, x, y = gpt.setup(options)

    def loss():
        with torch.autocast("cpu", torch.bfloat16, enabled=options.variant != "float32"):
            return F.cross_entropy(model(x).view(-1, options.vocabulary), y.view(-1))

    harness.train(model, loss, options)
