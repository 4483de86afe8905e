"""Where forward mode keeps tangents: in one table for each open level, and not on tensors.

Only a root has a tangent of its own. A view's is the same view of its root's, taken when it is
read, so a write through any view reaches them all. The roots are the bases, and also what
`make_dual` and `unpack_dual` return, which are views to backward alone.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from glassgrad._core.batched import beneath, require_slices
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, twin
from glassgrad._graph.regions import Steps, replay
from glassgrad._graph.views import edge_of


class Root:
    """The tangent that a tensor shares with its views, and the layout that it has to have."""

    def __init__(self, primal: Tensor, tangent: Tensor | None) -> None:
        self.layout = twin(primal)
        self.tangent = tangent


class _Entry(NamedTuple):
    reference: weakref.ref[Tensor]
    root: Root
    steps: Steps


class Tangents:
    """The tangents of one level. Closing the level drops them all."""

    index: int  # among the open levels

    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}
        # For each node, the tangents that its saved values had, by index and place in a list.
        self.saved: weakref.WeakKeyDictionary[Any, dict[tuple[int, int], Tensor]]
        self.saved = weakref.WeakKeyDictionary()

    def _enter(self, tensor: Tensor, root: Root, steps: Steps) -> None:
        entries, key = self._entries, id(tensor)
        entries[key] = _Entry(weakref.ref(tensor, lambda _: entries.pop(key, None)), root, steps)

    def make_root(self, tensor: Tensor, tangent: Tensor | None) -> None:
        """Give `tensor` a tangent that is laid out as it is, or cut it off from its base's."""
        if tangent is not None:
            self.check_sees(tensor)
        self._enter(tensor, Root(tensor, tangent), ())

    def check_sees(self, tensor: Any) -> None:
        """A level that is outside a `vmap` knows all the slices of a tensor, and not each one."""
        if beneath(tensor, self.index) is not tensor:
            require_slices(tensor, "it asks for a tangent from outside")

    def make_view(self, view: Tensor, source: Tensor, steps: Steps = ()) -> None:
        root, earlier = self.locate(source)
        self._enter(view, root, earlier + steps)

    def locate(self, tensor: Tensor) -> tuple[Root, Steps]:
        """The tensor's root, and the view ops that lead here from it."""
        if id(tensor) not in self._entries:
            if tensor._view is None:
                self.make_root(tensor, None)
            else:  # a view from before this level
                self.make_view(tensor, tensor._view.base, tensor._view.steps_to(tensor))
        return self._entries[id(tensor)][1:]

    def of(self, value: Any) -> Tensor | None:
        """The tangent of a tensor; None if it has none, or is no tensor."""
        if not isinstance(value, Tensor) or value.dtype._category < 2:
            return None
        if value._view is None and id(value) not in self._entries:
            return None
        root, steps = self.locate(value)
        return None if root.tangent is None else replay(root.tangent, steps)

    def keep(self, node: Any, index: int, value: Any) -> None:
        """Remember the tangent of a value that `node` saved, for a backward within this level."""
        for place, part in enumerate(value if isinstance(value, list | tuple) else (value,)):
            if (tangent := self.of(part)) is not None:
                # A copy, as a later write to the value also goes into its tangent.
                self.saved.setdefault(node, {})[index, place] = tangent.clone()

    def clear(self) -> None:
        self._entries.clear()
        self.saved.clear()


class _Open(threading.local):
    def __init__(self) -> None:
        self.levels: list[Any] = []


opened = _Open()


def levels_in_force() -> list[Any]:
    """Outermost first. The code that computes a level's tangents sees only the levels outside."""
    return opened.levels[: local.state.dual_level + 1]


def has_tangent(value: Any) -> bool:
    state = local.state
    if state.dual_level < 0 or not state.forward_grad:
        return False
    return any(level.of(beneath(value, level.index)) is not None for level in levels_in_force())


def and_their_tangents(tensors: Iterable[Any]) -> Iterator[Tensor]:
    """The tensors among these, their tangents, the tangents of those, and so on."""
    for tensor in tensors:
        if isinstance(tensor, Tensor):
            yield tensor
            yield from and_their_tangents(
                level.of(beneath(tensor, level.index)) for level in levels_in_force()
            )


def with_saved_tangents(node: Any, index: int, value: Any, place: int = 0) -> Any:
    """A saved value that has just been unpacked, with the tangents that it had when saved."""
    if type(value) is list:
        return [with_saved_tangents(node, index, part, i) for i, part in enumerate(value)]
    if value is None:
        return None
    dual = twin(value, edge_of(value))
    for level in levels_in_force():
        level.make_root(dual, level.saved.get(node, {}).get((index, place)))
    return dual
