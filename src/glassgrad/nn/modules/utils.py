"""Small helpers that layers, ours and third parties', share."""

from collections.abc import Callable, Iterable, MutableMapping, Sequence
from typing import Any

__all__ = ["consume_prefix_in_state_dict_if_present"]


def _ntuple(n: int, name: str = "parse") -> Callable[[Any], tuple[Any, ...]]:
    """A function that repeats a lone value `n` times, and makes a tuple of an iterable."""

    def parse(x: Any) -> tuple[Any, ...]:
        return tuple(x) if isinstance(x, Iterable) else (x,) * n

    parse.__name__ = name
    return parse


_single = _ntuple(1, "_single")
_pair = _ntuple(2, "_pair")
_triple = _ntuple(3, "_triple")
_quadruple = _ntuple(4, "_quadruple")


def _reverse_repeat_tuple(t: Sequence[int], n: int) -> tuple[int, ...]:
    return tuple(value for value in reversed(t) for _ in range(n))


def _settings(module: object, *names: str) -> str:
    """`name=value` for each attribute, as a layer's repr shows them."""
    return ", ".join(f"{name}={getattr(module, name)}" for name in names)


def _changed_settings(module: object, **defaults: object) -> str:
    """`, name=value` for each attribute that differs from its default."""
    changed = (name for name, default in defaults.items() if getattr(module, name) != default)
    return "".join(f", {_settings(module, name)}" for name in changed)


def consume_prefix_in_state_dict_if_present(
    state_dict: MutableMapping[str, Any], prefix: str
) -> None:
    """Strip `prefix`, such as "module.", from the keys that have it, in place."""
    for key in [key for key in state_dict if key.startswith(prefix)]:
        state_dict[key.removeprefix(prefix)] = state_dict.pop(key)
    metadata = getattr(state_dict, "_metadata", {})
    for key in [key for key in metadata if key and f"{key}.".startswith(prefix)]:
        metadata[key[len(prefix) :]] = metadata.pop(key)
