"""Inputs for every op of the table, so that no op can miss a check."""

import zlib

import numpy as np

import glassgrad as gg
import glassgrad.sparse
from glassgrad._graph.op import OPS
from glassgrad._table.declare import sample

ALL_OPS = sorted(OPS.values(), key=lambda op: op.name)
# `samples=[]` marks an op with a formula that only refuses, as PyTorch's does.
DIFFERENTIABLE_OPS = [op for op in ALL_OPS if op.node is not None and op.samples != []]


def samples_of(op, rng):
    if op.samples is not None:
        return op.samples(rng) if callable(op.samples) else op.samples
    assert op.elementwise, f"{op.name} must declare samples"
    count = len([i for i in op.operands if i not in op.optional or op.parameters[i] in op.formulas])
    return [sample(*[(2, 3), (3,), (2, 1)][:count]), sample(*[()] * count)]


def cases(op, dtype=np.float64):
    """The arguments for each sample, in the order of the op's parameters, with NumPy arrays."""
    rng = np.random.default_rng(zlib.crc32(op.name.encode()))

    def build(value, position):
        if isinstance(value, list) and position in op.sequences:
            return [build(part, position) for part in value]
        if isinstance(value, tuple) and position in op.operands:
            value = np.asarray(rng.uniform(*op.domain, value))
        if isinstance(value, np.ndarray) and value.dtype.kind in "fc":
            return value.astype(dtype if value.dtype.kind == "f" else np.result_type(dtype, 1j))
        return value

    defaults = dict(zip(op.parameters[::-1], (op.body.__defaults__ or ())[::-1]))
    for given in samples_of(op, rng):
        named = defaults | dict(zip(op.parameters, given.args)) | given.kwargs
        yield [build(named[name], position) for position, name in enumerate(op.parameters)]


def as_tensors(op, case, requires_grad=True):
    """The case with tensors for its arrays, and those of them that are differentiable."""
    leaves = []

    def convert(value, position):
        if position not in op.operands + op.passed:
            return value
        if isinstance(value, list):
            return [convert(part, position) for part in value]
        if not isinstance(value, np.ndarray):
            return value
        tensor = gg.tensor(value)
        name = op.parameters[position]
        if (name in op.differentiable or op.view) and value.dtype.kind in "fc":
            leaves.append(tensor.requires_grad_(requires_grad))
        return tensor

    return [convert(value, position) for position, value in enumerate(case)], leaves


def outputs_of(op, args):
    """The op's results, or the tensors that it wrote to."""
    result = op.function(*args)
    results = result if isinstance(result, tuple) else [result]
    for position in op.written:
        results += args[position] if position in op.sequences else [args[position]]
    return [each for each in results if each is not None]


def noise_like(tensor, seed):
    rng = np.random.default_rng(seed)
    noise = rng.uniform(-1, 1, tensor.shape)
    if tensor.is_complex():
        noise = noise + 1j * rng.uniform(-1, 1, tensor.shape)
    return gg.tensor(noise, dtype=tensor.dtype)


def values(tensor):
    return tensor.numpy(force=True)
