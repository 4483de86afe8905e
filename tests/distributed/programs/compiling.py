"""Under `run --compile`: modules are replayed, and the ranks still average their gradients."""

import torch
from harness import run_checks
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP

from glassgrad._transforms.capture.owners import automatic


class Deep(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = nn.Linear(4, 4).double()

    def forward(self, x):
        for _ in range(8):
            x = self.layer(x).tanh() + x
        return x


def train(model, wrapped, part, steps=16):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(steps):
        torch.manual_seed(step)
        optimizer.zero_grad()
        wrapped(torch.randn(2, 3, 4, dtype=torch.float64)[part]).square().mean().backward()
        optimizer.step()
    return model.layer.weight


def check_a_bare_module_is_replayed(rank, size):
    model = Deep()
    train(model, model, rank, steps=220)
    assert automatic[model].hits


def check_halves_of_a_batch_follow_the_whole(rank, size):
    whole, half = Deep(), Deep()
    assert (train(half, DDP(half), rank) - train(whole, whole.forward, ...)).abs().max() < 1e-12


def check_a_compiled_module_inside_the_wrapper(rank, size):
    whole, half = Deep(), torch.compile(Deep())
    assert (train(half, DDP(half), rank) - train(whole, whole.forward, ...)).abs().max() < 1e-12
    assert half._compiled.hits


run_checks(globals())
