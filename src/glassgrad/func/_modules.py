"""Modules as pure functions of their parameters and buffers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad.nn import Module

_ABSENT = object()


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call `module` with the given tensors in place of its own, which are then put back.

    With `tie_weights`, a tensor given for one name of a shared weight stands for all its names.
    With `strict`, the names must be exactly those of the module's parameters and buffers.
    """
    given = _merged(parameter_and_buffer_dicts)
    own: dict[str, Tensor] = dict(module.named_parameters(remove_duplicate=False))
    own.update(module.named_buffers(remove_duplicate=False))
    replacements = _with_ties(given, own) if tie_weights else given
    if strict:
        _check_names(module, replacements, own)
    with ExitStack() as undo:
        slots = {}
        for name, tensor in replacements.items():
            if tensor is not None and not isinstance(tensor, Tensor):
                raise TypeError(f"{tensor} is not an instance of torch.Tensor (given for {name!r})")
            table, key = slots[name] = _slot(module, name)
            undo.callback(_put, table, key, table.get(key, _ABSENT))
            table[key] = tensor
        args = () if args is None else args if isinstance(args, tuple) else (args,)
        result = module(*args, **(kwargs or {}))
        if isinstance(parameter_and_buffer_dicts, dict):  # the call may have rebound a buffer
            for name in given:
                table, key = slots[name]
                parameter_and_buffer_dicts[name] = table[key]
        return result


def stack_module_state(models: Sequence[Module]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return the parameters and the buffers of like models, stacked into new leaves for `vmap`."""
    if len(models) == 0:
        raise RuntimeError("stack_module_state: Expected at least one model, got 0.")
    if len({model.training for model in models}) > 1:
        raise RuntimeError(
            "stack_module_state: Expected all models to have the same training/eval mode."
        )
    if len({type(model) for model in models}) > 1:
        raise RuntimeError("stack_module_state: Expected all models to be of the same class.")
    return (
        _stacked([dict(model.named_parameters()) for model in models]),
        _stacked([dict(model.named_buffers()) for model in models]),
    )


def _stacked(states: Sequence[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    stacked = {}
    for name, first in states[0].items():
        if any(state[name].requires_grad != first.requires_grad for state in states):
            raise RuntimeError(f"Expected {name} from each model to have the same .requires_grad")
        values = gg.stack([state[name].detach() for state in states])
        stacked[name] = values.requires_grad_(first.requires_grad)
    return stacked


def _merged(dicts: Any) -> dict[str, Tensor]:
    if isinstance(dicts, Mapping):
        return dict(dicts)
    if not isinstance(dicts, Sequence) or not all(isinstance(each, Mapping) for each in dicts):
        raise ValueError(
            "Expected parameter_and_buffer_dicts to be a dict, or a list/tuple of dicts, "
            f"but got {type(dicts)}"
        )
    counts = Counter(name for each in dicts for name in each)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ValueError(
            f"{repeated} appeared in multiple dictionaries; "
            "behavior of functional call is ambiguous"
        )
    return {name: tensor for each in dicts for name, tensor in each.items()}


def _with_ties(given: dict[str, Tensor], own: Mapping[str, Tensor]) -> dict[str, Tensor]:
    names_of = defaultdict(list)
    for name, tensor in own.items():
        names_of[id(tensor)].append(name)
    tied = dict(given)
    for names in names_of.values():
        values = [given[name] for name in names if name in given]
        if len(set(map(id, values))) > 1:
            raise ValueError(
                f"functional_call got multiple values for keys {sorted(names)}, which are tied. "
                "Consider using tie_weights=False"
            )
        if values:
            tied.update(dict.fromkeys(names, values[0]))
    return tied


def _check_names(module: Module, given: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> None:
    faults = {"Unexpected": given.keys() - own.keys(), "Missing": own.keys() - given.keys()}
    lines = [
        f"\n\t{kind} key(s): {', '.join(map(repr, sorted(names)))}."
        for kind, names in faults.items()
        if names
    ]
    if lines:
        raise RuntimeError(
            f"Error(s) in reparametrizing for {type(module).__name__}:{''.join(lines)}"
        )


def _slot(module: Module, name: str) -> tuple[dict[str, Any], str]:
    """The dictionary in which the module keeps this name, and its key there."""
    path, _, key = name.rpartition(".")
    owner = module.get_submodule(path)
    if key in owner._modules:
        raise TypeError(f"attribute `{name}` is a module, not an instance of torch.Tensor")
    tables: tuple[dict[str, Any], ...] = (owner._parameters, owner._buffers)
    return next((table for table in tables if key in table), vars(owner)), key


def _put(table: dict[str, Any], key: str, value: Any) -> None:
    if value is _ABSENT:
        table.pop(key, None)
    else:
        table[key] = value
