"""A forward pass through distilgpt2's architecture. Its weights are random, to need no download."""

import gpt
import harness
import torch

if __name__ == "__main__":
    options = harness.options(
        ["products"], layers=6, heads=12, width=768, length=128, batch=1, vocabulary=50257
    )
    model, ids, _ = gpt.setup(options, gelu="tanh")
    model.head.weight = model.tokens.weight
    with torch.no_grad():
        if options.variant == "products":
            shapes = harness.layer_products(model, lambda: model(ids))
            shapes += gpt.attention_products(options)
            harness.measure(harness.bare_products(shapes, backward=False), options)
        else:
            harness.measure(lambda: model(ids)[:, -1], options, checked=2)
