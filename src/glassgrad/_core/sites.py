"""Lines of the user's program, kept as a code object and an offset, never as a frame."""

import functools
import linecache
import os
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import TypeAlias

Site: TypeAlias = tuple[CodeType, int]

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


@functools.cache
def _holds_packages(folder: str) -> bool:
    """Whether `folder` is Python's own library, or one into which packages have been installed."""
    if folder == os.path.dirname(os.__file__):
        return True
    return os.path.isdir(folder) and any(n.endswith(".dist-info") for n in os.listdir(folder))


def _installed_in(filename: str) -> str | None:
    folders = [f for f in sys.path if f and filename.startswith(f"{f}{os.sep}")]
    return max(filter(_holds_packages, folders), key=len, default=None)


class _LibraryFiles(dict[str, bool | None]):
    """True for glassgrad's files, False for the program's, and None for another library's."""

    def __missing__(self, filename: str) -> bool | None:
        kind: bool | None = False
        if filename.startswith(_PACKAGE) or os.path.basename(filename) == "contextlib.py":
            kind = True
        elif filename.startswith("<frozen ") or _installed_in(filename):
            kind = None
        self[filename] = kind
        return kind


class _LibrarySite(tuple[CodeType, int]):
    caller: Site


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
    while (kind := IN_LIBRARY[frame.f_code.co_filename]) and frame.f_back is not None:
        frame = frame.f_back
    return (frame.f_code, frame.f_lasti) if kind is False else library_site(frame)


def library_site(frame: FrameType) -> Site:
    """The running line of another library, which remembers the program's line that led to it."""
    outer = frame.f_back
    while outer is not None and IN_LIBRARY[outer.f_code.co_filename] is not False:
        outer = outer.f_back
    if outer is None:
        return frame.f_code, frame.f_lasti
    site = _LibrarySite((frame.f_code, frame.f_lasti))
    site.caller = outer.f_code, outer.f_lasti
    return site


def caller_of(site: Site | None) -> Site | None:
    """The program's line, if `site` is in another library."""
    return site.caller if isinstance(site, _LibrarySite) else None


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


def file_of(site: Site) -> str:
    """The file, relative to where its library is installed or to the working directory."""
    filename = site[0].co_filename
    folder = _installed_in(filename) if IN_LIBRARY[filename] is None else None
    return printable(filename.removeprefix((folder or os.getcwd()) + os.sep))


def place(site: Site | None, file: Callable[[Site], str] = file_of) -> str:
    """`file:line`. A library's line is followed by `via` and the program's."""
    if site is None:
        return "an unknown line"
    return " via ".join(f"{file(at)}:{line_number(at)}" for at in (site, caller_of(site)) if at)


def source_text(site: Site | None) -> str:
    if site is None:
        return ""
    return printable(linecache.getline(site[0].co_filename, line_number(site)).strip())


def quote(site: Site | None) -> str:
    """`file:line`, then the text of that line. The program's line follows a library's."""
    if site and (caller := caller_of(site)):
        return f"{quote((site[0], site[1]))}\n    called from {quote(caller)}"
    return f"{place(site)}    {source_text(site)}".rstrip()
