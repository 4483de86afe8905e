"""Draws the graph of one backward pass of a running program."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from glassgrad._dispatch.interceptors import watching
from glassgrad._graph.node import Node, running_pass
from glassgrad.debug._diagram import Diagram
from glassgrad.debug._draw import Picture
from glassgrad.debug._names import leaf_names


class Camera:
    def __init__(
        self, nth: int, max_boxes: int, deliver: Callable[[Picture], None], stop: bool
    ) -> None:
        self.nth, self.max_boxes, self.deliver, self.stop = nth, max_boxes, deliver, stop
        self.passes = 0
        self.latest: Node | None = None
        self._rank: float = 0
        self._diagram: Diagram | None = None
        self._exit = ExitStack()

    def __enter__(self) -> Self:
        self._exit.enter_context(watching("recorders", self._record))
        self._exit.enter_context(watching("node_observers", self._observe))
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()
        self._develop()  # that backward raised

    def _record(self, node: Node) -> None:
        self.latest = node

    def _observe(self, node: Node, grad: Any, proceed: Callable[[], Any]) -> Any:
        running = running_pass()
        if running.depth == 0 and running.rank != self._rank:
            self._rank = running.rank
            self.passes += 1
            if self.passes == self.nth:
                # Now, while the saved values are alive; what goes wrong is added afterwards.
                self._diagram = Diagram(running.roots, leaf_names(), self.max_boxes)
                running.callbacks.append(self._finish)
        return proceed()

    def _finish(self) -> None:
        self._exit.close()
        self.latest = None
        self._develop()
        if self.stop:
            sys.exit()

    def _develop(self) -> None:
        diagram, self._diagram = self._diagram, None
        if diagram is not None:
            diagram.refresh_flags()
            self.deliver(Picture(diagram))

    def draw_latest(self) -> bool:
        """For a program that never reached that backward: draw what it had built."""
        if self.latest is not None:
            self.deliver(Picture(Diagram([self.latest], leaf_names(), self.max_boxes)))
        return self.latest is not None
