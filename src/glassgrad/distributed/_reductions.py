"""Reductions, in a form to which every MPI library gives the same answer on every rank."""

from __future__ import annotations

import enum
from collections.abc import Sequence

import numpy as np

from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad.distributed._groups import ProcessGroup
from glassgrad.distributed._staging import pack, reducible


class ReduceOp(enum.Enum):
    """How a reduction combines the ranks' values."""

    SUM = enum.auto()
    AVG = enum.auto()
    PRODUCT = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()
    BAND = enum.auto()
    BOR = enum.auto()
    BXOR = enum.auto()


ReduceOp.RedOpType = ReduceOp  # type: ignore[attr-defined]  # PyTorch's name for the members' class

# MPI's names for each reduction, on numbers and on booleans.
_MPI_OPS = {
    ReduceOp.SUM: ("SUM", "LOR"),
    ReduceOp.AVG: ("SUM", "LOR"),
    ReduceOp.PRODUCT: ("PROD", "LAND"),
    ReduceOp.MIN: ("MIN", "LAND"),
    ReduceOp.MAX: ("MAX", "LOR"),
    ReduceOp.BAND: ("BAND", "LAND"),
    ReduceOp.BOR: ("BOR", "LOR"),
    ReduceOp.BXOR: ("BXOR", "LXOR"),
}


class Reduction:
    """`flat` is what MPI is to combine with `mpi_op`, and `values` reads the outcome."""

    def __init__(self, members: ProcessGroup, op: ReduceOp, tensors: Sequence[Tensor]) -> None:
        if not isinstance(op, ReduceOp):
            raise TypeError(f"Expected op to be a ReduceOp, but got {op!r}.")
        self._dtype = dtype = reducible(tensors[0].dtype)
        kinds = {"SUM": "biufc", "AVG": "fc"}.get(op.name, "biu" if op.name[0] == "B" else "biuf")
        if dtype.kind not in kinds:
            raise ValueError(f"Cannot use ReduceOp.{op.name} with {tensors[0].dtype}.")
        self.mpi_op = getattr(members._job.mpi, _MPI_OPS[op][dtype.kind == "b"])
        self._divisor = members.size() if op is ReduceOp.AVG else 1
        self.flat = pack(tensors, dtype)
        if dtype.kind == "f" and op in (ReduceOp.MIN, ReduceOp.MAX):
            # MPI's answer to a NaN depends on the rank. Among integers, it can be made to win.
            missing = np.isnan(self.flat)
            self.flat = _mirror_negatives(self.flat.view(f"i{dtype.itemsize}"))
            limits = np.iinfo(self.flat.dtype)
            self.flat[missing] = limits.max if op is ReduceOp.MAX else limits.min

    def values(self, combined: Array) -> Array:
        if combined.dtype != self._dtype:
            return _mirror_negatives(combined).view(self._dtype)
        return combined if self._divisor == 1 else combined / self._divisor


def _mirror_negatives(bits: Array) -> Array:
    """Turn the bits of floats into integers in the same order, or back."""
    return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)
