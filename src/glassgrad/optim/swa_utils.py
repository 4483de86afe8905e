"""Averages of a model's weights over training: equal (SWA) or exponential (EMA)."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad.nn import Module
from glassgrad.nn.modules.batchnorm import _BatchNorm
from glassgrad.optim._schedulers.base import LRScheduler, checked, per_group
from glassgrad.optim._schedulers.cyclic import checked_strategy, remaining_share
from glassgrad.optim.optimizer import Optimizer

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

Average: TypeAlias = Callable[[Tensor, Tensor, Any], Tensor]
MultiAverage: TypeAlias = Callable[[Sequence[Tensor], Sequence[Tensor], Any], None]


def get_swa_avg_fn() -> Average:
    """Return `f(average, value, count)`, which adds a value to an average of `count` others."""
    return _equal_average


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    """Return `f(average, value, count)`, which keeps the share `decay` of the average."""
    if not 0 <= decay <= 1:
        raise ValueError(
            f"Invalid decay value {decay} provided. Please provide a value in [0,1] range."
        )
    return functools.partial(_exponential_average, decay)


def get_swa_multi_avg_fn() -> MultiAverage:
    """Return the form of `get_swa_avg_fn` that updates a list of averages in place."""
    return functools.partial(_update_each, _equal_average)


def get_ema_multi_avg_fn(decay: float = 0.999) -> MultiAverage:
    """Return the form of `get_ema_avg_fn` that updates a list of averages in place."""
    return functools.partial(_update_each, get_ema_avg_fn(decay))


def _equal_average(average: Tensor, value: Tensor, count: Tensor | int) -> Tensor:
    return average + (value - average) / (count + 1)


def _exponential_average(decay: float, average: Tensor, value: Tensor, count: Any) -> Tensor:
    return decay * average + (1 - decay) * value


def _update_each(
    combine: Average, averages: Sequence[Tensor], values: Sequence[Tensor], count: Any
) -> None:
    with gg.no_grad():
        for average, value in zip(averages, values):
            average.copy_(combine(average, value, count))


class AveragedModel(Module):
    """A copy of `model` whose parameters are an average of those passed to `update_parameters`.

    Buffers are averaged too if `use_buffers` is true, and otherwise copied.
    """

    n_averaged: Tensor

    def __init__(
        self,
        model: Module,
        device: int | str | gg.device | None = None,
        avg_fn: Average | None = None,
        multi_avg_fn: MultiAverage | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers
        if None not in (avg_fn, multi_avg_fn):
            raise AssertionError("Only one of avg_fn and multi_avg_fn should be provided")
        self.module = copy.deepcopy(model).to(device=device)
        self.register_buffer("n_averaged", gg.zeros((), dtype=gg.int64, device=device))

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def update_parameters(self, model: Module) -> None:
        """Add the current weights of `model` to the average."""
        averages = [tensor.detach() for tensor in self._averaged(self.module)]
        values = [t.detach().to(mine.device) for t, mine in zip(self._averaged(model), averages)]
        copies = [] if self.use_buffers else list(zip(self.module.buffers(), model.buffers()))
        if self.n_averaged == 0:
            copies += zip(averages, values)
        elif self.multi_avg_fn is not None:
            self.multi_avg_fn(averages, values, self.n_averaged)
        else:
            _update_each(self.avg_fn or _equal_average, averages, values, self.n_averaged)
        for target, source in copies:
            target.detach().copy_(source.detach())
        self.n_averaged += 1

    def _averaged(self, model: Module) -> list[Tensor]:
        return [*model.parameters(), *(model.buffers() if self.use_buffers else ())]


def update_bn(
    loader: Iterable[Any], model: Module, device: int | str | gg.device | None = None
) -> None:
    """Recompute the running statistics of every batch norm in one pass over `loader`."""
    momenta = {norm: norm.momentum for norm in model.modules() if isinstance(norm, _BatchNorm)}
    if not momenta:
        return
    was_training = model.training
    try:
        for norm in momenta:
            norm.reset_running_stats()
            norm.momentum = None
        model.train()
        with gg.no_grad():
            for batch in loader:
                inputs = batch[0] if isinstance(batch, list | tuple) else batch
                model(inputs if device is None else inputs.to(device))
    finally:
        for norm, momentum in momenta.items():
            norm.momentum = momentum
        model.train(was_training)


class SWALR(LRScheduler):
    """Anneal the rate to `swa_lr` over `anneal_epochs` epochs, and hold it there."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | list[float],
        anneal_epochs: int = 10,
        anneal_strategy: Literal["cos", "linear"] = "cos",
        last_epoch: int = -1,
    ) -> None:
        targets = per_group("swa_lr", swa_lr, checked(optimizer))
        self._anneal_strategy = checked_strategy(anneal_strategy)
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"anneal_epochs must be equal or greater than 0, got {anneal_epochs}")
        self.anneal_epochs = anneal_epochs
        for group, target in zip(optimizer.param_groups, targets):
            group["swa_lr"] = target
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        self._warn_outside_step()
        now, before = self._remaining(self._step_count - 1), self._remaining(self._step_count - 2)
        kept = now / before if now else 0.0
        rates = zip(self._option("lr"), self._option("swa_lr"))
        return [target + (rate - target) * kept for rate, target in rates]

    def _remaining(self, step: int) -> float:
        progress = min(max(step / self.anneal_epochs, 0), 1) if self.anneal_epochs else 1
        return remaining_share(self._anneal_strategy, progress)
