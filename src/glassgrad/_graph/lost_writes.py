"""The warning for a write into a copy that its own statement throws away."""

from __future__ import annotations

import functools
import sys
from types import CodeType

from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.sites import IN_LIBRARY, ROUTING_FILES, Site, quote
from glassgrad._core.statements import is_discarded
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor


def as_selection(copy: Tensor) -> Tensor:
    """Mark the result of a function such as `index_select`."""
    frame = sys._getframe(2)  # `user_site`, written out
    while IN_LIBRARY[frame.f_code.co_filename] and frame.f_back is not None:
        frame = frame.f_back
    copy._storage.on_write = functools.partial(_check, frame.f_code, frame.f_lasti)
    return copy


def as_indexed_copy(copy: Tensor) -> Tensor:
    """Mark the result of `__getitem__`, which must call this itself."""
    frame = sys._getframe(2)
    while frame.f_code.co_filename in ROUTING_FILES and frame.f_back is not None:
        frame = frame.f_back
    copy._storage.on_write = functools.partial(_check, frame.f_code, frame.f_lasti)
    return copy


def _check(code: CodeType, offset: int, storage: Storage, site: Site) -> None:
    # At the same offset, the write is one of glassgrad's own, inside the call that made the copy.
    if code is site[0] and offset != site[1] and is_discarded((code, offset), site):
        storage.on_write = None
        warn_at_user(
            "This write is lost: indexing with a mask, a list or a tensor makes a copy, and "
            f"nothing keeps that copy.\n  written at {quote(site)}\n"
            "Assign through one subscript, as in x[mask, 0] = value or x[mask] *= 2.",
            GradientWarning,
        )


def copied_at(storage: Storage) -> Site | None:
    """Where indexing made this memory as a copy, if it did."""
    note = storage.on_write
    return note.args if isinstance(note, functools.partial) and note.func is _check else None
