import numpy as np
import torch


def named(*functions):
    return {function.__name__: function for function in functions}


def seeded(model):
    """Give it weights that do not depend on how its initializers draw."""
    generator = np.random.default_rng(0)
    with torch.no_grad():
        for weight in model.parameters():
            if weight.ndim > 1 and weight.numel():
                spread = 0.5 / weight[0].numel() ** 0.5
                weight.copy_(torch.from_numpy(generator.normal(0, spread, tuple(weight.shape))))
    torch.manual_seed(0)
    return model


def fit(model, loss_of, steps=4, rate=0.01):
    optimizer, losses = torch.optim.SGD(model.parameters(), rate), []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses
