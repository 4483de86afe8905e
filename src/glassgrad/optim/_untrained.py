"""The warnings for an optimizer that steps while something that it should train stays as it is."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from glassgrad._core.clock import History, backward_count, next_rank
from glassgrad._core.errors import UntrainedParameterWarning, warn_at_user
from glassgrad._core.locks import process_lock
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import (
    IN_LIBRARY,
    Site,
    library_site,
    place,
    printable,
    quote,
    user_frame,
)
from glassgrad._core.tensor import Tensor
from glassgrad._graph import rebuilt
from glassgrad._graph.node import AccumulateGrad

_optimizers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_registry_lock = process_lock()


@dataclass
class Replacement:
    """A module lost a member that the optimizer trains."""

    module: weakref.ref[Any]
    before: weakref.WeakValueDictionary[int, Tensor]  # the module's parameters until then, by `id`
    site: Site
    # For each new parameter that had a gradient and no optimizer at the last look, its writes.
    strays: dict[str, tuple[int, Site | None]] = field(default_factory=dict)

    def fresh_parameters(self) -> list[tuple[str, Tensor]]:
        module = self.module()
        named = () if module is None else module.named_parameters()
        return [(name, param) for name, param in named if id(param) not in self.before]

    def stray(self, held: set[int]) -> str | None:
        """A new parameter that has a gradient for the second time, and that nothing updates."""
        earlier, self.strays = self.strays, {}
        for name, param in self.fresh_parameters():
            if param._grad is not None and param.requires_grad and id(param) not in held:
                storage = param._storage
                now = self.strays[name] = storage.version, storage.last_hidden_write
                if name in earlier and earlier[name][0] == now[0] and earlier[name][1] is now[1]:
                    return name
        return None


class Untrained:
    """Gives one warning at most."""

    def __init__(self, optimizer: Any) -> None:
        self.is_idle = True  # None of the parameters has had a gradient at a step.
        self.replacements: dict[tuple[int, str], Replacement] = {}
        self._made_at = construction_site(optimizer)
        self._backwards, self._rank = backward_count(), next_rank()
        self._cut_off: dict[int, rebuilt.Rebuilt] = {}
        self._warned = False
        with _registry_lock:
            _optimizers[id(optimizer)] = optimizer

    def look(self, optimizer: Any) -> bool:
        """Judge the step that has just run. Return whether the next one needs judging too."""
        backwards, since = self._backwards, self._rank
        self._backwards, self._rank = backward_count(), next_rank()
        if self._warned:
            self.replacements.clear()
            return False
        self.is_idle = self.is_idle and not has_gradient(optimizer)
        if backwards == self._backwards or is_strict():
            return self.is_idle
        if self.is_idle:
            self._judge_idleness(optimizer, since)
            return True
        return self._judge_replacements() or self._judge_rebuilt(optimizer)

    def _judge_idleness(self, optimizer: Any, since: float) -> None:
        if not any(param.requires_grad for param in params_of(optimizer)):
            return  # frozen on purpose
        if _another_was_trained(optimizer, since) and not _only_holder(optimizer):
            return  # a phase in which it is another optimizer's turn
        if any(leaf._explained_at for leaf in _leaves(optimizer)):
            self._warned = True
            return
        lines = [f"  replaced at {quote(each.site)}\n" for each in self.replacements.values()]
        for leaf in _leaves(optimizer):
            if leaf._rebuilt is not None:
                site = leaf._rebuilt.origin.site
                lines.append(f"  tensor(...) dropped a history at {quote(site)}\n")
        self._warn(
            f"{type(optimizer).__name__}.step() changed nothing: backward has run, but none of "
            "this optimizer's parameters has ever had a gradient at a step.",
            "".join(dict.fromkeys(lines))
            + "If the model's parameters were replaced or copied since, make the optimizer after "
            "that. Otherwise look for a detach() or no_grad() on the way to the loss, or a "
            "zero_grad() between backward and the step.",
        )

    def _judge_replacements(self) -> bool:
        if not self.replacements:
            return False
        held = {id(param) for optimizer in _all_optimizers() for param in params_of(optimizer)}
        for key, replacement in list(self.replacements.items()):
            if replacement.module() is None:
                del self.replacements[key]
            elif (name := replacement.stray(held)) is not None:
                self._warn(
                    f"The parameter '{printable(name)}' gets gradients, but no optimizer holds it: "
                    "it took the place of another after the optimizer was made.",
                    f"  replaced at {quote(replacement.site)}\n"
                    "Make the optimizer after that line, or give it the new parameters with "
                    "add_param_group().",
                )
                return False
        return any(replacement.strays for replacement in self.replacements.values())

    def _judge_rebuilt(self, optimizer: Any) -> bool:
        """Look for a parameter that no backward reaches, and that feeds `tensor(...)` each step."""
        earlier, self._cut_off = self._cut_off, {}
        for leaf in _leaves(optimizer):
            note = leaf._rebuilt
            if note is None or leaf._outcome is not None or leaf._explained_at is not None:
                continue
            if note.rank < History.last_loss_rank or note.has_trained_leaf():
                continue  # a log: it came after the loss, or holds something that does train
            if (param := leaf._leaf()) is None or param._grad is not None:
                continue
            if id(leaf) in earlier and (earlier[id(leaf)] is not note or note.is_factor()):
                self._warn(
                    f"The parameter made at {place(leaf._site)} has never had a gradient: its "
                    "value goes into a tensor that is built without its history.",
                    f"  built at {quote(note.origin.site)}\n{rebuilt.ADVICE}",
                )
                return False
            self._cut_off[id(leaf)] = note
        return bool(self._cut_off.keys() - earlier.keys())

    def _warn(self, finding: str, advice: str) -> None:
        self._warned, self.is_idle = True, False
        warn_at_user(
            f"{finding}\n  optimizer made at {quote(self._made_at)}\n{advice}",
            UntrainedParameterWarning,
        )


def construction_site(made: Any) -> Site:
    frame = user_frame()
    while frame.f_back and frame.f_code.co_name == "__init__":
        if frame.f_locals.get("self") is not made:
            break
        frame = frame.f_back  # a subclass's constructor
    is_programs = IN_LIBRARY[frame.f_code.co_filename] is False
    return (frame.f_code, frame.f_lasti) if is_programs else library_site(frame)


def has_gradient(optimizer: Any) -> bool:
    return any(param._grad is not None for param in params_of(optimizer))


def params_of(optimizer: Any) -> Iterator[Tensor]:
    return (param for group in optimizer.param_groups for param in group["params"])


def _leaves(optimizer: Any) -> list[AccumulateGrad]:
    return [edge for param in params_of(optimizer) if type(edge := param._edge) is AccumulateGrad]


def _all_optimizers() -> list[Any]:
    with _registry_lock:
        return list(_optimizers.values())


def _another_was_trained(optimizer: Any, since: float) -> bool:
    others = [other for other in _all_optimizers() if other is not optimizer]
    mine = set(map(id, params_of(optimizer)))
    return any(
        (param._storage.owner or param._storage).gradient_rank < since  # ranks count down
        and id(param) not in mine
        for other in others
        for param in params_of(other)
    )


def _only_holder(optimizer: Any) -> bool:
    """Whether nothing else refers to the parameters, so that no later phase can use them."""
    # Interpreters differ in what they count, so measure an object that only a list holds.
    (alone,) = map(sys.getrefcount, [object()])
    state_keys = set(map(id, optimizer.state))
    for params in (group["params"] for group in optimizer.param_groups):
        for identity, count in zip(map(id, params), map(sys.getrefcount, params)):
            if count > alone + (identity in state_keys):
                return False
    return True
