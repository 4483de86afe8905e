"""The warning for a write to a weight that is computed anew from other parameters."""

from __future__ import annotations

import functools
import sys
import weakref
from types import FrameType

from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.sites import Site, printable, quote, user_site
from glassgrad._core.statements import is_discarded
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor
from glassgrad.nn.modules._hooks import call_with_hooks
from glassgrad.nn.modules.module import Module


def set_derived(module: Module, name: str, weight: Tensor) -> None:
    """Set an attribute that a hook replaces at the start of each call of the module."""
    weight._storage.on_write = functools.partial(_check_attribute, weakref.ref(module), name)
    setattr(module, name, weight)


def _check_attribute(owner: weakref.ref[Module], name: str, storage: Storage, site: Site) -> None:
    module = owner()
    weight = None if module is None else vars(module).get(name)
    if weight is not None and weight._storage is storage and not _is_running(module):
        _warn(name, storage, site, "Initialise it before the normalisation is applied.")


def _is_running(module: Module | None) -> bool:
    """Inside the module's call, the write counts for that call, as when a layer applies a mask."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code is call_with_hooks.__code__ and frame.f_locals["module"] is module:
            return True
        frame = frame.f_back
    return False


def mark_computed(name: str, value: Tensor) -> None:
    """Mark what a parametrization has computed for one access."""
    value._storage.on_write = functools.partial(_check_access, user_site(), name)


def _check_access(read_at: Site, name: str, storage: Storage, site: Site) -> None:
    if is_discarded(read_at, site):
        advice = "Initialise it before it is parametrized, or assign a whole tensor to it."
        _warn(name, storage, site, advice)


def _warn(name: str, storage: Storage, site: Site, advice: str) -> None:
    storage.on_write = None
    warn_at_user(
        f"This write is lost: '{printable(name)}' is computed anew from other parameters each "
        f"time the module runs.\n  written at {quote(site)}\n{advice}",
        GradientWarning,
    )
