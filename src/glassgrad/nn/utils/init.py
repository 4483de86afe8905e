"""Building a module whose values are about to be overwritten."""

from collections.abc import Callable
from typing import Any

from glassgrad import _api as gg
from glassgrad.nn.utils._reparametrize import M

__all__ = ["skip_init"]


def skip_init(module_cls: Callable[..., M], *args: Any, **kwargs: Any) -> M:
    """Build a module without advancing the random stream. Its values are unspecified."""
    state = gg.get_rng_state()
    try:
        return module_cls(*args, **kwargs)
    finally:
        gg.set_rng_state(state)
