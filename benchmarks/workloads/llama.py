"""A training step of a small Llama, with RMSNorm, rotary positions and SwiGLU written by hand."""

import math

import harness
import torch
import torch.nn.functional as F
from torch import nn

SIZES = {
    "layers": range(2, 5),
    "heads": range(2, 7, 2),
    "head_size": range(16, 41, 2),
    "length": range(32, 97),
    "batch": range(4, 13),
    "vocabulary": range(60, 500),
}


class RMSNorm(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x):
        return self.weight * x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5)


def rotate(x, cos, sin):
    first, second = x.chunk(2, dim=-1)
    return x * cos + torch.cat((-second, first), dim=-1) * sin


class Attention(nn.Module):
    """Two query heads share each key and value head."""

    def __init__(self, width, head_size):
        super().__init__()
        self.head_size = head_size
        self.query, self.out = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.key, self.value = (nn.Linear(width, width // 2, bias=False) for _ in range(2))

    def forward(self, x, cos, sin, future):
        batch, length, width = x.shape
        q, k, v = (
            layer(x).view(batch, length, -1, self.head_size).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        q, k = rotate(q, cos, sin), rotate(k, cos, sin)
        k, v = k.repeat_interleave(2, dim=1), v.repeat_interleave(2, dim=1)
        scores = q @ k.transpose(-2, -1) / math.sqrt(self.head_size)
        weights = F.softmax(scores.masked_fill(future, float("-inf")), dim=-1)
        return self.out((weights @ v).transpose(1, 2).reshape(batch, length, width))


class Block(nn.Module):
    def __init__(self, width, head_size):
        super().__init__()
        hidden = 8 * width // 3
        self.norm1, self.norm2 = RMSNorm(width), RMSNorm(width)
        self.attention = Attention(width, head_size)
        self.gate, self.up = (nn.Linear(width, hidden, bias=False) for _ in range(2))
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, x, cos, sin, future):
        x = x + self.attention(self.norm1(x), cos, sin, future)
        h = self.norm2(x)
        return x + self.down(F.silu(self.gate(h)) * self.up(h))


class Llama(nn.Module):
    def __init__(self, options):
        super().__init__()
        size, length = options.head_size, options.length
        width = options.heads * size
        self.tokens = nn.Embedding(options.vocabulary, width)
        self.blocks = nn.ModuleList(Block(width, size) for _ in range(options.layers))
        self.norm = RMSNorm(width)
        self.head = nn.Linear(width, options.vocabulary, bias=False)
        frequencies = 1 / 10000 ** (torch.arange(0, size, 2) / size)
        angles = (torch.arange(length)[:, None] * frequencies).repeat(1, 2)
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())
        self.register_buffer("future", torch.ones(length, length, dtype=torch.bool).triu(1))

    def forward(self, ids):
        x = self.tokens(ids)
        for block in self.blocks:
            x = block(x, self.cos, self.sin, self.future)
        return self.head(self.norm(x))


if __name__ == "__main__":
    options = harness.options(**SIZES)
    model = Llama(options)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, betas=(0.9, 0.95))
    text = torch.randint(options.vocabulary, (100_000,))

    def batch():
        starts = torch.randint(len(text) - options.length, (options.batch,))
        x = torch.stack([text[i : i + options.length] for i in starts])
        y = torch.stack([text[i + 1 : i + 1 + options.length] for i in starts])
        return x, y

    def step(x, y):
        loss = F.cross_entropy(model(x).flatten(0, 1), y.flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss.item()

    harness.measure(step, options, batch=batch)
