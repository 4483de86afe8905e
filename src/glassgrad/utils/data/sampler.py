"""Samplers: the order in which a loader reads a dataset. Seeded orders are PyTorch's."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Generic, TypeVar

from glassgrad import _api as gg

__all__ = [
    "BatchSampler",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "SubsetRandomSampler",
    "WeightedRandomSampler",
]

T_co = TypeVar("T_co", covariant=True)

# Indices are drawn this many at a time, so that `num_samples=10**10` costs nothing up front.
# The number decides where other draws from a shared generator fall, so it is PyTorch's.
_DRAWS_AT_ONCE = 32


class Sampler(Generic[T_co]):
    """An iterable of indices. Define `__iter__`, and `__len__` if the loader should have one."""

    def __init__(self, data_source: Sized | None = None) -> None:
        pass

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError("Subclasses of Sampler should implement __iter__.")


class SequentialSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """Indices in random order: whole shuffles, or with `replacement` independent draws."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: gg.Generator | None = None,
    ) -> None:
        if not isinstance(replacement, bool):
            raise TypeError(_not_a_bool("replacement", replacement))
        self.data_source = data_source
        self.replacement = replacement
        self._num_samples = num_samples
        self.generator = generator
        _check_positive("num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        """How many indices one pass gives. By default it follows the dataset's length."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size = len(self.data_source)
        generator = self.generator or gg.Generator().manual_seed(_draw_seed(None))
        if self.replacement:
            for start in range(0, self.num_samples, _DRAWS_AT_ONCE):
                count = min(_DRAWS_AT_ONCE, self.num_samples - start)
                yield from gg.randint(size, (count,), generator=generator).tolist()
            return
        passes, rest = divmod(self.num_samples, size)
        for _ in range(passes):
            yield from gg.randperm(size, generator=generator).tolist()
        # PyTorch shuffles once more even for no indices, and a caller's generator would show it.
        if rest or self.generator is not None:
            yield from gg.randperm(size, generator=generator).tolist()[:rest]

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, shuffled."""

    def __init__(self, indices: Sequence[int], generator: gg.Generator | None = None) -> None:
        self.indices = indices
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        for position in gg.randperm(len(self.indices), generator=self.generator).tolist():
            yield self.indices[position]

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """Index `i` with a probability in proportion to `weights[i]`."""

    def __init__(
        self,
        weights: Sequence[float] | gg.Tensor,
        num_samples: int,
        replacement: bool = True,
        generator: gg.Generator | None = None,
    ) -> None:
        _check_positive("num_samples", num_samples)
        if not isinstance(replacement, bool):
            raise ValueError(_not_a_bool("replacement", replacement))
        self.weights = gg.as_tensor(weights, dtype=gg.float64)
        if self.weights.ndim != 1:
            raise ValueError(
                "weights should be a 1d sequence but given weights have shape "
                f"{tuple(self.weights.shape)}"
            )
        self.num_samples = num_samples
        self.replacement = replacement
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        yield from gg.multinomial(
            self.weights, self.num_samples, self.replacement, generator=self.generator
        ).tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Another sampler's indices, in lists of `batch_size`.

    >>> from glassgrad.utils.data import BatchSampler
    >>> list(BatchSampler(range(5), batch_size=2, drop_last=False))
    [[0, 1], [2, 3], [4]]
    """

    def __init__(self, sampler: Iterable[int], batch_size: int, drop_last: bool) -> None:
        _check_positive("batch_size", batch_size)
        if not isinstance(drop_last, bool):
            raise ValueError(_not_a_bool("drop_last", drop_last))
        self.sampler = sampler
        self.batch_size = batch_size
        self.drop_last = drop_last

    def __iter__(self) -> Iterator[list[int]]:
        yield from _in_batches(iter(self.sampler), self.batch_size, self.drop_last)

    def __len__(self) -> int:
        length = len(self.sampler)  # type: ignore[arg-type]
        return _batch_count(length, self.batch_size, self.drop_last)


def _in_batches(items: Iterator[T_co], size: int, drop_last: bool) -> Iterator[list[T_co]]:
    while len(batch := list(itertools.islice(items, size))) == size:
        yield batch
    if batch and not drop_last:
        yield batch


def _batch_count(length: int, size: int, drop_last: bool) -> int:
    return length // size if drop_last else -(-length // size)


def _draw_seed(generator: gg.Generator | None) -> int:
    return int(gg.empty((), dtype=gg.int64).random_(generator=generator))


def _check_positive(name: str, value: object) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise ValueError(f"{name} should be a positive integer value, but got {name}={value}")


def _not_a_bool(name: str, value: object) -> str:
    return f"{name} should be a boolean value, but got {name}={value}"
