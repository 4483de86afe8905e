"""Training on ranks that have different numbers of batches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad.distributed._objects import exchange

__all__ = ["Join"]


class Join:
    """A block at whose end a rank answers the collectives of those that are still in it.

    `joinables` are `DistributedDataParallel` models of one process group. In the end all ranks
    have the models of a rank that finished last.
    """

    def __init__(
        self,
        joinables: Sequence[Any],
        enable: bool = True,
        throw_on_early_termination: bool = False,
        *,
        divide_by_initial_world_size: bool = True,
    ) -> None:
        if not joinables:
            raise ValueError("The join context manager requires at least one joinable")
        if not all(hasattr(model, "_stand_in") for model in joinables):
            raise TypeError("Join takes only DistributedDataParallel models.")
        self._models = list(joinables) if enable else []
        self._members = joinables[0].process_group
        if any(model.process_group is not self._members for model in joinables):
            raise ValueError("Using join context manager with multiple process groups")
        self._throw = throw_on_early_termination
        self._divide_by_all = divide_by_initial_world_size
        # The ranks that were still training at the last announcement.
        self._active = list(range(self._members.size()))

    def __enter__(self) -> None:
        for model in self._models:
            model._reducer.join = self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        for model in self._models:
            model._reducer.join = None
        if kind is None and self._models:
            while (event := self._hear(None)) is not None:
                self._models[event[0]]._stand_in(*event[1:], root=self._active[-1])
            for model in self._models:
                model._copy_state_of(self._active[-1])

    def _announce(self, reducer: object, what: str, number: int = 0) -> list[int]:
        """Tell the ranks that have finished what to answer next, and return the others."""
        index = [model._reducer for model in self._models].index(reducer)
        self._hear((index, what, number))
        return self._active

    def _divisor(self) -> int:
        return int(self._members.size()) if self._divide_by_all else len(self._active)

    def _hear(self, event: tuple[int, str, int] | None) -> Any:
        events = exchange(self._members, "join()", event)
        active = [rank for rank, theirs in enumerate(events) if theirs is not None]
        if not active:
            return None
        if self._throw and len(active) < len(events):
            raise RuntimeError(
                "Detected at least one rank that exhausted inputs. Throwing across all ranks."
            )
        self._active = active
        return events[active[0]]
