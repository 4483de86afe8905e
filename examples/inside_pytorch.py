"""A recurrence that glassgrad differentiates, as one layer of a real PyTorch model.

Each state reads all the states before it. PyTorch refuses to differentiate the in-place loop, and
its out-of-place rewrite keeps a copy of every prefix. Run this with `python`; it needs PyTorch.
"""

import torch

import glassgrad as gg
from glassgrad.bridge import to_torch


@to_torch
def recurrence(drive, weight):
    states = gg.zeros_like(drive)
    for t in range(len(drive)):
        states[t] = gg.tanh(drive[t] + states[:t] @ weight[:t])
    return states


class PrefixRecurrence(torch.nn.Module):
    def __init__(self, length):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(length) / length)

    def forward(self, drive):
        return recurrence(drive, self.weight)


def main(length=100):
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(8, length), PrefixRecurrence(length), torch.nn.Linear(length, 1)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    inputs = torch.randn(4, 8)
    for step in range(31):
        optimizer.zero_grad()
        loss = sum((model(x) - x.sum().sin()) ** 2 for x in inputs) / len(inputs)
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step:2}  loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
