"""Reading one batch from a dataset, in the main process or in a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassgrad import _api as gg
from glassgrad.utils.data._utils.collate import default_collate
from glassgrad.utils.data.dataset import IterableDataset, Subset, TensorDataset, _samples_at
from glassgrad.utils.data.sampler import _in_batches

Fetch = Callable[[Any], Any]


@dataclass(frozen=True)
class Source:
    """All that a worker needs to know of a loader."""

    dataset: Any
    collate: Callable[[Any], Any]
    batched: bool
    batch_size: int | None
    drop_last: bool

    def open(self) -> Fetch:
        """Start a pass. The result takes a sampler's item, and raises StopIteration at the end."""
        if not isinstance(self.dataset, IterableDataset):
            return self._batch_at if self.batched else self._sample_at
        stream: Iterator[Any] = iter(self.dataset)
        if self.batch_size is not None:
            stream = _in_batches(stream, self.batch_size, self.drop_last)
        return lambda _: self.collate(next(stream))

    def _sample_at(self, index: Any) -> Any:
        return self.collate(self.dataset[index])

    def _batch_at(self, indices: Any) -> Any:
        if self.collate is default_collate and (rows := _tensor_rows(self.dataset, indices)):
            return rows
        return self.collate(_samples_at(self.dataset, indices))


def _tensor_rows(dataset: Any, indices: Any) -> list[gg.Tensor] | None:
    """A batch of a plain TensorDataset by one gather a tensor, with no view made per sample."""
    while type(dataset) is Subset:
        dataset, indices = dataset.dataset, [dataset.indices[index] for index in indices]
    if type(dataset) is not TensorDataset or set(map(type, indices)) != {int}:
        return None
    if not all(isinstance(t, gg.Tensor) and not t.requires_grad for t in dataset.tensors):
        return None
    rows = gg.from_numpy(np.array(indices, dtype=np.int64))
    return [tensor[rows].contiguous() for tensor in dataset.tensors]
