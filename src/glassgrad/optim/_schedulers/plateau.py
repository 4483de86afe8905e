"""The schedule that watches a metric."""

from __future__ import annotations

import math
from typing import Literal, SupportsFloat

from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.unrecorded import UPDATES, unrecorded
from glassgrad.optim._schedulers.base import (
    LRScheduler,
    checked,
    enrol,
    per_group,
    warn_about_epoch,
)
from glassgrad.optim.optimizer import Optimizer


class ReduceLROnPlateau(LRScheduler):
    """Multiply the rate by `factor` once a metric has not improved for over `patience` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: Literal["min", "max"] = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: Literal["rel", "abs"] = "rel",
        cooldown: int = 0,
        min_lr: float | list[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        if factor >= 1:
            raise ValueError(f"Factor should be < 1.0. Got {factor}.")
        if mode not in ("min", "max"):
            raise ValueError(f"mode {mode} is unknown!")
        if threshold_mode not in ("rel", "abs"):
            raise ValueError(f"threshold mode {threshold_mode} is unknown!")
        self.optimizer = checked(optimizer)
        enrol(self)
        self.factor = factor
        self.default_min_lr = None if isinstance(min_lr, list | tuple) else min_lr
        self.min_lrs = per_group("min_lr", min_lr, optimizer)
        self.patience = patience
        self.cooldown = cooldown
        self.eps = eps
        self.mode = mode
        self.threshold = threshold
        self.threshold_mode = threshold_mode
        self.best = self.mode_worse = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.cooldown_counter = self.num_bad_epochs = 0
        self._last_lr = self._option("lr")

    @property
    def in_cooldown(self) -> bool:
        """Whether the last cut is too recent for bad epochs to count."""
        return self.cooldown_counter > 0

    @unrecorded(UPDATES)
    def step(self, metrics: SupportsFloat, epoch: int | None = None) -> None:  # type: ignore[override]
        """Take in this epoch's metric, and cut the rates if it has stalled."""
        value = float(metrics.item() if isinstance(metrics, Tensor) else metrics)
        if epoch is not None:
            warn_about_epoch()
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self.num_bad_epochs += 1
        if self._improves(value):
            self.best, self.num_bad_epochs = value, 0
        if self.in_cooldown:
            self.cooldown_counter -= 1
            self.num_bad_epochs = 0
        rates = self._option("lr")
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            rates = [self._cut(rate, floor) for rate, floor in zip(rates, self._floors())]
        self._set_rates(rates)

    def _improves(self, value: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        return value < bar if self.mode == "min" else value > bar

    def _floors(self) -> list[float]:
        if len(self.min_lrs) != len(self.optimizer.param_groups):
            if self.default_min_lr is None:
                raise RuntimeError(
                    f"The number of param groups in the `optimizer` "
                    f"({len(self.optimizer.param_groups)}) differs from when `ReduceLROnPlateau` "
                    f"was initialized ({len(self.min_lrs)}). Give `min_lrs` one value for each."
                )
            self.min_lrs = per_group("min_lr", self.default_min_lr, self.optimizer)
        return self.min_lrs

    def _cut(self, rate: float, floor: float) -> float:
        lower = max(float(rate) * self.factor, floor)
        return lower if rate - lower > self.eps else rate
