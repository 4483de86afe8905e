"""The stack of interceptors, which see the op stream: tracing, anomaly mode, forward mode."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from glassgrad._core.state import Interceptor, local
from glassgrad._graph.op import Op


def divert(op: Op, args: tuple[Any, ...]) -> Any:
    """Hand a call to the innermost interceptor, with only those outside it left in force."""
    state = local.state
    stack = state.interceptors
    state.interceptors = stack[:-1]
    try:
        return stack[-1](op, args)
    finally:
        state.interceptors = stack


@contextmanager
def watching(field: str, watcher: Interceptor | Any) -> Iterator[None]:
    """Add to this thread's `interceptors`, `recorders` or `node_observers` for a block."""
    state = local.state
    setattr(state, field, (*getattr(state, field), watcher))
    try:
        yield
    finally:
        remaining = list(getattr(state, field))
        if watcher in remaining:
            del remaining[len(remaining) - 1 - remaining[::-1].index(watcher)]
        setattr(state, field, tuple(remaining))


@contextmanager
def watching_outermost(interceptor: Interceptor) -> Iterator[None]:
    """For a block, see the ops that really run: those that autocast and `vmap` make of a call."""
    state = local.state
    state.interceptors = (interceptor, *state.interceptors)
    try:
        yield
    finally:
        state.interceptors = tuple(each for each in state.interceptors if each is not interceptor)
