"""The calls that each node was made in, noted while the program runs."""

from __future__ import annotations

import sys
import traceback
import weakref
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import TypeAlias

from glassgrad._core.sites import IN_LIBRARY
from glassgrad._graph.node import Node
from glassgrad.nn import Module

UNKNOWN = -1  # in place of an offset
_DEEPEST = 48  # calls; a recursion is flat from there on
_MODULE_CALL = Module.__call__.__code__


@dataclass(eq=False, slots=True)
class Call:
    """One run of a function or a module."""

    code: CodeType | None
    module: Module | None = None


# Outermost first, each call with the offset that it had reached.
Stack: TypeAlias = tuple[tuple[Call, int], ...]


class Stacks:
    """A recorder: pass it to `watching("recorders", ...)`, and `close` it afterwards."""

    def __init__(self) -> None:
        self.of: weakref.WeakKeyDictionary[Node, Stack] = weakref.WeakKeyDictionary()
        # Held until the next node, since a later call could have a dead frame's `id`.
        self._calls: dict[FrameType, Call] = {}

    def __call__(self, node: Node) -> None:
        frames = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            frames.append(frame)
            frame = frame.f_back
        known, calls = self._calls, {}
        entering: FrameType | None = None
        from_outside = False
        for frame in reversed(frames):
            code = frame.f_code
            is_users = not IN_LIBRARY[code.co_filename]
            if code is _MODULE_CALL:
                entering = frame
            elif entering is not None and (is_users or code.co_name == "forward"):
                calls[frame] = known.get(frame) or Call(code, entering.f_locals["self"])
                entering, from_outside = None, True
            elif is_users or (from_outside and entering is None):
                # Of the library's own frames, only the function that was asked for is of interest.
                calls[frame] = known.get(frame) or Call(code)
                from_outside = is_users
        self._calls = calls
        self.of[node._owner or node] = tuple((call, f.f_lasti) for f, call in calls.items())

    def drop_returned(self) -> None:
        """Let go of the frames that have returned, and so of their variables."""
        running = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        self._calls = {frame: self._calls[frame] for frame in running if frame in self._calls}

    def close(self) -> None:
        self._calls = {}


def below_common_calls(stacks: list[Stack]) -> list[Stack]:
    """The stacks from the innermost function that all of them are in, cut to a bounded depth."""
    shared, known = 0, [stack for stack in stacks if stack]
    for depth, ((call, _), (other, _)) in enumerate(zip(known[0], known[-1])):
        if call is not other or call.module is not None:
            break
        if call.code is not None and not IN_LIBRARY[call.code.co_filename]:
            shared = depth
    return [stack[shared : shared + _DEEPEST] for stack in stacks]
