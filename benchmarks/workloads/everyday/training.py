"""Calls that record a graph, calls with their backward pass, and updates of parameters."""

import torch
import torch.nn.functional as F
from torch.distributions import Categorical, Normal
from torch.nn.utils import clip_grad_norm_, clip_grad_value_

from everyday.tensors import assign, attend, prefix_dot


def without_grad(linear, x):
    with torch.no_grad():
        return linear(x)


def gradient_penalty(mlp, x):
    score = mlp(x)
    (slope,) = torch.autograd.grad(score.sum(), x, create_graph=True)
    return score.mean() + ((slope.norm(dim=1) - 1) ** 2).mean()


def second_derivative(x):
    (first,) = torch.autograd.grad((x * torch.sin(x)).sum(), x, create_graph=True)
    return torch.autograd.grad(first.sum(), x)


def step(optimizer, parameters):
    optimizer.step()
    return tuple(parameters)


def clip_norm(parameters):
    return clip_grad_norm_(parameters, max_norm=1.0), parameters[0].grad


def clip_value(parameters):
    clip_grad_value_(parameters, 0.5)
    return parameters[0].grad


def descend_by_hand(parameters):
    with torch.no_grad():
        for parameter in parameters:
            parameter -= 0.01 * parameter.grad
    return tuple(parameters)


def zero_grad(sgd, parameters):
    sgd.zero_grad(set_to_none=False)
    return parameters[0].grad


RECORDED = {
    "mul": lambda x, y: x * y,
    "add-row": lambda x, row: x + row,
    "mul-number": lambda x: x * 2,
    "0d": lambda scalar, other_scalar: scalar + other_scalar,
    "tanh": lambda x: x.tanh(),
    "mean": lambda x: x.mean(),
    "index-row": lambda x, i: x[i],
    "view": lambda x: x.view(-1),
    "cat": lambda x, y: torch.cat([x, y], dim=-1),
    "assign-row": lambda x, i, row: assign(x.clone(), i, row),
    "matmul": lambda x, matrix: x @ matrix,
    "linear": lambda linear, x: linear(x),
    "softmax": lambda x: x.softmax(-1),
    "gru-cell": lambda gru_cell, x, hidden: gru_cell(x, hidden),
    "no-grad-block": without_grad,
    "autograd-grad": lambda x, y: torch.autograd.grad((x * y).sum(), (x, y)),
    "second-derivative": second_derivative,
}

BACKWARD = {
    "mul-add": lambda x, y, z: x * y + z,
    "broadcast": lambda x, row, column: (x + row) * column,
    "0d": lambda scalar, other_scalar: scalar * other_scalar + 1,
    "0d-times-matrix": lambda scalar, x: scalar.exp() * x,
    "div": lambda x, positive: x / positive,
    "strided": lambda x, transposed: x * transposed,
    "sigmoid": lambda x: torch.sigmoid(x),
    "relu": lambda x: F.relu(x),
    "gelu": lambda x: F.gelu(x),
    "clamp": lambda x: x.clamp(min=0.2),
    "where": lambda mask, x, y: torch.where(mask, x, y),
    "sum": lambda x: x.sum(),
    "sum-columns": lambda x: x.sum(0),
    "mean-square": lambda x, y: ((x - y) ** 2).mean(),
    "max-rows": lambda x: x.max(dim=1).values,
    "logsumexp": lambda x: x.logsumexp(-1),
    "topk": lambda distinct, k: distinct.topk(k).values,
    "cumsum": lambda x: x.cumsum(1),
    "slice": lambda x, j: x[:, j:],
    "index-rows": lambda x, row_ids: x[row_ids],
    "index-mask": lambda x, mask: x[mask],
    "gather": lambda x, labels: x.gather(1, labels[:, None]),
    "assign-row": lambda x, i, row: assign(x.clone(), i, row),
    "transpose-reshape": lambda cube: cube.transpose(0, 1).reshape(-1),
    "cat": lambda x, y: torch.cat([x, y], dim=1),
    "stack": lambda x, y: torch.stack([x, y]),
    "roll": lambda x: x.roll(1, 0) - x,
    "matmul": lambda x, matrix: x @ matrix,
    "einsum": lambda cube, other_cube: torch.einsum("bij,bjk->bik", cube, other_cube),
    "linear": lambda linear, x: linear(x),
    "mlp": lambda mlp, x: mlp(x).mean(),
    "embedding": lambda embedding, row_ids: embedding(row_ids),
    "softmax": lambda x: F.softmax(x, dim=-1),
    "dropout": lambda x: F.dropout(x, 0.5),
    "layer-norm": lambda layer_norm, x: layer_norm(x),
    "rms-norm": lambda x, row: x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-2) * row,
    "batch-norm": lambda batch_norm, samples: batch_norm(samples),
    "conv2d": lambda conv2d, image: conv2d(image),
    "max-pool": lambda image: F.max_pool2d(image, 2),
    "attention": lambda heads: F.scaled_dot_product_attention(heads, heads, heads),
    "lstm-cell": lambda lstm_cell, x, hidden, memory: lstm_cell(x, (hidden, memory))[0],
    "lstm": lambda lstm, sequence: lstm(sequence)[0],
    "mse-loss": lambda x, soft_targets: F.mse_loss(x, soft_targets),
    "cross-entropy": lambda x, labels: F.cross_entropy(x, labels),
    "bce-logits": lambda x, soft_targets: F.binary_cross_entropy_with_logits(x, soft_targets),
    "categorical": lambda x, labels: -Categorical(logits=x).log_prob(labels).mean(),
    "normal-rsample": lambda x, positive: Normal(x, positive).rsample(),
    "gradient-penalty": gradient_penalty,
    "changing-dot": prefix_dot,
    "changing-attend": attend,
}

UPDATES = {
    "clip-grad-norm": clip_norm,
    "clip-grad-value": clip_value,
    "zero-grad": zero_grad,
    "step-by-hand": descend_by_hand,
    "step-sgd": lambda sgd, parameters: step(sgd, parameters),
    "step-momentum": lambda momentum, parameters: step(momentum, parameters),
    "step-adam": lambda adam, parameters: step(adam, parameters),
    "step-adamw": lambda adamw, parameters: step(adamw, parameters),
    "step-rmsprop": lambda rmsprop, parameters: step(rmsprop, parameters),
}
