"""snnTorch: spiking neurons, trained through surrogate gradients."""

from functools import partial

import snntorch as snn
import torch
from snntorch import functional, spikegen, surrogate, utils
from torch import nn


def train(neuron=snn.Leaky, loss=functional.ce_rate_loss, gradient=surrogate.fast_sigmoid, **rest):
    shared = {"beta": 0.5, "init_hidden": True, "spike_grad": gradient(), "threshold": 0.3}
    net = nn.Sequential(
        nn.Conv2d(1, 2, 3), nn.MaxPool2d(2), snn.Leaky(**shared), nn.Flatten(), nn.Linear(8, 3),
        neuron(output=True, **shared, **rest),
    )  # fmt: skip
    optimizer = torch.optim.SGD(net.parameters(), 0.1)
    for _ in range(3):
        utils.reset(net)
        spikes = torch.stack([net(x)[0] for x in spikegen.rate(torch.rand(4, 1, 6, 6), 5)])
        optimizer.zero_grad()
        loss()(spikes, torch.arange(4) % 3).backward()
        optimizer.step()
    return spikes, list(net.parameters())


def parallel():
    layer = snn.LeakyParallel(4, 3, beta=0.5, threshold=0.1)
    spikes = layer(spikegen.latency(torch.rand(2, 4), num_steps=5, normalize=True, linear=True))
    spikes.sum().backward()
    return spikes, layer.rnn.weight_ih_l0.grad


CASES = {
    "leaky": train,
    "learned": partial(train, gradient=surrogate.atan, learn_beta=True, learn_threshold=True),
    "synaptic": partial(train, snn.Synaptic, functional.mse_count_loss, alpha=0.8),
    "recurrent": partial(train, snn.RLeaky, linear_features=3),
    "temporal": partial(train, loss=functional.mse_temporal_loss),
    "parallel": parallel,
}
