"""Giving each process of a distributed job its own share of a dataset."""

from __future__ import annotations

import importlib
import itertools
from collections.abc import Iterator, Sized

from glassgrad import _api as gg
from glassgrad.utils.data.sampler import Sampler, _batch_count

__all__ = ["DistributedSampler"]


class DistributedSampler(Sampler[int]):
    """Every `num_replicas`-th index of an order that all ranks share.

    Shares are equal: the first indices repeat to fill them, or `drop_last` leaves the last out.
    Call `set_epoch` before each epoch, or every epoch has the same order.
    """

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        if num_replicas is None or rank is None:
            job = importlib.import_module("glassgrad.distributed")  # Few loaders need it.
            num_replicas = job.get_world_size() if num_replicas is None else num_replicas
            rank = job.get_rank() if rank is None else rank
        if not 0 <= rank < num_replicas:
            raise ValueError(
                f"Invalid rank {rank}, rank should be in the interval [0, {num_replicas - 1}]"
            )
        self.dataset = dataset
        self.num_replicas = num_replicas
        self.rank = rank
        self.shuffle = shuffle
        self.seed = seed
        self.drop_last = drop_last
        self.epoch = 0
        self.num_samples = _batch_count(len(dataset), num_replicas, drop_last)
        self.total_size = self.num_samples * num_replicas

    def set_epoch(self, epoch: int) -> None:
        """Choose the shuffle that the next pass uses."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[int]:
        order = list(range(len(self.dataset)))
        if self.shuffle:
            generator = gg.Generator().manual_seed(self.seed + self.epoch)
            order = gg.randperm(len(order), generator=generator).tolist()
        repeated = itertools.cycle(order)
        return itertools.islice(repeated, self.rank, self.total_size, self.num_replicas)

    def __len__(self) -> int:
        return self.num_samples
