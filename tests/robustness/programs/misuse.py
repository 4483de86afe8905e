"""Feed odd tensors and arguments to the ops that have kernels, and print one line for each case.

Usage: misuse.py FIRST_SEED COUNT. Every large array lies against a page that faults.
"""

import json
import math
import random
import resource
import sys
import warnings
from pathlib import Path

import numpy as np

import glassgrad as gg
import glassgrad.nn.functional as F
from glassgrad._kernels import buffers

sys.path.insert(0, str(Path(__file__).parents[2]))
from support import guarded

ODD = [0, -1, -2, 2, 3, 7, 1000, 2**31, 2**32 + 1, 2**62, 2**63 - 1, -(2**63), 2**64]
REFUSALS = (
    RuntimeError,
    ValueError,
    IndexError,
    TypeError,
    OverflowError,
    MemoryError,
    AssertionError,
)
ROWS = (192, 200)
IMAGES = (4, 6, 40, 40)
HEADS = (2, 4, 96, 48)


class Case:
    """Draws arguments: mostly sound ones, so that the odd ones get as far as a kernel."""

    def __init__(self, seed):
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.tensors, self.notes = [], []

    def sometimes(self, chance):
        return self.random.random() < chance

    def pick(self, *choices):
        self.notes.append(choice := self.random.choice(choices))
        return choice

    def number(self, sound):
        return self.pick(*ODD) if self.sometimes(0.2) else sound

    def values(self, shape, dtype=np.float32):
        layout = self.pick("dense", "dense", "reversed", "gaps", "sliced", "channels last")
        return gg.from_numpy(guarded.random_array(self.rng, shape, dtype, layout))

    def other_shape(self, shape):
        shape, dim = list(shape), self.random.randrange(len(shape))
        shape[dim] = self.pick(0, 1, max(shape[dim] - 1, 0), shape[dim] + 1)
        return self.pick(shape, shape, shape[::-1], shape[1:] or [1], [1, *shape])

    def tensor(self, *shape):
        shape = self.other_shape(shape) if self.sometimes(0.08) else shape
        if self.sometimes(0.15):
            strides = [self.pick(0, 1, 1, 2, 5, self.number(3)) for _ in shape]
            memory = gg.from_numpy(guarded.random_array(self.rng, [4000], np.float32, "dense"))
            made = memory.as_strided(shape, strides, self.number(0))
        elif self.sometimes(0.05):
            unaligned = guarded.empty([4 * math.prod(shape) + 1], np.uint8)[1:].view(np.float32)
            unaligned[...] = self.rng.standard_normal(unaligned.shape)
            made = gg.from_numpy(unaligned).view(shape)
        else:
            made = self.values(shape, np.float64 if self.sometimes(0.02) else np.float32)
        self.tensors.append(made.requires_grad_())
        return made

    def indices(self, limit, *shape):
        made = gg.from_numpy(self.rng.integers(limit, size=shape))
        if self.sometimes(0.3):
            made.view(-1)[-1] = self.pick(limit, -1, -100, -limit - 1, 2**32, 2**62, -(2**63))
        self.tensors.append(made)
        return made

    def meddle(self, tensor):
        """Change a tensor behind the back of whatever has kept it."""
        shape = tuple(tensor.shape) or (1,)
        how = self.pick("data", "dtype", "set_", "resize_", "t_", "bytes", "alias", "rows", "grad")
        with gg.no_grad():
            if how == "data":
                tensor.data = self.values(self.pick(shape, self.other_shape(shape)))
            elif how == "dtype":
                tensor.data = tensor.to(self.pick(gg.float16, gg.float64, gg.complex64))
            elif how == "set_":
                size, strides = self.other_shape(shape), [self.number(0) for _ in shape]
                memory = tensor.new_ones(10).untyped_storage()
                tensor.set_(memory, self.number(0), self.pick(size, shape), strides)
            elif how == "resize_":
                tensor.detach().resize_(self.pick(0, 1, -1, 2**62)).zero_()
            elif how == "t_":
                tensor.transpose_(0, -1)
            elif how == "bytes":
                tensor.data.view(gg.uint8)[..., 2::12] = 0x55
            elif how == "alias":
                tensor.detach().numpy()[...] = self.pick(-1, 10**6, 2**40)
            elif how == "rows":
                tensor.data[:: self.pick(1, 2, 7)] = self.pick(-1, 10**6, 2**40)
            else:
                tensor.grad = gg.ones_like(tensor)
                tensor.grad.data = self.values(self.other_shape(shape))


def written(c):
    x = c.tensor(*ROWS) * 1
    y = x.tanh() * x
    x.as_strided((c.number(180), 200), (c.number(200), c.number(1)), c.number(3)).mul_(2)
    x[c.indices(192, 170)] = c.tensor(170, 200)
    x[1:] += y[: c.number(191)]
    return x * y


def stepped(c):
    param = c.tensor(*ROWS)
    kind, options = c.pick(("Adam", {"amsgrad": True}), ("AdamW", {}), ("SGD", {"momentum": 0.9}))
    optimizer = getattr(gg.optim, kind)([param], lr=0.1, **options)
    param.grad = c.tensor(*ROWS).detach()
    optimizer.step()
    state = [value for value in optimizer.state[param].values() if value.ndim]
    c.meddle(c.random.choice([param, param.grad, *state]))
    optimizer.step()
    return param * 1


