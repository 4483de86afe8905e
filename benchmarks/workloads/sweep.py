"""Each family of kernels, from 1 element up by powers of ten, with backward where it has one."""

import math

import harness
import torch
import torch.nn.functional as F


def matrix(count):
    columns = math.isqrt(count)
    return count // columns, columns


def images(count):
    channels = min(16, math.ceil(count / 256))
    side = min(32, math.isqrt(count // channels))
    return max(1, count // (channels * side**2)), channels, side, side


def both_ways(function, *shapes):
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    seed = torch.rand_like(function(*inputs))
    return lambda: torch.autograd.grad(function(*inputs), inputs, seed)[0]


def on_rows(function, vectors=0):
    """`function` of a square matrix, and of so many vectors as wide as it."""
    return lambda count: both_ways(function, matrix(count), *[matrix(count)[1:]] * vectors)


def cross_entropy(count):
    rows, classes = matrix(count)
    targets = torch.randint(classes, (rows,))
    return both_ways(lambda x: F.cross_entropy(x, targets), (rows, classes))


def embedding(count):
    rows, width = matrix(count)
    ids = torch.randint(rows, (rows,))
    return both_ways(lambda table: F.embedding(ids, table), (rows, width))


def batch_norm(count):
    shape = images(max(count, 4))
    channels = shape[1:2]
    return both_ways(
        lambda x, w, b: F.batch_norm(x, None, None, w, b, training=True), shape, channels, channels
    )


def convolution(count):
    shape = images(count)
    return both_ways(lambda x, w: F.conv2d(x, w, padding=1), shape, (shape[1], shape[1], 3, 3))


def attention(count):
    side = min(64, math.isqrt(count))
    shape = (1, count // side**2, side, side)
    return both_ways(F.scaled_dot_product_attention, shape, shape, shape)


def recurrent(count):
    width = min(64, math.isqrt(count))
    length = min(50, count // width)
    layer = torch.nn.LSTM(width, width)
    return both_ways(lambda x: layer(x)[0], (length, count // (length * width), width))


def optimizer_step(kind, **settings):
    def build(count):
        weight = torch.randn(count, requires_grad=True)
        weight.grad = torch.randn(count)
        optimizer = kind([weight], lr=1e-3, **settings)

        def step():
            optimizer.step()
            return weight

        return step

    return build


FAMILIES = {
    "multiply": lambda count: both_ways(torch.mul, (count,), (count,)),
    "broadcast": on_rows(torch.add, vectors=1),
    "exp": on_rows(torch.exp),
    "tanh": on_rows(torch.tanh),
    "relu": on_rows(F.relu),
    "gelu": on_rows(F.gelu),
    "sum": on_rows(torch.sum),
    "sum-rows": on_rows(lambda x: x.sum(1)),
    "sum-columns": on_rows(lambda x: x.sum(0)),
    "strided-copy": on_rows(lambda x: x.t().contiguous()),
    "softmax": on_rows(lambda x: x.softmax(-1)),
    "cross-entropy": cross_entropy,
    "layer-norm": on_rows(lambda x, w, b: F.layer_norm(x, w.shape, w, b), vectors=2),
    "batch-norm": batch_norm,
    "dropout": on_rows(lambda x: F.dropout(x, 0.1)),
    "rand": lambda count: lambda: torch.rand(count),
    "randn": lambda count: lambda: torch.randn(count),
    "embedding": embedding,
    "matmul": lambda count: both_ways(F.linear, matrix(count), matrix(count)),
    "convolution": convolution,
    "max-pool": lambda count: both_ways(lambda x: F.max_pool2d(x, 2), images(max(count, 4))),
    "attention": attention,
    "lstm": recurrent,
    "sgd": optimizer_step(torch.optim.SGD, momentum=0.9),
    "adam": optimizer_step(torch.optim.Adam),
}

if __name__ == "__main__":
    options = harness.options(families=",".join(FAMILIES), smallest=0, largest=7)
    for family in options.families.split(","):
        for power in range(options.smallest, options.largest + 1):
            torch.manual_seed(0)
            harness.measure(
                FAMILIES[family](10**power), options, checked=2, case=f"{family} 1e{power}"
            )
