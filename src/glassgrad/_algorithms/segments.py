"""Reductions over consecutive runs of a tensor, which graph libraries use."""

from __future__ import annotations

import math

from glassgrad import _api as gg
from glassgrad._api import Tensor

_OF_NOTHING = {"sum": 0.0, "mean": 0.0, "prod": 1.0, "amax": -math.inf, "amin": math.inf}


def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Tensor:
    """Reduce each run along `axis`, starting from `initial`.

    The runs have the given `lengths`, or lie between `offsets`. They are checked even if `unsafe`.
    """
    kind = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    if kind not in _OF_NOTHING:
        raise RuntimeError(f"reduce must be sum, prod, mean, max or min, but got {reduce}")
    if offsets is not None:
        lengths = offsets.diff()
    elif lengths is None:
        raise RuntimeError("segment_reduce(): Either lengths or offsets must be defined.")
    if lengths.ndim != 1 or axis % data.ndim:
        raise NotImplementedError("glassgrad's segment_reduce takes only runs along axis 0")
    if bool((lengths < 0).any()):
        raise RuntimeError("segment_reduce(): lengths contains negative value!")
    if offsets is not None:
        data = data.narrow(0, int(offsets[0]), int(lengths.sum()))
    elif int(lengths.sum()) != len(data):
        raise RuntimeError(
            f"segment_reduce(): Expected lengths to sum to {len(data)}, not {int(lengths.sum())}"
        )
    column = (-1, *[1] * (data.ndim - 1))
    runs = gg.repeat_interleave(lengths.long()).view(column).expand_as(data)
    first = _OF_NOTHING[kind] if initial is None else initial
    start = data.new_full((len(lengths), *data.shape[1:]), first)
    if kind != "mean":
        return start.scatter_reduce(0, runs, data, kind)
    counts = lengths.view(column)
    mean = start.scatter_add(0, runs, data) / counts.clamp(min=1)
    return mean.masked_fill(counts == 0, math.nan) if initial is None else mean


_segment_reduce = segment_reduce
