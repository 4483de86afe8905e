"""Schedules that scale the learning rate by a function of the epoch."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from glassgrad.optim._schedulers.base import LRScheduler, per_group, resumption_of, state_of
from glassgrad.optim.optimizer import Optimizer


class _ByLambdas(LRScheduler):
    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        self.lr_lambdas = per_group("lr_lambda", lr_lambda, optimizer)
        super().__init__(optimizer, last_epoch)

    def state_dict(self) -> dict[str, Any]:
        """Return the attributes, with those of callable objects; functions are not saved."""
        return super().state_dict() | {"lr_lambdas": [state_of(f) for f in self.lr_lambdas]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore what `state_dict` returned, keeping this schedule's own callables."""
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})
        for function, state in zip(self.lr_lambdas, state_dict["lr_lambdas"]):
            if state is not None:
                vars(function).update(state)


class LambdaLR(_ByLambdas):
    """Set the rate to its initial value times `lr_lambda(epoch)`."""

    def get_lr(self) -> list[Any]:
        self._warn_outside_step()
        return [base * f(self.last_epoch) for base, f in zip(self.base_lrs, self.lr_lambdas)]


class MultiplicativeLR(_ByLambdas):
    """Multiply the rate by `lr_lambda(epoch)` at each epoch."""

    def get_lr(self) -> list[Any]:
        self._warn_outside_step()
        if self._is_initial:
            return self._option("lr")
        return [lr * f(self.last_epoch) for lr, f in zip(self._option("lr"), self.lr_lambdas)]


class _ByFactor(LRScheduler):
    """A schedule that scales every group alike."""

    def _factor_now(self, epoch: int) -> float:
        """What this epoch multiplies the previous rate by."""
        raise NotImplementedError

    def _factor_so_far(self, epoch: int) -> float:
        """This epoch's rate over the initial one."""
        raise NotImplementedError

    def get_lr(self) -> list[Any]:
        self._warn_outside_step()
        rates = self._option("lr")
        if self._is_initial and self.last_epoch > 0 and resumption_of(self):
            # Rates that were saved after the schedule's step have this epoch's factor already.
            if all(map(math.isclose, rates, self._get_closed_form_lr())):
                return rates
        return [lr * self._factor_now(self.last_epoch) for lr in rates]

    def _get_closed_form_lr(self) -> list[Any]:
        return [base * self._factor_so_far(self.last_epoch) for base in self.base_lrs]


class StepLR(_ByFactor):
    """Multiply the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor_now(self, epoch: int) -> float:
        return self.gamma if epoch and epoch % self.step_size == 0 else 1

    def _factor_so_far(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)


class MultiStepLR(_ByFactor):
    """Multiply the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones = Counter(milestones)
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor_now(self, epoch: int) -> float:
        return self.gamma ** self.milestones.get(epoch, 0)

    def _factor_so_far(self, epoch: int) -> float:
        return self.gamma ** sum(count for at, count in self.milestones.items() if at <= epoch)


class ConstantLR(_ByFactor):
    """Scale the rate by `factor` for the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(
                f"Constant multiplicative factor expected to be between 0 and 1. Got {factor}."
            )
        self.factor = factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _factor_now(self, epoch: int) -> float:
        if epoch == 0:
            return self.factor
        return 1 / self.factor if epoch == self.total_iters else 1

    def _factor_so_far(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1


class LinearLR(_ByFactor):
    """Scale the rate by a factor that moves linearly over the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 < start_factor <= 1:
            raise ValueError(
                "Starting multiplicative factor expected to be greater than 0 and less or equal "
                f"to 1. Got {start_factor}."
            )
        if not 0 <= end_factor <= 1:
            raise ValueError(
                f"Ending multiplicative factor expected to be between 0 and 1. Got {end_factor}."
            )
        self.start_factor = start_factor
        self.end_factor = end_factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _factor_now(self, epoch: int) -> float:
        if epoch == 0:
            return self.start_factor
        if self._is_initial or epoch > self.total_iters:
            return 1
        return self._factor_so_far(epoch) / self._factor_so_far(epoch - 1)

    def _factor_so_far(self, epoch: int) -> float:
        progress = min(epoch, self.total_iters) / self.total_iters
        return self.start_factor + (self.end_factor - self.start_factor) * progress


class ExponentialLR(_ByFactor):
    """Multiply the rate by `gamma` at each epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor_now(self, epoch: int) -> float:
        return 1 if self._is_initial else self.gamma

    def _factor_so_far(self, epoch: int) -> float:
        return self.gamma**epoch


class PolynomialLR(_ByFactor):
    """Take the rate to zero over `total_iters` epochs, as a power of the share that remains."""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters = total_iters
        self.power = power
        super().__init__(optimizer, last_epoch)

    def _factor_now(self, epoch: int) -> float:
        remaining = self.total_iters - epoch
        if self._is_initial or remaining < 0:
            return 1
        return math.pow(remaining / (remaining + 1), self.power)

    def _factor_so_far(self, epoch: int) -> float:
        return math.pow(1 - min(epoch, self.total_iters) / self.total_iters, self.power)


class CosineAnnealingLR(LRScheduler):
    """Take the rate to `eta_min` along half a cosine of `T_max` epochs, then back up."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max = T_max
        self.eta_min = eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        self._warn_outside_step()
        epoch, floor, rates = self.last_epoch, self.eta_min, self._option("lr")
        if self._is_initial:
            return rates
        if self._step_count == 1 and epoch > 0:
            return self._get_closed_form_lr()
        now, before = (cosine_height(at / self.T_max) for at in (epoch, epoch - 1))
        if (epoch - 1) % (2 * self.T_max) == self.T_max:  # at the floor, no factor can lift it
            return [lr + (base - floor) * now for lr, base in zip(rates, self.base_lrs)]
        return [floor + (lr - floor) * now / before for lr in rates]

    def _get_closed_form_lr(self) -> list[Any]:
        height = cosine_height(self.last_epoch / self.T_max)
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]


def cosine_height(progress: float) -> float:
    """Half a cosine, from 1 where `progress` is 0 down to 0 where it is 1."""
    return (1 + math.cos(math.pi * progress)) / 2
