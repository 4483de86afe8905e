"""Schedules made of other schedules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._dispatch.unrecorded import UPDATES, unrecorded
from glassgrad.optim._schedulers.base import LRScheduler
from glassgrad.optim._schedulers.plateau import ReduceLROnPlateau
from glassgrad.optim.optimizer import Optimizer


class _Combined(LRScheduler):
    def _adopt(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name} expects at least one scheduler, but got no scheduler.")
        for index, scheduler in enumerate(schedulers):
            if not hasattr(scheduler, "optimizer"):
                raise TypeError(
                    f"{name} at index {index} should have `optimizer` as its attribute."
                )
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ValueError(
                    f"{name} does not support `ReduceLROnPlateau` scheduler, whose step needs a "
                    f"metric, but got one at index {index}."
                )
            optimizer = optimizer or scheduler.optimizer
            if scheduler.optimizer is not optimizer:
                raise ValueError(
                    f"{name} expects all schedulers to belong to the same optimizer, but "
                    f"{type(scheduler).__name__} at index {index} has another."
                )
        self.optimizer = schedulers[0].optimizer
        self._schedulers = list(schedulers)

    def state_dict(self) -> dict[str, Any]:
        """Return the attributes, with the state of each inner schedule."""
        return super().state_dict() | {"_schedulers": [s.state_dict() for s in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore this schedule and each inner one."""
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})
        for scheduler, state in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            scheduler.load_state_dict(state)


class ChainedScheduler(_Combined):
    """Apply all the schedules, in order, at each epoch."""

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        self._adopt(schedulers, optimizer)
        self._last_lr = self._option("lr")

    @unrecorded(UPDATES)
    def step(self) -> None:  # type: ignore[override]
        """Move each schedule on one epoch."""
        for scheduler in self._schedulers:
            scheduler.step()
        self._last_lr = self._option("lr")

    def _start(self) -> None:
        for scheduler in self._schedulers:
            scheduler._start()
        self._last_lr = self._option("lr")

    def _jump_to(self, epoch: int) -> None:
        # A sequence hands over to this chain: its members start together from the initial rates.
        self._set_rates(self._option("initial_lr"))
        self._start()


class SequentialLR(_Combined):
    """Run the schedules one after another, changing over at the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: list[int],
        last_epoch: int = -1,
    ) -> None:
        self._adopt(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                "Sequential Schedulers expects number of schedulers provided to be one more than "
                f"the number of milestone points, but got number of schedulers {len(schedulers)} "
                f"and the number of milestones to be equal to {len(milestones)}"
            )
        self._milestones = milestones
        self.last_epoch = last_epoch + 1
        # Each schedule took its first step when it was made. Only the first should have.
        self._set_rates(self._option("initial_lr"))
        _rewind(self)
        self._start()

    @unrecorded(UPDATES)
    def step(self) -> None:  # type: ignore[override]
        """Move the current schedule on one epoch, or start the next."""
        self.last_epoch += 1
        passed = sum(milestone <= self.last_epoch for milestone in self._milestones)
        active = self._schedulers[passed]
        if self.last_epoch not in self._milestones:
            active.step()
        else:
            active._jump_to(0)
        self._last_lr = self._option("lr")

    def _start(self) -> None:
        self._schedulers[0]._start()
        self._last_lr = self._schedulers[0].get_last_lr()

    def _jump_to(self, epoch: int) -> None:
        self._schedulers[0]._jump_to(epoch)
        self._last_lr = self._schedulers[0].get_last_lr()


def _rewind(scheduler: LRScheduler) -> None:
    if isinstance(scheduler, _Combined):
        for inner in scheduler._schedulers:
            _rewind(inner)
    else:
        scheduler.last_epoch -= 1
