"""Turning samples into tensors, keeping the structure around them."""

from __future__ import annotations

import copy
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from glassgrad import _api as gg

_NOT_NUMERIC = "SUO"
_UNSUPPORTED = "default_collate: batch must contain tensors, numpy arrays, numbers, dicts or lists"


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack samples along a new first dimension, field by field. Strings stay in a sequence.

    >>> from glassgrad.utils.data import default_collate
    >>> default_collate([{"id": 1, "name": "a"}, {"id": 2, "name": "b"}])
    {'id': tensor([1, 2]), 'name': ['a', 'b']}
    """
    first = batch[0]
    if isinstance(first, gg.Tensor):
        return gg.stack(list(batch))
    if isinstance(first, (str, bytes)):
        return batch
    if isinstance(first, np.ndarray):
        if first.dtype.kind in _NOT_NUMERIC:
            raise TypeError(f"{_UNSUPPORTED}; found {first.dtype}")
        return gg.stack([gg.as_tensor(array) for array in batch])
    if isinstance(first, (np.number, np.bool_)):
        return gg.as_tensor(np.array(batch))
    if isinstance(first, (int, float)):
        return gg.tensor(batch, dtype=gg.float64 if isinstance(first, float) else None)
    if isinstance(first, Mapping):
        fields = {key: default_collate([sample[key] for sample in batch]) for key in first}
        return _mapping_like(first, fields)
    if isinstance(first, Sequence):
        lengths = sorted(set(map(len, batch)))
        if len(lengths) > 1:
            raise RuntimeError(
                f"each element in list of batch should be of equal size, but got sizes {lengths}"
            )
        return _sequence_like(first, [default_collate(field) for field in zip(*batch)])
    raise TypeError(f"{_UNSUPPORTED}; found {type(first)}")


def default_convert(data: Any) -> Any:
    """Replace the numeric NumPy arrays in `data` with tensors. It serves `batch_size=None`."""
    if isinstance(data, (np.ndarray, np.generic)):
        return data if data.dtype.kind in _NOT_NUMERIC else gg.as_tensor(data)
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        return _sequence_like(data, [default_convert(item) for item in data])
    return data


def _mapping_like(model: Any, fields: dict[Any, Any]) -> Any:
    try:
        if not isinstance(model, MutableMapping):
            return type(model)(fields)
        result = copy.copy(model)  # A subclass keeps its attributes.
        result.update(fields)
        return result
    except TypeError:
        return fields


def _sequence_like(model: Any, items: list[Any]) -> Any:
    if isinstance(model, tuple):
        kind: Any = type(model)
        return kind(*items) if hasattr(model, "_fields") else items
    try:
        return type(model)(items)
    except TypeError:  # Such as `range`.
        return items
