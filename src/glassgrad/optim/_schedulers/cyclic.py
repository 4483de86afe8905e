"""Schedules whose learning rate rises and falls."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal

from glassgrad._dispatch.unrecorded import UPDATES, unrecorded
from glassgrad.optim._schedulers.base import LRScheduler, checked, per_group, set_rate, state_of
from glassgrad.optim._schedulers.decay import cosine_height
from glassgrad.optim.optimizer import Optimizer


class CosineAnnealingWarmRestarts(LRScheduler):
    """Anneal to `eta_min` and restart, after `T_0` epochs and then `T_mult` times as many."""

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        _check_count("T_0", T_0)
        if not isinstance(T_mult, int) or T_mult < 1:
            raise ValueError(f"Expected integer T_mult >= 1, but got {T_mult}")
        if not isinstance(eta_min, int | float):
            raise ValueError(
                f"Expected float or int eta_min, but got {eta_min} of type {type(eta_min)}"
            )
        self.T_0 = self.T_i = T_0
        self.T_mult = T_mult
        self.eta_min = eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        self._warn_outside_step()
        height = cosine_height(self.T_cur / self.T_i)
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]

    @unrecorded(UPDATES)
    def step(self, epoch: float | None = None) -> None:
        """Move on one epoch, or to `epoch`, which may be fractional."""
        if epoch is None:
            epoch = self.last_epoch + 1
            self.T_cur += 1
        elif epoch < 0:
            raise ValueError(f"Expected non-negative epoch, but got {epoch}")
        else:
            self.T_cur, self.T_i = epoch, self.T_0
        if self.T_mult == 1:
            self.T_cur %= self.T_i
        while self.T_cur >= self.T_i:
            self.T_cur -= self.T_i
            self.T_i *= self.T_mult
        self._jump_to(math.floor(epoch))


class _CyclesMomentum(LRScheduler):
    """A schedule that lowers the momentum, or Adam's first beta, as it raises the rate."""

    def _start_momentum(self, optimizer: Optimizer, base: Any, peak: Any, fresh: bool) -> None:
        self.use_beta1 = "betas" in optimizer.defaults
        if not self.use_beta1 and "momentum" not in optimizer.defaults:
            raise ValueError(
                "optimizer must support momentum or beta1 with `cycle_momentum` option enabled"
            )
        bases = per_group("base_momentum", base, optimizer)
        peaks = per_group("max_momentum", peak, optimizer)
        if fresh:
            for group, low, high in zip(optimizer.param_groups, bases, peaks):
                group.update(max_momentum=high, base_momentum=low)

    def _set_momentum(self, group: dict[str, Any], momentum: float) -> None:
        if self.use_beta1:
            group["betas"] = (momentum, *group["betas"][1:])
        else:
            group["momentum"] = momentum


