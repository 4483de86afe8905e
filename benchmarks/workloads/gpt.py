"""A training step of a small GPT."""

import harness
import torch
import torch.nn.functional as F
from torch import nn

SIZES = {"layers": 4, "heads": 4, "width": 128, "length": 64, "batch": 12, "vocabulary": 65}


class Block(nn.Module):
    def __init__(self, width, heads, gelu):
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.gelu = nn.GELU(approximate=gelu)

    def forward(self, x):
        batch, length, width = x.shape
        q, k, v = (
            part.view(batch, length, self.heads, -1).transpose(1, 2)
            for part in self.qkv(self.norm1(x)).split(width, dim=2)
        )
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.project(mixed.transpose(1, 2).contiguous().view(batch, length, width))
        return x + self.down(self.gelu(self.up(self.norm2(x))))


class GPT(nn.Module):
    def __init__(self, options, gelu):
        super().__init__()
        width = options.width
        self.tokens = nn.Embedding(options.vocabulary, width)
        self.positions = nn.Embedding(options.length, width)
        blocks = (Block(width, options.heads, gelu) for _ in range(options.layers))
        self.blocks = nn.Sequential(*blocks)
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, options.vocabulary, bias=False)

    def forward(self, ids):
        x = self.tokens(ids) + self.positions(torch.arange(ids.shape[1]))
        return self.head(self.norm(self.blocks(x)))


def setup(options, gelu="none"):
    x, y = torch.randint(options.vocabulary, (2, options.batch, options.length))
    return GPT(options, gelu), x, y


def attention_products(options):
    heads, length, size = options.heads, options.length, options.width // options.heads
    scores = (options.batch * heads, length, size, length, True)
    values = (options.batch * heads, length, length, size, True)
    return [scores, values] * options.layers


if __name__ == "__main__":
    options = harness.options(["tuned", "products"], **SIZES)
    model, x, y = setup(options)
    harness.train(
        model,
        lambda: F.cross_entropy(model(x).view(-1, options.vocabulary), y.view(-1)),
        options,
        extra_products=attention_products(options),
    )
