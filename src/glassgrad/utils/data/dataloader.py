"""The loader: a dataset and a sampler, as an iterable of batches."""

from __future__ import annotations

import itertools
import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.context import BaseContext
from typing import Any, Generic, Self, TypeVar

from glassgrad import _api as gg
from glassgrad._namespace import lazy_attributes
from glassgrad.utils.data._fetch import Source
from glassgrad.utils.data._pool import WorkerPool
from glassgrad.utils.data._utils.collate import default_collate, default_convert
from glassgrad.utils.data._worker import get_worker_info
from glassgrad.utils.data.dataset import Dataset, IterableDataset
from glassgrad.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    _batch_count,
    _draw_seed,
)

__all__ = ["DataLoader", "default_collate", "default_convert", "get_worker_info"]

T_co = TypeVar("T_co", covariant=True)

# The samplers are built from these, so a later change would be silently without effect.
_FIXED = {"batch_size", "batch_sampler", "sampler", "drop_last", "dataset", "persistent_workers"}


class DataLoader(Generic[T_co]):
    """Batches of `dataset`, read in this process or by `num_workers` others.

    With the same seed, the order and the workers' random streams are PyTorch's. `pin_memory` has
    no effect.

    >>> from glassgrad.utils.data import DataLoader
    >>> list(DataLoader(range(5), batch_size=2))
    [tensor([0, 1]), tensor([2, 3]), tensor([4])]
    """

    _initialized = False

    def __init__(
        self,
        dataset: Dataset[T_co] | Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        multiprocessing_context: BaseContext | str | None = None,
        generator: gg.Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        self.dataset: Any = dataset
        self.num_workers = num_workers
        self.pin_memory = pin_memory
        self.pin_memory_device = pin_memory_device
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self.multiprocessing_context = multiprocessing_context
        self.generator = generator
        self.prefetch_factor = 2 if prefetch_factor is None and num_workers else prefetch_factor
        self.persistent_workers = persistent_workers
        self.in_order = in_order
        self._check_worker_options()

        self.sampler = self._choose_sampler(shuffle, sampler, batch_sampler)
        if batch_sampler is not None:
            if batch_size != 1 or shuffle or sampler is not None or drop_last:
                raise ValueError(
                    "batch_sampler option is mutually exclusive with batch_size, shuffle, "
                    "sampler, and drop_last"
                )
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(self.sampler, batch_size, drop_last)
        elif drop_last:
            raise ValueError(
                "batch_size=None option disables auto-batching and is mutually exclusive with "
                "drop_last"
            )
        self.batch_size = batch_size
        self.drop_last = drop_last
        self.batch_sampler = batch_sampler
        default = default_convert if batch_sampler is None else default_collate
        self.collate_fn = collate_fn or default
        self._pool: WorkerPool | None = None
        self._initialized = True

    def _check_worker_options(self) -> None:
        if self.num_workers < 0:
            raise ValueError(f"num_workers option should be non-negative, not {self.num_workers}")
        if self.timeout < 0:
            raise ValueError(f"timeout option should be non-negative, not {self.timeout}")
        if self.prefetch_factor is not None and not self.num_workers:
            raise ValueError("prefetch_factor option could only be specified in multiprocessing")
        if self.prefetch_factor is not None and self.prefetch_factor < 1:
            raise ValueError(f"prefetch_factor must be greater than 0, not {self.prefetch_factor}")
        if self.persistent_workers and not self.num_workers:
            raise ValueError("persistent_workers option needs num_workers > 0")
        if self.multiprocessing_context is not None and not self.num_workers:
            raise ValueError(
                "multiprocessing_context can only be used with multi-process loading "
                "(num_workers > 0), but got num_workers=0"
            )
        if isinstance(self.multiprocessing_context, str):
            self.multiprocessing_context = multiprocessing.get_context(self.multiprocessing_context)

    def _choose_sampler(
        self, shuffle: bool | None, sampler: Iterable[Any] | None, batch_sampler: object
    ) -> Iterable[Any]:
        if isinstance(self.dataset, IterableDataset):
            given = {"shuffle": shuffle or None, "sampler": sampler, "batch_sampler": batch_sampler}
            for name, value in given.items():
                if value is not None:
                    raise ValueError(
                        f"DataLoader with IterableDataset: expected unspecified {name} option, "
                        f"but got {name}={value}"
                    )
            return _Endless()
        if sampler is not None:
            if shuffle:
                raise ValueError("sampler option is mutually exclusive with shuffle")
            return sampler
        if shuffle:
            return RandomSampler(self.dataset, generator=self.generator)
        return SequentialSampler(self.dataset)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._initialized and name in _FIXED:
            raise ValueError(f"{name} attribute should not be set after DataLoader is initialized")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return len(self._items)
        length = len(self.dataset)  # type: ignore[arg-type]
        return _batch_count(length, self.batch_size or 1, self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        items = iter(self._items)
        if self._pool is not None and self._pool.close.alive:
            self._pool.start(items)
            return _Pass(self, self._pool.next_batch)
        seed = _draw_seed(self.generator)  # Drawn with no workers too, as in PyTorch.
        batched = self.batch_sampler is not None
        source = Source(self.dataset, self.collate_fn, batched, self.batch_size, self.drop_last)
        if not self.num_workers:
            if self.timeout:
                raise AssertionError("DataLoader requires timeout == 0 when num_workers is 0")
            fetch = source.open()
            return _Pass(self, lambda: fetch(next(items)))
        pool = WorkerPool(
            source,
            count=self.num_workers,
            seed=seed,
            init=self.worker_init_fn,
            context=self.multiprocessing_context,
            prefetch=self.prefetch_factor or 2,
            timeout=self.timeout,
            in_order=self.in_order,
        )
        pool.start(items)
        if self.persistent_workers:
            self._pool = pool
            return _Pass(self, pool.next_batch)
        return _Pass(self, pool.next_batch, pool.close)

    @property
    def _items(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler


class _Endless:
    """The sampler of a stream, which takes no indices and ends by itself."""

    def __iter__(self) -> Iterator[None]:
        return itertools.repeat(None)


class _Pass:
    """One pass over a loader. Unlike a generator, it goes on after a batch has raised."""

    def __init__(
        self,
        loader: DataLoader[Any],
        next_batch: Callable[[], Any],
        finish: Callable[[], object] = lambda: None,
    ) -> None:
        self._loader, self._next_batch, self._finish = loader, next_batch, finish

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        try:
            return self._next_batch()
        except StopIteration:
            self._finish()
            raise

    def __len__(self) -> int:
        return len(self._loader)


__getattr__ = lazy_attributes(__name__)
