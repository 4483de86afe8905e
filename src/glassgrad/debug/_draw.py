"""Pictures of the graph."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from glassgrad._core.tensor import Tensor
from glassgrad.debug import _render
from glassgrad.debug._diagram import Diagram
from glassgrad.debug._memory import roots_of
from glassgrad.debug._names import Scene
from glassgrad.debug._page import Page
from glassgrad.debug._report import Report
from glassgrad.nn import Module

FilePath: TypeAlias = str | os.PathLike[str]
Params: TypeAlias = Module | Mapping[str, Tensor] | Iterable[tuple[str, Tensor]]
_SUFFIXES = (".dot", ".gv", ".svg", ".png", ".html")


def check_writable(path: FilePath) -> None:
    """Raise the OSError that writing to `path` would, and leave it as it is."""
    existed = os.path.lexists(path)
    open(path, "ab").close()
    if not existed:
        os.remove(path)


def check_destination(path: FilePath) -> str:
    """The format that `path` asks for, if a picture can be written there."""
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise ValueError(
            f"cannot draw to {os.fspath(path)!r}: the suffix must be one of {', '.join(_SUFFIXES)}"
        )
    if suffix in (".svg", ".png"):
        _render.graphviz()
    check_writable(path)
    return suffix[1:]


class Picture:
    """A drawn graph. `str` gives its tree, and a notebook shows it as an image."""

    def __init__(self, diagram: Diagram) -> None:
        self._diagram = diagram
        self._page = Page(diagram.roots, diagram.scene, max_boxes=diagram.max_boxes)

    def save(self, path: FilePath) -> None:
        """Write it as .dot, .svg, .png or one self-contained .html page."""
        kind = check_destination(path)
        if kind in ("svg", "png"):
            content = _render.laid_out(self._diagram, kind)
        else:
            content = (self._page.html() if kind == "html" else _render.dot(self._diagram)).encode()
        Path(path).write_bytes(content)

    def __str__(self) -> str:
        return str(Report(self._diagram.tree()))

    def __repr__(self) -> str:
        return f"<Picture of {self._diagram.summary}>"

    def _repr_svg_(self) -> str:
        return _render.laid_out(self._diagram, "svg").decode()


def draw(
    tensors: Tensor | Iterable[Tensor],
    path: FilePath | None = None,
    params: Params | None = None,
    *,
    max_boxes: int = 60,
) -> Picture:
    """Draw the graph below `tensors`: to a file, in a notebook, or else as a tree in the terminal.

    `params` names the leaves; without it, they are named after the variables that hold them.
    Loop bodies, calls and then whole modules fold until there are at most `max_boxes` boxes.
    The boxes of an .html page open again, down to every node.
    """
    if path is not None:
        check_destination(path)
    roots = roots_of(tensors)
    if not roots:
        raise ValueError("there is no graph to draw: none of these tensors requires grad")
    given = params.named_parameters() if isinstance(params, Module) else dict(params or {}).items()
    model = params if isinstance(params, Module) else None
    scene = Scene(model, {id(tensor): str(name) for name, tensor in given})
    picture = Picture(Diagram(roots, scene, max_boxes))
    if path is not None:
        picture.save(path)
    elif "ipykernel" not in sys.modules:
        print(picture)
    return picture
