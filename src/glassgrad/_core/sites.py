"""Lines of the user's program, kept as a code object and an offset, never as a frame."""

import linecache
import os
import sys
from types import CodeType, FrameType
from typing import TypeAlias

Site: TypeAlias = tuple[CodeType, int]

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class _LibraryFiles(dict[str, bool]):
    def __missing__(self, filename: str) -> bool:
        ours = filename.startswith(_PACKAGE) or os.path.basename(filename) == "contextlib.py"
        self[filename] = ours
        return ours


IN_LIBRARY = _LibraryFiles()
# The files whose frames stand between a rerouted function and its caller.
ROUTING_FILES: set[str] = set()


def user_frame() -> FrameType:
    frame = sys._getframe(1)
    while IN_LIBRARY[frame.f_code.co_filename] and frame.f_back is not None:
        frame = frame.f_back
    return frame


def user_site() -> Site:
    """The innermost running line that is not glassgrad's own."""
    frame = sys._getframe(1)
    while IN_LIBRARY[frame.f_code.co_filename] and frame.f_back is not None:
        frame = frame.f_back
    return frame.f_code, frame.f_lasti


def line_number(site: Site) -> int:
    code, offset = site
    lines = (line for start, end, line in code.co_lines() if start <= offset < end)
    return next(lines, None) or code.co_firstlineno


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that a terminal shows them as text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def printable_lines(text: str) -> str:
    """`printable`, for a message of several lines."""
    return "\n".join(map(printable, text.split("\n")))


def encodable(text: str) -> str:
    """`text` with the characters that standard output's encoding lacks spelled out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def place(site: Site | None) -> str:
    """`file:line`, the file relative to the working directory where it lies below that."""
    if site is None:
        return "an unknown line"
    filename = site[0].co_filename.removeprefix(os.getcwd() + os.sep)
    return printable(f"{filename}:{line_number(site)}")


def source_text(site: Site | None) -> str:
    if site is None:
        return ""
    return printable(linecache.getline(site[0].co_filename, line_number(site)).strip())


def quote(site: Site | None) -> str:
    """`file:line`, then the text of that line."""
    return f"{place(site)}    {source_text(site)}".rstrip()
