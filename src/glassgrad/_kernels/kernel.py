"""A kernel is native code that takes a call or declines it.

It declines whatever it does not fully understand, errors included. NumPy code then does the work,
or says what is wrong. Nothing is loaded before a kernel's first call.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from glassgrad._core.locks import cached_property
from glassgrad._kernels import compiler

# Native code leaves here the position, in `_names`, of the kernel that ran last.
LAST_NAME = np.zeros(1, np.int64)
_names: list[str | None] = [None]
# While this is zero every kernel declines, which lets a test run the NumPy code beside it.
ENABLED = np.ones(1, np.int64)
# Modes. With the first, a kernel takes tensors in place of arrays, and still gives arrays. With the
# second, a `Map` that writes says whether it would take the call, and does nothing.
ON_TENSORS, ONLY_CHECK = 1, 2
BY_NAME: dict[tuple[str, str], Kernel] = {}
# The family, name and key of all the code that this process has built.
BUILT: list[tuple[str, str, int]] = []


def take_last_name() -> str | None:
    """The kernel that has run last, if any has since this was last called."""
    position, LAST_NAME[0] = int(LAST_NAME[0]), 0
    return _names[position]


def declined(*args: Any) -> None:
    return None


class Kernel:
    """The function `name` of the module `builder.<family>` writes its code."""

    def __init__(self, family: str, name: str) -> None:
        self.family, self.name = family, name
        self._built: dict[int, Any] = {}
        BY_NAME[family, name] = self

    def _variant(self, kinds: Any) -> Any:
        write = getattr(_builder(self.family), self.name)
        return _builder("calls").variant(write, kinds)

    @cached_property
    def _variants(self) -> Any:
        name = None if self.family == "bodies" else f"native:{self.name}"
        _names.append(name)
        return _builder("entry").Variants(_names.index(name), self.build)

    def build(self, key: int) -> Any:
        """The code for arguments whose kinds have this key."""
        if (variant := self._built.get(key)) is None:
            variant = self._built[key] = _builder("entry").variant_for(self._variant, key)
            BUILT.append((self.family, self.name, key))
        return variant

    def function(self, mode: int = 0, fallback: Any = None) -> Callable[..., Any]:
        """What calls the kernel. If that declines, it gives `fallback` of the call, or None."""
        if not compiler.can_build():
            return fallback or declined
        made: Callable[..., Any] = self._variants.builtin(self.name, mode, fallback)
        return made

    @cached_property
    def on_arrays(self) -> Callable[..., Any]:
        return self.function()

    @cached_property
    def on_tensors(self) -> Callable[..., Any]:
        return self.function(ON_TENSORS)

    @cached_property
    def takes_tensors(self) -> Callable[..., Any]:
        return self.function(ON_TENSORS | ONLY_CHECK)


class Map(Kernel):
    """An elementwise kernel. `elements` is NumPy code, which runs on the symbols of `tracing`.

    Its results replace the first `written` arguments. With none written, the one result is new,
    and lies in the order of the operands unless it is `in_rows`.
    """

    def __init__(
        self,
        name: str,
        elements: Callable[..., Any],
        written: int = 0,
        reads_them: bool = True,
        in_rows: bool = False,
    ) -> None:
        super().__init__("maps", name)
        self._settings = elements, written, reads_them, in_rows

    def _variant(self, kinds: Any) -> Any:
        return _builder("maps").variant(*self._settings, kinds)


class Body(Kernel):
    """No kernel, but the call of NumPy code: see `builder.bodies`. `accepts` judges the kinds."""

    def __init__(self, name: str, accepts: Callable[[Any], bool], *settings: Any) -> None:
        super().__init__("bodies", name)
        self._accepts, self._settings = accepts, settings

    def _variant(self, kinds: Any) -> Any:
        return _builder("bodies").variant(*self._settings, kinds) if self._accepts(kinds) else [0]


def _builder(module: str) -> Any:
    return compiler.imported(f"glassgrad._kernels.builder.{module}")
