"""Keeps Ctrl-C, and the exceptions of other signal handlers, from leaving work half done."""

from __future__ import annotations

import contextlib
import operator
import signal
import threading
import traceback
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from glassgrad._core.state import State

T = TypeVar("T")

_MODES = [name for name in State.__slots__ if name not in ("invalid", "last_overflow")]
all_modes = operator.attrgetter(*_MODES)


def restore_modes(state: State, modes: tuple[Any, ...]) -> None:
    """Go back to what `all_modes` gave. An interrupt can cut the end of any `with` block short."""
    for name, value in zip(_MODES, modes):
        setattr(state, name, value)


def uninterrupted(action: Callable[[], T]) -> T:
    """Run a short `action`. A Ctrl-C that comes meanwhile takes effect after it."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        return action()
    received: list[tuple[int, Any]] = []
    try:
        signal.signal(signal.SIGINT, lambda *arguments: received.append(arguments))
        return action()
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            handler(*received[0])


def inside(blocks: Sequence[contextlib.AbstractContextManager[Any]], action: Callable[[], T]) -> T:
    """`with blocks: return action()`, where Ctrl-C cannot stop one from being entered or left."""
    stack = contextlib.ExitStack()
    try:
        uninterrupted(lambda: [stack.enter_context(block) for block in blocks])
        return action()
    finally:
        try:
            uninterrupted(stack.close)
        except KeyboardInterrupt:  # It may have come just before.
            stack.close()
            raise


def _code_of(handler: Any) -> Any:
    function = getattr(handler, "func", handler)  # of a `partial`
    if callable(handler) and not hasattr(function, "__code__"):
        function = function.__call__
    return getattr(function, "__code__", None)


def is_from_signal(error: BaseException) -> bool:
    """Whether a signal handler raised it, as a timeout's does. A second try would not meet it."""
    codes = [_code_of(signal.getsignal(number)) for number in range(1, signal.NSIG)]
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))
