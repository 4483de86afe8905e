"""Which lines of Python a call runs, and which names they use."""

from __future__ import annotations

import contextlib
import dis
import functools
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any, NamedTuple

from glassgrad._core.errors import warn_at_user
from glassgrad._core.sites import Site
from glassgrad._transforms.capture.refusal import MOVE_OUT, Refusal

# Where code is from. glassgrad's public packages read users' objects, and its private ones do not.
# SUPPORT is the standard library, which counts as the user's when the user calls it.
USER, PUBLIC, PRIVATE, SUPPORT, NUMERIC, OUTWARD = range(6)
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
# glassgrad's packages that have a state, or an effect, beyond tensors.
_OUTWARD = (
    "serialization",
    "distributed",
    "debug",
    "hub",
    "bridge",
    "profiler",
    "utils/data",
    "nn/parallel",
    "compat/tensorboard",
    "compat/profiler",
    "compat/settings",
)
# These find the overrides of a call. Their lines vary with who calls, and read nothing to guard.
_ROUTING = tuple(os.path.join(_PACKAGE, "overrides", f) for f in ("_functions.py", "_protocol.py"))
_NUMERIC = tuple(
    folder + os.sep
    for spec in map(importlib.util.find_spec, ("numpy", "scipy", "llvmlite", "ml_dtypes"))
    for folder in (spec and spec.submodule_search_locations) or ()
)

# How a name is used. A value that is only appended to, or given items, is not read.
READ, STORE, APPEND, SET_ITEM, APPEND_TO_ITEM = 1, 2, 4, 8, 16
_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")
_LITERALS = ("LOAD_CONST", "LOAD_SMALL_INT")
_STORES = tuple(f"{a}_{b}" for a in ("STORE", "DELETE") for b in ("GLOBAL", "DEREF", "ATTR"))


@functools.cache
def origin_of(filename: str) -> int:
    if filename.startswith(_PACKAGE):
        inside = filename.removeprefix(_PACKAGE).replace(os.sep, "/")
        return PRIVATE if inside[0] == "_" else OUTWARD if inside.startswith(_OUTWARD) else PUBLIC
    if filename.startswith(_NUMERIC):
        return NUMERIC
    if "-packages" in filename:
        return USER
    is_standard = filename.startswith((sysconfig.get_path("stdlib"), "<frozen"))
    return SUPPORT if is_standard else USER


