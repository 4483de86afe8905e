"""What every schedule shares: counting epochs, setting rates and checkpoints."""

from __future__ import annotations

import contextlib
import types
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from glassgrad._core.clock import next_rank
from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.unrecorded import READS_RATES, UPDATES, unrecorded
from glassgrad.optim._resuming import Resumption
from glassgrad.optim._untrained import construction_site
from glassgrad.optim.optimizer import Optimizer

_MOST_SCHEDULES = 16


class LRScheduler:
    """Base class of schedules. A subclass defines `get_lr`, for the epoch `self.last_epoch`."""

    _get_lr_called_within_step = False
    _is_initial = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = checked(optimizer)
        enrol(self)
        for index, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", snapshot(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(
                    f"param 'initial_lr' is not specified in param_groups[{index}] when resuming "
                    "scheduler with last_epoch >= 0. Load the optimizer's state first."
                )
        self.base_lrs: list[Any] = self._option("initial_lr")
        self.last_epoch = last_epoch
        self._start()

    def _start(self) -> None:
        """Set the rates of the first epoch. Subclasses see that as a `step`."""
        self._step_count = 0
        with self._raising_flag("_is_initial"):
            self.step()

    @contextlib.contextmanager
    def _raising_flag(self, name: str) -> Iterator[None]:
        setattr(self, name, True)
        try:
            yield
        finally:
            setattr(self, name, False)

    def get_lr(self) -> list[Any]:
        """Compute each group's rate for this epoch. To read the rates, use `get_last_lr`."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr()")

    @unrecorded(READS_RATES)
    def get_last_lr(self) -> list[Any]:
        """Return the rates that this schedule last set."""
        return self._last_lr

    @unrecorded(UPDATES)
    def step(self, epoch: int | None = None) -> None:
        """Move on one epoch. Call it after the optimizer's step."""
        if self._step_count == 1 and not has_stepped(self.optimizer):
            warn_at_user(
                "Detected call of `lr_scheduler.step()` before `optimizer.step()`. "
                "That skips the first rate of the schedule: call them in the opposite order.",
                UserWarning,
            )
        self._step_count += 1
        if epoch is None:
            self._enter(self.last_epoch + 1, self.get_lr)
        else:
            warn_about_epoch()
            self._jump_to(epoch)

    def _jump_to(self, epoch: int) -> None:
        # Stepping scales the current rates, so that schedules chain. A jump cannot.
        self._enter(epoch, getattr(self, "_get_closed_form_lr", self.get_lr))

    def _enter(self, epoch: int, rates: Callable[[], list[Any]]) -> None:
        self.last_epoch = epoch
        with self._raising_flag("_get_lr_called_within_step"):
            self._set_rates(rates())

    def _set_rates(self, rates: Iterable[Any]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates):
            set_rate(group, rate)
        self._last_lr = self._option("lr")
        if (resumption := resumption_of(self)) is not None:
            resumption.note_rates_set(self.optimizer.param_groups)

    def _option(self, name: str) -> list[Any]:
        return [snapshot(group[name]) for group in self.optimizer.param_groups]

    def _warn_outside_step(self) -> None:
        if not self._get_lr_called_within_step:
            warn_at_user(
                "To get the last learning rate computed by the scheduler, "
                "please use `get_last_lr()`.",
                UserWarning,
            )

    def state_dict(self) -> dict[str, Any]:
        """Return the schedule's attributes, less the optimizer."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore what `state_dict` returned, here or in PyTorch."""
        vars(self).update(state_dict)
        if (resumption := resumption_of(self)) is not None:
            for group, option, value in resumption.undo_start(self.optimizer.param_groups):
                if option == "lr":
                    set_rate(group, value)
                else:
                    group[option] = value


def checked(optimizer: Optimizer) -> Optimizer:
    """A new schedule calls this before it changes any option of the optimizer."""
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
    if (resumption := optimizer._bookkeeping.resumption) is not None:
        resumption.note_new_schedule(optimizer.param_groups)
    return optimizer


def enrol(scheduler: LRScheduler) -> None:
    """Tell the optimizer of a new schedule, and of the line that makes it."""
    schedules = scheduler.optimizer._bookkeeping.schedules
    schedules.append((weakref.ref(scheduler), construction_site(scheduler), next_rank()))
    del schedules[:-_MOST_SCHEDULES]


def resumption_of(scheduler: LRScheduler) -> Resumption | None:
    # A subclass may hold a wrapper that is no Optimizer, or nothing.
    optimizer = getattr(scheduler, "optimizer", None)
    return optimizer._bookkeeping.resumption if isinstance(optimizer, Optimizer) else None


def has_stepped(optimizer: Optimizer) -> bool:
    # A wrapper that replaces `step` on the instance cannot be observed; assume the best.
    return optimizer._bookkeeping.has_stepped or "step" in vars(optimizer)


def snapshot(rate: Any) -> Any:
    return rate.clone() if isinstance(rate, Tensor) else rate


def set_rate(group: dict[str, Any], rate: Any) -> None:
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(float(rate))
    else:
        group["lr"] = rate


def per_group(name: str, value: Any, optimizer: Optimizer) -> list[Any]:
    """One value for each parameter group, from a list of them or from one for all."""
    count = len(optimizer.param_groups)
    if not isinstance(value, list | tuple):
        return [snapshot(value) for _ in range(count)]
    if len(value) != count:
        raise ValueError(
            f"{name} must have the same length as optimizer.param_groups. "
            f"Expected {count} {name}s, but got {len(value)}"
        )
    return [snapshot(item) for item in value]


def state_of(function: Callable[..., Any] | None) -> dict[str, Any] | None:
    """What a checkpoint keeps of a callable: an object's attributes, and nothing of a function."""
    if isinstance(function, types.FunctionType | types.MethodType):
        return None
    return dict(vars(function)) if hasattr(function, "__dict__") else None


def warn_about_epoch() -> None:
    warn_at_user(
        "The epoch parameter in `scheduler.step()` was not necessary and is being deprecated "
        "where possible. Please use `scheduler.step()` to step the scheduler.",
        UserWarning,
    )
