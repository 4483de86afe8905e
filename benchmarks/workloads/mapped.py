"""`vmap`: per-sample gradients of an MLP and of a CNN, an ensemble, and batched Hessians."""

import harness
import torch
from torch import func, nn
from torch.nn import functional as F


def mlp():
    layers = nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()
    return nn.Sequential(*layers, nn.Linear(64, 10))


def cnn():
    first = nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(8, 16, 3), nn.ReLU(), nn.MaxPool2d(2)
    return nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(400, 10))


def per_sample_gradients(model, inputs):
    params = {name: value.detach() for name, value in model.named_parameters()}
    labels = torch.randint(10, (len(inputs),))

    def loss(params, sample, label):
        logits = func.functional_call(model, params, (sample.unsqueeze(0),))
        return F.cross_entropy(logits, label.unsqueeze(0))

    gradients = func.vmap(func.grad(loss), in_dims=(None, 0, 0))
    return lambda: gradients(params, inputs, labels)["0.weight"]


def ensemble(batch):
    members = [mlp() for _ in range(16)]
    params, _ = func.stack_module_state(members)
    inputs = torch.randn(batch, 64)
    predict = func.vmap(lambda params: func.functional_call(members[0], params, (inputs,)))

    def step():
        loss = predict(params).square().mean()
        return torch.autograd.grad(loss, list(params.values()))[0]

    return step


def hessians(batch):
    weight, points = torch.randn(32, 16) / 4, torch.randn(batch, 16)
    curvatures = func.vmap(func.hessian(lambda x: torch.tanh(weight @ x).square().sum()))
    return lambda: curvatures(points)


CASES = {
    "mlp": lambda batch: per_sample_gradients(mlp(), torch.randn(batch, 64)),
    "cnn": lambda batch: per_sample_gradients(cnn(), torch.randn(batch, 1, 28, 28)),
    "ensemble": ensemble,
    "hessians": hessians,
}

if __name__ == "__main__":
    options = harness.options(case="mlp", batch=64)
    harness.measure(CASES[options.case](options.batch), options, checked=1)