def _is_in_cupy(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package in ("cupy", "cupyx", "cupy_backends")


class Use(NamedTuple):
    line: int | None
    offset: int
    scope: str  # GLOBAL, DEREF, ATTR, IMPORT or TEXT
    name: str
    how: int


@functools.lru_cache(2048)
def _uses_in(code: CodeType) -> list[Use]:
    listed = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    uses = []
    for at, each in enumerate(listed):
        kind, line = each.opname, each.positions and each.positions.lineno
        scope = kind.rpartition("_")[2] if kind.endswith(("GLOBAL", "DEREF")) else "ATTR"
        found: list[tuple[str, str, int]] = []
        if kind in _LOADS:
            found = [(scope, each.argval, _manner(listed[at + 1 : at + 4]))]
        elif kind in _STORES:
            found = [(scope, each.argval, STORE)]
        elif kind == "IMPORT_NAME":
            found = [("IMPORT", each.argval, READ)]
        elif each.opcode in dis.hasname or kind in ("LOAD_BUILD_CLASS", "MATCH_CLASS"):
            # Any other use of a name, as by a later Python, cannot be followed.
            found = [("GLOBAL", "getattr" if kind == "MATCH_CLASS" else "exec", READ)]
        elif kind == "LOAD_CONST":
            parts = each.argval if type(each.argval) is tuple else (each.argval,)
            found = [("TEXT", part, READ) for part in parts if type(part) is str]
        uses += [Use(line, each.offset, *what) for what in found]
    return uses


def _manner(following: list[dis.Instruction]) -> int:
    kinds = [each.opname for each in following]
    if kinds[0] in ("LOAD_METHOD", "LOAD_ATTR") and following[0].argval == "append":
        return APPEND
    if len(kinds) == 3 and kinds[0] in (*_LITERALS, "LOAD_FAST", "LOAD_FAST_BORROW"):
        is_item = kinds[1] == "BINARY_SUBSCR" or following[1].argrepr == "[]"
        if is_item and _manner(following[2:]) == APPEND:
            return APPEND_TO_ITEM
    return SET_ITEM if kinds[0] in _LITERALS and kinds[1:2] == ["STORE_SUBSCR"] else READ


@dataclass
class Names:
    """What some lines name."""

    manners: dict[str, int] = field(default_factory=dict)
    # Each with a line that uses it. The user's attributes are among all attributes too.
    attributes: dict[str, Site] = field(default_factory=dict)
    users_attributes: dict[str, Site] = field(default_factory=dict)
    by_code: dict[CodeType, dict[tuple[str, str], Site]] = field(default_factory=dict)


class Lines:
    """The lines that one call has run, outside glassgrad's private packages."""

    def __init__(self) -> None:
        # None stands for a line number where they are not known, and then all count.
        self.ran: dict[CodeType, set[int | None]] = {}
        self.globals: dict[CodeType, dict[int, dict[str, Any]]] = {}
        self.skipped: set[CodeType] = set()  # of the standard library, called by glassgrad
        self.refusal: Refusal | None = None
        # The user's lines since `note_later_lines`.
        self.later: set[tuple[CodeType, int | None]] | None = None
        self.is_paused = False
        # It is told of each function that starts, glassgrad's own included.
        self.on_entry: Callable[[FrameType], None] | None = None
        self._importing: FrameType | None = None
        self._by_lines = sys.gettrace() is None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """A debugger or a coverage tool may hold one of Python's two hooks, but not both."""
        install: Any = sys.settrace if self._by_lines else sys.setprofile
        if not self._by_lines and sys.getprofile() is not None:
            self.refusal = Refusal("a debugger and a profiler are both running", "Stop one.")
            yield
            return
        install(self._on_call)
        try:
            yield
        finally:
            if (sys.gettrace() if self._by_lines else sys.getprofile()) == self._on_call:
                install(None)
            else:
                self.refusal = Refusal("a debugger or a profiler has started", MOVE_OUT)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        before, self.is_paused = self.is_paused, True
        try:
            yield
        finally:
            self.is_paused = before

    def unwatched(self, function: Any, args: tuple[Any, ...]) -> Any:
        """Call glassgrad's own code at full speed. Later Pythons are slow to switch the hook."""
        if sys.version_info >= (3, 12) or not self._by_lines or sys.gettrace() is None:
            return function(*args)
        sys.settrace(None)
        try:
            return function(*args)
        finally:
            sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, _: Any) -> Any:
        code = frame.f_code
        origin = origin_of(code.co_filename)
        if self.on_entry and origin in (PRIVATE, NUMERIC) and event == "call":
            if not self.is_paused and not self._importing:
                self.on_entry(frame)
        if origin == PRIVATE and code is not warn_at_user.__code__:
            return None
        if frame is self._importing and event == "return":
            self._importing = None
        if self.is_paused or self._importing or origin == NUMERIC or event != "call":
            return None
        if code.co_name == "_find_and_load" and origin == SUPPORT:  # It will not happen again.
            self._importing = frame
            return self._on_call
        if code.co_name == "__del__" or (origin == SUPPORT and code.co_name.endswith("remove")):
            return None  # An object has died, which is no doing of this call.
        if code.co_filename == "<string>":  # as the methods of dataclasses are
            if str(frame.f_globals.get("__name__")).startswith(("glassgrad.", "namedtuple_")):
                return None
        caller = (frame.f_back or frame).f_code
        if origin == USER and _is_in_cupy(frame):
            if caller in self.ran and origin_of(caller.co_filename) == USER:
                self._refuse(frame.f_back or frame, "it calls CuPy")
            return None
        if origin == SUPPORT and (
            caller not in self.ran or origin_of(caller.co_filename) == PUBLIC
        ):
            self.skipped.add(code)
            return None
        if origin in (PRIVATE, OUTWARD):
            self._refuse(frame, "it warns" if origin == PRIVATE else f"it calls {code.co_qualname}")
            return None
        if self.on_entry:
            self.on_entry(frame)
        self.globals.setdefault(code, {})[id(frame.f_globals)] = frame.f_globals
        lines = self.ran.setdefault(code, set())
        if self._by_lines:
            return self._on_line
        lines.add(None)
        return None

    def _on_line(self, frame: FrameType, event: str, _: Any) -> Any:
        self.ran[frame.f_code].add(frame.f_lineno)
        if self.later is not None:
            self.later.add((frame.f_code, frame.f_lineno))
        return self._on_line

    def _refuse(self, frame: FrameType, cause: str) -> None:
        while origin_of(frame.f_code.co_filename) != USER and frame.f_back is not None:
            frame = frame.f_back
        self.refusal = self.refusal or Refusal(cause, MOVE_OUT, (frame.f_code, frame.f_lasti))

    def note_later_lines(self) -> None:
        if self.later is None:
            self.later = set() if self._by_lines else {(code, None) for code in self.ran}
            frame: FrameType | None = sys._getframe()
            while frame is not None:
                if frame.f_code in self.ran:
                    self.later.add((frame.f_code, frame.f_lineno))
                frame = frame.f_back

    def add_whole(self, function: Any) -> None:
        """Count all the lines of a custom backward, which has not run yet."""
        while function is not None:
            code = function.__code__
            if origin_of(code.co_filename) != PRIVATE:
                self.add_all_of(code, function.__globals__)
            function = getattr(function, "__wrapped__", None)

    def add_all_of(self, code: CodeType, namespace: dict[str, Any]) -> None:
        self.ran.setdefault(code, set()).add(None)
        self.globals.setdefault(code, {})[id(namespace)] = namespace
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                self.add_all_of(inner, namespace)

    def covers(self, other: Lines) -> bool:
        return all(
            (None in self.ran.get(code, ()) or lines <= self.ran.get(code, set()))
            and other.globals[code].keys() <= self.globals.get(code, {}).keys()
            for code, lines in other.ran.items()
            if code.co_filename not in _ROUTING
        )

    def names(self) -> Names:
        names = Names()
        for code, lines in self.ran.items():
            own = names.by_code[code] = {}
            is_users = origin_of(code.co_filename) != PUBLIC
            for use in _uses_in(code):
                if use.line in lines or None in lines or use.line is None:
                    site = code, use.offset
                    own[use.scope, use.name] = site
                    if use.scope in ("GLOBAL", "DEREF", "ATTR"):
                        names.manners[use.name] = names.manners.get(use.name, 0) | use.how
                    if use.scope == "ATTR":
                        names.attributes.setdefault(use.name, site)
                        if is_users:
                            names.attributes[use.name] = names.users_attributes[use.name] = site
        return names
