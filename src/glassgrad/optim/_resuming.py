"""Loading an optimizer's state, and keeping its rates from a schedule that is made afterwards."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

from glassgrad._core.tensor import Tensor

Group = dict[str, Any]

_SCHEDULED = ("lr", "momentum", "betas")


def copied_beside(param: Tensor | None, value: Any, key: object = None) -> Any:
    """A copy of saved state, with the parameter's device and dtype. Step counts keep theirs."""
    if isinstance(value, Tensor):
        if param is None or key == "step":
            return value.clone()
        dtype = param.dtype if param.is_floating_point() else value.dtype
        return value.to(device=param.device, dtype=dtype, copy=True)
    if type(value) is dict or (isinstance(value, dict) and param is not None):
        return {name: copied_beside(param, item, name) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(copied_beside(param, item) for item in value)
    return copy.deepcopy(value)


def check_shape(position: int, name: str, value: object, expected: tuple[int, ...]) -> None:
    if isinstance(value, Tensor) and value._sizes != expected:
        raise RuntimeError(
            f"size mismatch in the loaded optimizer state: '{name}' of parameter {position} has "
            f"shape {list(value.shape)}, but must match the size {list(expected)} here.\n"
            "State is matched to parameters by position. Give the optimizer the same parameters, "
            "in the same order, as the one that was saved."
        )


class Resumption:
    """A new schedule sets the rates of epoch 0. Loading its state puts the loaded ones back."""

    def __init__(self, groups: list[Group]) -> None:
        self.loaded = _scheduled(groups, ("lr", "initial_lr"))
        self._before: list[Group] = []
        self._after: list[Group] = []

    def note_new_schedule(self, groups: list[Group]) -> None:
        if not self._before and all("initial_lr" in group for group in groups):
            self._before = _scheduled(groups)

    def note_rates_set(self, groups: list[Group]) -> None:
        self._after = _scheduled(groups)

    def was_changed_by_hand(self) -> bool:
        """Whether the program set a rate between the load and a new schedule."""
        return any(now["lr"] != then["lr"] for now, then in zip(self._before, self.loaded))

    def undo_start(self, groups: list[Group]) -> Iterator[tuple[Group, str, Any]]:
        """The options to put back: all but those that the program has set by hand since."""
        loaded, self._before = self._before, []
        for group, before, after in zip(groups, loaded, self._after):
            for option, value in before.items():
                if group[option] == after[option]:
                    yield group, option, value


def _scheduled(groups: list[Group], names: tuple[str, ...] = _SCHEDULED) -> list[Group]:
    return [
        {name: copied_beside(None, group[name]) for name in names if name in group}
        for group in groups
    ]
