"""A training step of a variational autoencoder, written with `torch.distributions`."""

import harness
import torch
import torch.nn.functional as F
from torch import nn
from torch.distributions import Normal, kl_divergence

SIZES = {
    "pixels": range(64, 401),
    "hidden": range(48, 201),
    "latent": range(2, 21),
    "batch": range(32, 129),
}


def network(inputs, hidden, outputs):
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


if __name__ == "__main__":
    options = harness.options(**SIZES)
    encoder = network(options.pixels, options.hidden, 2 * options.latent)
    decoder = network(options.latent, options.hidden, options.pixels)
    optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=1e-3)
    images = torch.sigmoid(torch.randn(2000, 8) @ torch.randn(8, options.pixels))
    prior = Normal(torch.zeros(options.latent), torch.ones(options.latent))

    def step():
        x = torch.bernoulli(images[torch.randint(len(images), (options.batch,))])
        mean, spread = encoder(x).chunk(2, dim=-1)
        posterior = Normal(mean, F.softplus(spread) + 1e-4)
        logits = decoder(posterior.rsample())
        misfit = F.binary_cross_entropy_with_logits(logits, x, reduction="none").sum(-1)
        loss = (misfit + kl_divergence(posterior, prior).sum(-1)).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    harness.measure(step, options)