def recurrent(c):
    gg.manual_seed(0)
    layer = getattr(gg.nn, c.pick("LSTM", "GRU"))(32, 64)
    c.tensors += layer.parameters()
    if c.sometimes(0.3):
        c.meddle(c.random.choice(c.tensors))
    start = [c.tensor(1, 48, 64) for _ in range(2)]
    return layer(c.tensor(12, 48, 32), tuple(start) if layer.mode == "LSTM" else start[0])[0]


CALLS = {
    "mul": lambda c: c.tensor(*ROWS) * c.tensor(*ROWS),
    "gelu": lambda c: F.gelu(c.tensor(*ROWS)),
    "pow": lambda c: c.tensor(*ROWS) ** c.number(2),
    "sum": lambda c: c.tensor(*IMAGES).sum(c.number(1)),
    "cat": lambda c: gg.cat([c.tensor(*ROWS), c.tensor(*ROWS)], c.number(1)),
    "copy": lambda c: c.values(ROWS).copy_(c.tensor(*ROWS)),
    "out": lambda c: gg.add(c.values(ROWS), 1, out=c.tensor(*ROWS).detach()),
    "linear": lambda c: F.linear(c.tensor(*ROWS), c.tensor(180, 200), c.tensor(180)),
    "addmm": lambda c: gg.addmm(c.tensor(192, 180), c.tensor(*ROWS), c.tensor(200, 180)),
    "bmm": lambda c: c.tensor(8, 96, 48) @ c.tensor(8, 48, 96),
    "softmax": lambda c: c.tensor(*ROWS).softmax(c.number(1)),
    "cross_entropy": lambda c: F.cross_entropy(
        c.tensor(*ROWS), c.indices(200, 192), ignore_index=c.number(-100)
    ),
    "layer_norm": lambda c: F.layer_norm(
        c.tensor(*ROWS), [c.number(200)], c.tensor(200), c.tensor(200)
    ),
    "batch_norm": lambda c: F.batch_norm(
        c.tensor(*IMAGES),
        c.tensor(6).detach(),
        c.tensor(6).detach().abs(),
        c.tensor(6),
        c.tensor(6),
        c.pick(True, False),
    ),
    "group_norm": lambda c: F.group_norm(c.tensor(*IMAGES), c.number(2), c.tensor(6), c.tensor(6)),
    "conv": lambda c: F.conv2d(
        c.tensor(*IMAGES), c.tensor(8, 6, 3, 3), c.tensor(8), *(c.number(1) for _ in range(4))
    ),
    "conv_transpose": lambda c: F.conv_transpose2d(
        c.tensor(*IMAGES), c.tensor(6, 8, 3, 3), None, *(c.number(n) for n in (1, 1, 0, 1, 1))
    ),
    "max_pool": lambda c: F.max_pool2d(
        c.tensor(*IMAGES), *(c.number(n) for n in (3, 2, 1, 1)), c.pick(True, False)
    ),
    "avg_pool": lambda c: F.avg_pool2d(
        c.tensor(*IMAGES), *(c.number(n) for n in (3, 2, 1)), c.pick(True, False)
    ),
    "pool_indices": lambda c: (
        both := F.max_pool2d(c.tensor(*IMAGES), 2, return_indices=True),
        c.tensors.append(both[1]),
    )[0][0],
    "attention": lambda c: F.scaled_dot_product_attention(
        *(c.tensor(*HEADS) for _ in "qkv"), c.tensor(96, 96).detach() if c.sometimes(0.5) else None
    ),
    "embedding": lambda c: F.embedding(c.indices(192, 300), c.tensor(*ROWS), c.number(1)),
    "gather": lambda c: c.tensor(*ROWS).gather(c.number(1), c.indices(200, *ROWS)),
    "written": written,
    "stepped": stepped,
    "recurrent": recurrent,
}


def summary(tensor):
    """The shape, the count of finite values, their size, and a sum that depends on their order."""
    values = tensor.detach().numpy().real.astype(np.float64).ravel()
    finite = np.isfinite(values)
    values = np.where(finite, values, 0)
    weighted = (values * np.cos(np.arange(values.size))).sum()
    return [list(tensor.shape), int(finite.sum()), math.sqrt((values**2).sum()), float(weighted)]


def outcome(case, call):
    try:
        result = call(case)
        found = [result.detach().clone()]
        if result.requires_grad:
            seed = gg.from_numpy(case.rng.standard_normal(result.shape)).to(result.dtype)
            if case.sometimes(0.5):
                case.meddle(case.random.choice([*case.tensors, result]))
            result.backward(seed)
            found += [tensor.grad for tensor in case.tensors if tensor.grad is not None]
        return [summary(tensor) for tensor in found]
    except REFUSALS as error:
        case.notes.append(repr(error)[:200])
        return "refused"


def main(first, count):
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    warnings.simplefilter("ignore")
    gg.set_num_threads(2)
    buffers.empty = guarded.empty
    for seed in range(first, first + count):
        case, name = Case(seed), list(CALLS)[seed % len(CALLS)]
        found = outcome(case, CALLS[name])
        print(json.dumps([seed, name, repr(case.notes), found]), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
