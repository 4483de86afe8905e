"""Which `Compiled` captures the calls of a function or a module."""

from __future__ import annotations

import weakref
from typing import Any

from glassgrad._transforms.capture.compiled import Compiled

# The modules that `run --compile` has taken on.
automatic: weakref.WeakKeyDictionary[Any, Compiled] = weakref.WeakKeyDictionary()


def compiled_part_of(thing: Any) -> Compiled | None:
    """What captures the calls of `thing`, if anything does."""
    forward = getattr(thing, "__dict__", {}).get("forward")
    for each in (thing, forward, getattr(thing, "__func__", None)):
        if isinstance(compiled := getattr(each, "_compiled", None), Compiled):
            return compiled
    return next((compiled for module, compiled in automatic.items() if module is thing), None)
