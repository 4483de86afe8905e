"""On PyTorch's own sample inputs, each function gives on the device what it gives on the CPU."""

import itertools
import warnings

import numpy as np
import pytest
import torch
from parity import opinfo
from support.devices import cupy  # noqa: F401

import glassgrad as gg

OPS = [op for op in opinfo.op_db if not opinfo.exclusion(op)]


class OnDevice:
    """glassgrad, but for where `from_numpy` puts its result."""

    __name__ = "glassgrad"

    def __getattr__(self, name):
        return getattr(gg, name)

    def from_numpy(self, array):
        return gg.from_numpy(array).cuda()


def results(module, op, sample):
    gg.manual_seed(0)
    trial = opinfo.Trial(module, op, sample)
    found = [value for value in opinfo.invariants(op.name, trial.call()) if gg.is_tensor(value)]
    if tracked := [value for value in found if value.requires_grad]:
        seeds = [gg.ones_like(value) for value in tracked]
        found += gg.autograd.grad(tracked, trial.leaves, seeds, materialize_grads=True)
    return found


def samples(op):
    for dtype in {torch.float64, torch.int64} & set(op.supported_dtypes("cpu")):
        tracked = dtype.is_floating_point and op.supports_autograd
        yield from itertools.islice(op.sample_inputs_func(op, "cpu", dtype, tracked), 0, 12, 5)


@pytest.mark.parametrize("op", OPS, ids=opinfo.label)
def test_the_device_agrees_with_the_cpu(cupy, op):  # noqa: F811
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    compared = 0
    for sample in samples(op):
        try:
            expected = results(gg, op, sample)
        except Exception:
            continue  # opinfo.py scores what the CPU cannot do.
        try:
            actual = results(OnDevice(), op, sample)
        except NotImplementedError as error:
            assert "has no CUDA kernel" in str(error)
            pytest.skip(str(error))
        for ours, theirs in zip(actual, expected, strict=True):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            tolerance = 1e-7 if ours.dtype.itemsize >= 8 else 1e-3
            arrays = (tensor.numpy(force=True) for tensor in (ours, theirs))
            np.testing.assert_allclose(*arrays, tolerance, tolerance)
        compared += 1
    if not compared:
        pytest.skip("no sample runs on the CPU")
