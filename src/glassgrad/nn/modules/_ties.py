"""Keeps tied parameters and buffers tied while `load_state_dict(assign=True)` replaces them."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.sites import printable, quote, user_site
from glassgrad._core.tensor import Tensor
from glassgrad._graph.memory import is_same_window


class Slot(NamedTuple):
    key: str
    table: dict[str, Any]  # a module's parameters or buffers
    name: str


Tie = tuple[Tensor, list[Slot]]


def find_ties(root: Any) -> list[Tie]:
    """Each tensor that `root` holds in several places."""
    slots = defaultdict(list)
    for path, module in root.named_modules():
        for table in (module._parameters, module._buffers):
            for name, tensor in table.items():
                if tensor is not None:
                    slots[tensor].append(Slot(f"{path}.{name}" if path else name, table, name))
    return [(tensor, places) for tensor, places in slots.items() if len(places) > 1]


def tie_again(ties: list[Tie]) -> None:
    """Give all the places of a tie one loaded tensor. A checkpoint may name just one of them."""
    for old, slots in ties:
        slots = [slot for slot in slots if slot.table.get(slot.name) is not None]
        loaded = [slot for slot in slots if slot.table[slot.name] is not old]
        if not loaded:
            continue
        first = loaded[0]
        new = first.table[first.name]
        other = next((s for s in loaded[1:] if not _agree(s.table[s.name], new)), None)
        if other is None:
            for slot in slots:
                slot.table[slot.name] = new
        else:
            warn_at_user(
                printable(f"'{first.key}' and '{other.key}' were one tensor, but the checkpoint ")
                + "has different values for them, so they are no longer tied.\n"
                f"  loaded at {quote(user_site())}\n"
                "Leave one of the two out, with strict=False, or untie them before loading.",
                GradientWarning,
            )


def _agree(a: Tensor, b: Tensor) -> bool:
    if (a.dtype, a.device, a.shape) != (b.dtype, b.device, b.shape):
        return False
    return a.is_meta or is_same_window(a, b) or a.equal(b)
