"""The everyday calls. Each is a function whose parameters name what it needs from `Operands`.

`CALLS` maps a name to a function that takes the operands and returns the call, ready to time.
"""

from functools import partial

import torch

from everyday import layers, tensors, training


def plain(function, operands):
    return partial(function, *operands.pick(function))


def inference(function, operands):
    call = plain(function, operands)
    for leaf in operands.leaves(function):
        leaf.requires_grad_(False)
    return call


def recorded(function, operands):
    call = plain(function, operands)
    for leaf in operands.leaves(function):
        leaf.requires_grad_()
    return call


def with_backward(function, operands):
    forward, leaves = recorded(function, operands), operands.leaves(function)
    shape = forward().shape
    seed = torch.tensor(operands.normal(*shape)) if shape else None

    def call():
        for leaf in leaves:
            leaf.grad = None
        result = forward()
        result.backward(seed)
        return result, *[leaf.grad for leaf in leaves]

    return call


CALLS = {
    prefix + name: partial(mode, function)
    for prefix, mode, table in [
        ("", plain, tensors.ELEMENTWISE),
        ("", plain, tensors.REDUCTIONS),
        ("index-", plain, tensors.INDEXING),
        ("assign-", plain, tensors.ASSIGNMENT),
        ("", plain, tensors.SHAPES),
        ("", plain, tensors.CREATION),
        ("", plain, tensors.RANDOM),
        ("", plain, tensors.PRODUCTS),
        ("changing-", plain, tensors.CHANGING),
        ("", inference, layers.LAYERS),
        ("", inference, layers.LOSSES),
        ("recorded-", recorded, training.RECORDED),
        ("backward-", with_backward, training.BACKWARD),
        ("", plain, training.UPDATES),
    ]
    for name, function in table.items()
}
