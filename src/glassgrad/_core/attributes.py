"""Looks into an object of the user's without running any of its code."""

from typing import Any


def attributes_of(value: Any) -> dict[str, Any]:
    """The `__dict__` of an instance, or an empty one if it has none or hides it."""
    kind = type(value)
    if not kind.__dictoffset__ or issubclass(kind, type):
        return {}
    try:
        attributes: dict[str, Any] = object.__getattribute__(value, "__dict__")
    except AttributeError:  # as for a TypeVar since Python 3.12
        return {}
    return attributes
