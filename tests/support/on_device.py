"""Runs the table's samples on a device."""

import numpy as np
from support.table import ALL_OPS, as_tensors, noise_like, values
from support.table import cases as table_cases

import glassgrad as gg

ON_THE_HOST = ("transfer", "stream_state", "restore_stream")
OPS = [op for op in ALL_OPS if op.name not in ON_THE_HOST and op.samples != []]


def cases(op, dtype=np.float64):
    """The table's cases, with small whole numbers for an op that takes no floats."""
    for case in table_cases(op, dtype):
        whole = op.elementwise and "f" not in op.accepts
        yield [
            np.asarray(abs(value) * 3 + 1, np.int64) if whole and hasattr(value, "dtype") else value
            for value in case
        ]


def arguments(op, case, device, on_host=None):
    leaves = []

    def move(value, device):
        if isinstance(value, list):
            return [move(part, device) for part in value]
        if not isinstance(value, gg.Tensor):
            return gg.device(device) if isinstance(value, gg.device) else value
        moved = value.detach().to(device).requires_grad_(value.requires_grad)
        leaves.extend([moved] * value.requires_grad)
        return moved

    args = enumerate(as_tensors(op, case)[0])
    return [move(value, "cpu" if i == on_host else device) for i, value in args], leaves


def seeds_for(tensors):
    return [noise_like(t, i).to(t.device) for i, t in enumerate(tensors)]


def assert_same(actual, expected, tolerance):
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.device.type, ours.dtype, ours.shape) == ("cuda", theirs.dtype, theirs.shape)
        np.testing.assert_allclose(values(ours), values(theirs), tolerance, tolerance)
