"""Writes that nothing is watching: no graph records them, and no saved value or warning needs them.

Such a write needs no log, so its kernel may run first and make every check by declining.
"""

from __future__ import annotations

from sys import _getframe
from typing import Any

import numpy as np

from glassgrad._core.sites import IN_LIBRARY, library_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._graph.op import Op
from glassgrad._kernels import copies


def is_unwatched(target: Tensor, *values: Any) -> bool:
    """Whether writing something made of `values` into `target` has only to be counted."""
    state, storage = local.state, target._storage
    if state.recording:
        if target._edge or (target._view and target._view.base._edge):
            return False
        for value in values:
            if isinstance(value, Tensor):
                if value._edge or (value._view and value._view.base._edge):
                    return False
    if state.interceptors or storage.journal or storage.on_write or storage.for_aliases:
        return False
    if storage.needs_opening:
        if storage.owner or storage.retired_journals or (storage.inference and not state.inference):
            return False
        if storage.weak_journal is not None and storage.weak_journal() is not None:
            return False
    return storage.awaiting_update is None


def counted(target: Tensor) -> Tensor:
    """Count a write to an unwatched tensor."""
    frame = _getframe(2)  # `user_site`, written out
    while (ours := IN_LIBRARY[(code := frame.f_code).co_filename]) and frame.f_back is not None:
        frame = frame.f_back
    storage = target._storage
    storage.version += 1
    storage.last_write = (code, frame.f_lasti) if ours is False else library_site(frame)
    return target


def stored(target: Tensor, key: tuple[Any, ...], value: Any) -> bool:
    """Whether a kernel has done `target[key] = value`, for basic indices that are known to fit."""
    array = target._array
    if type(array) is not np.ndarray:
        return False
    if isinstance(value, Tensor):
        value = value._array
    elif array.dtype.kind != "f":
        fits = type(value) is int and (array.itemsize == 8 or -128 < value < 128)
        if not fits and type(value) is not bool:
            return False
    elif type(value) is np.ndarray:
        return False
    window = array[(*key, ...)] if key else array
    if copies.ASSIGN.on_arrays(window, value) is not None:
        return True
    return not window.size and type(value) is int and window.flags.writeable


def overwritten(op: Op, target: Tensor, arguments: tuple[Any, ...]) -> bool:
    """Whether the kernel of `op`, which takes no other tensor, has written to `target`."""
    if op.kernel is None or type(target._array) is not np.ndarray or not is_unwatched(target):
        return False
    if op.kernel.on_arrays(target._array, *arguments) is None:
        return False
    counted(target)
    return True