class CyclicLR(_CyclesMomentum):
    """Move the rate up and down between `base_lr` and `max_lr` in straight lines.

    The peaks stay level (`"triangular"`), halve each cycle (`"triangular2"`), shrink by `gamma`
    each step (`"exp_range"`), or follow `scale_fn` of the cycle or of the step.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | list[float],
        max_lr: float | list[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: Literal["triangular", "triangular2", "exp_range"] = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: Literal["cycle", "iterations"] = "cycle",
        cycle_momentum: bool = True,
        base_momentum: float | list[float] = 0.8,
        max_momentum: float | list[float] = 0.9,
        last_epoch: int = -1,
    ) -> None:
        base_lrs = per_group("base_lr", base_lr, checked(optimizer))
        if scale_fn is None:
            if mode not in ("triangular", "triangular2", "exp_range"):
                raise ValueError(f"mode is invalid and scale_fn is None: got mode {mode!r}")
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        self.max_lrs = per_group("max_lr", max_lr, optimizer)
        down = step_size_up if step_size_down is None else step_size_down
        self.total_size = float(step_size_up + down)
        self.step_ratio = step_size_up / self.total_size
        self.mode = mode
        self.gamma = gamma
        self._scale_fn_custom = scale_fn
        self.scale_mode = scale_mode
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self._start_momentum(optimizer, base_momentum, max_momentum, last_epoch == -1)
            self.base_momentums = per_group("base_momentum", base_momentum, optimizer)
            self.max_momentums = per_group("max_momentum", max_momentum, optimizer)
        if last_epoch == -1:
            for group, rate in zip(optimizer.param_groups, base_lrs):
                set_rate(group, rate)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs

    def scale_fn(self, x: float) -> float:
        """The height of the peak at cycle or step `x`, as a share of the full range."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return math.pow(self.gamma, x)
        return math.pow(0.5, x - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[Any]:
        self._warn_outside_step()
        cycles, phase = divmod(self.last_epoch / self.total_size, 1)
        turn = self.step_ratio
        height = phase / turn if phase <= turn else (1 - phase) / (1 - turn)
        height *= self.scale_fn(int(cycles) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            groups = self.optimizer.param_groups
            for group, low, high in zip(groups, self.base_momentums, self.max_momentums):
                self._set_momentum(group, high - (high - low) * height)
        return [low + (high - low) * height for low, high in zip(self.base_lrs, self.max_lrs)]

    def state_dict(self) -> dict[str, Any]:
        """Return the attributes, with those of a callable object; a function is not saved."""
        return super().state_dict() | {"_scale_fn_custom": state_of(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore what `state_dict` returned, keeping this schedule's own `scale_fn`."""
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})
        if state := state_dict.get("_scale_fn_custom"):
            vars(self._scale_fn_custom).update(state)


class OneCycleLR(_CyclesMomentum):
    """Raise the rate from `max_lr / div_factor` to `max_lr`, then lower it far below the start.

    Step it after every batch. With `three_phase`, it first comes back down to the start.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | list[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: Literal["cos", "linear"] = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | list[float] = 0.85,
        max_momentum: float | list[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        peaks = per_group("max_lr", max_lr, checked(optimizer))
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise ValueError(
                    "You must define either total_steps OR (epochs AND steps_per_epoch)"
                )
            _check_count("epochs", epochs)
            _check_count("steps_per_epoch", steps_per_epoch)
            total_steps = epochs * steps_per_epoch
        _check_count("total_steps", total_steps)
        if not 0 <= pct_start <= 1:
            raise ValueError(f"Expected float between 0 and 1 pct_start, but got {pct_start}")
        self.total_steps = total_steps
        self._schedule_phases = _phases(total_steps, pct_start, three_phase)
        self._anneal_func_type = checked_strategy(anneal_strategy)
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self._start_momentum(optimizer, base_momentum, max_momentum, last_epoch == -1)
        if last_epoch == -1:
            for group, peak in zip(optimizer.param_groups, peaks):
                start = peak / div_factor
                group.update(initial_lr=start, max_lr=peak, min_lr=start / final_div_factor)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        self._warn_outside_step()
        step = self.last_epoch
        if step > self.total_steps:
            raise ValueError(
                f"Tried to step {step} times. "
                f"The specified number of total steps is {self.total_steps}"
            )
        start = end = 0.0
        for phase in self._schedule_phases:
            start, end = end, phase["end_step"]
            if step <= end:
                break
        progress = (step - start) / (end - start) if end != start else 1.0
        remaining = remaining_share(self._anneal_func_type, progress)

        def between(group: dict[str, Any], option: str) -> Any:
            first, last = group[phase[f"start_{option}"]], group[phase[f"end_{option}"]]
            return last + (first - last) * remaining

        if self.cycle_momentum:
            for group in self.optimizer.param_groups:
                self._set_momentum(group, between(group, "momentum"))
        return [between(group, "lr") for group in self.optimizer.param_groups]


def _phases(total_steps: int, pct_start: float, three_phase: bool) -> list[dict[str, Any]]:
    """Each phase's last step, and the group options that it runs between."""
    rise = float(pct_start * total_steps) - 1
    corners = [(0.0, "initial_lr", "max_momentum"), (rise, "max_lr", "base_momentum")]
    if three_phase:
        corners.append((2 * rise, "initial_lr", "max_momentum"))
    corners.append((total_steps - 1, "min_lr", "max_momentum"))
    return [
        {
            "end_step": end_step,
            "start_lr": start_lr,
            "end_lr": end_lr,
            "start_momentum": start_momentum,
            "end_momentum": end_momentum,
        }
        for (_, start_lr, start_momentum), (end_step, end_lr, end_momentum) in zip(
            corners, corners[1:]
        )
    ]


def checked_strategy(strategy: str) -> str:
    if strategy not in ("cos", "linear"):
        raise ValueError(
            f"anneal_strategy must be one of 'cos' or 'linear', instead got {strategy}"
        )
    return strategy


def remaining_share(strategy: str, progress: float) -> float:
    """How much of the way an annealed value has still to go."""
    return cosine_height(progress) if strategy == "cos" else 1 - progress


def _check_count(name: str, value: int) -> None:
    if not isinstance(value, int) or value <= 0:
        raise ValueError(f"Expected positive integer {name}, but got {value}")
