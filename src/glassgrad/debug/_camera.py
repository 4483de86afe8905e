"""Draws the graph of one backward pass of a running program."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, Self

from glassgrad._core.clock import passes
from glassgrad._core.sites import place
from glassgrad._core.state import local
from glassgrad._dispatch.interceptors import watching
from glassgrad._graph.node import Node, running_pass
from glassgrad.debug._diagram import Diagram
from glassgrad.debug._draw import Picture
from glassgrad.debug._names import Scene
from glassgrad.debug._page import Page, Stacks


class Camera:
    """Takes pass `nth`. With None, the first that builds no graph itself, or else the first."""

    def __init__(
        self,
        nth: int | None,
        max_boxes: int,
        deliver: Callable[[Picture], None],
        stop: bool,
        *,
        program: str,
        for_page: bool,
    ) -> None:
        self.nth, self.max_boxes, self.deliver, self.stop = nth, max_boxes, deliver, stop
        self.program, self.for_page = program, for_page
        self.passes = 0
        self.drawn: int | None = None  # the number of the pass
        self.latest: Node | None = None
        self._earlier = passes.begun
        self._picture: Picture | None = None
        self._stacks = Stacks()
        self._exit = ExitStack()

    def __enter__(self) -> Self:
        self._exit.callback(self._stacks.close)
        self._exit.enter_context(watching("recorders", self._record))
        self._exit.enter_context(watching("node_observers", self._observe))
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()
        self._develop()  # that backward raised, or every pass built a graph

    def _record(self, node: Node) -> None:
        self.latest = node
        if self.for_page:
            self._stacks(node)

    def _observe(self, node: Node, grad: Any, proceed: Callable[[], Any]) -> Any:
        running = running_pass()
        if running.depth == 0 and (number := passes.begun - self._earlier) != self.passes:
            self.passes = number
            self._stacks.drop_returned()
            builds_graph = local.state.recording
            is_wanted = not builds_graph if self.nth is None else number == self.nth
            if is_wanted or (self.nth is None and self._picture is None):
                caption = f"backward pass {number}, at {place(running.site)}"
                # Now, while the saved values are alive; what goes wrong is added afterwards.
                self._picture, self.drawn = self._take(running.roots, caption), number
            if is_wanted:
                running.callbacks.append(self._finish)
        return proceed()

    def _take(self, roots: Sequence[Node], caption: str) -> Picture:
        scene, caption = Scene(), f"{self.program} · {caption}"
        page = Page(roots, scene, self._stacks, caption=caption, max_boxes=self.max_boxes)
        if self.for_page:
            page.note_saved_values()
        picture = Picture(Diagram(roots, scene, self.max_boxes))
        picture._page = page
        return picture

    def _finish(self) -> None:
        self._exit.close()
        self.latest = None
        self._develop()
        if self.stop:
            sys.exit()

    def _develop(self) -> None:
        picture, self._picture = self._picture, None
        if picture is not None:
            picture._diagram.refresh_flags()
            self.deliver(picture)

    def draw_latest(self) -> bool:
        """For a program that never reached that backward: draw what it had built."""
        if self.latest is not None:
            self.deliver(self._take([self.latest], "the last graph that it built"))
        return self.latest is not None
