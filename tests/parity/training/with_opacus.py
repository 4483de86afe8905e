"""Opacus: private training, with each way of finding the gradients of single samples."""

from functools import partial

import torch
from opacus import PrivacyEngine, layers
from opacus.validators import ModuleValidator
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Scale(nn.Module):
    """Opacus has no rule for this layer."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(8))

    def forward(self, x):
        return x * self.weight.tanh()


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.lstm = nn.Embedding(5, 4), layers.DPLSTM(4, 4, batch_first=True)
        self.norm = nn.LayerNorm(4)

    def forward(self, x):
        return self.norm(self.lstm(self.embed((x.flatten(1)[:, :3] * 5).long()))[0][:, -1])


def convolutional():
    stack = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Flatten())
    return ModuleValidator.fix(stack.append(nn.Linear(8, 3)))


def dense(middle=nn.Tanh):
    return nn.Sequential(nn.Flatten(), nn.Linear(16, 8), middle(), nn.Linear(8, 3))


def private(make=convolutional, **options):
    model, engine, criterion = make(), PrivacyEngine(accountant="rdp"), nn.CrossEntropyLoss()
    model, optimizer, *ghost, loader = engine.make_private(
        module=model,
        optimizer=torch.optim.SGD(model.parameters(), lr=0.05),
        data_loader=DataLoader(TensorDataset(torch.rand(24, 1, 4, 4), torch.arange(24) % 3), 8),
        noise_multiplier=1.1,
        **{"max_grad_norm": 1.0} | options,
    )
    for _ in range(3):
        for x, y in loader:
            optimizer.zero_grad()
            (ghost[0] if ghost else criterion)(model(x), y).backward()
            optimizer.step()
    engine.save_checkpoint(path="private.pt", module=model, optimizer=optimizer)
    engine.load_checkpoint(path="private.pt", module=model, optimizer=optimizer)
    return list(model.parameters()), engine.get_epsilon(1e-5)


CASES = {
    "private": private,
    "no_rule": partial(private, partial(dense, Scale)),
    "recurrent": partial(private, Reader),
    "functorch": partial(private, grad_sample_mode="functorch"),
    "ghost": partial(private, dense, grad_sample_mode="ghost"),
    "per_layer": partial(private, dense, clipping="per_layer", max_grad_norm=[1.0] * 4),
}
