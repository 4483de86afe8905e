"""The run-time record of one op of the table."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from glassgrad._graph.views import REINTERPRETS, RESHAPES

Formula = Callable[..., Any]

# How the operands' dtypes are brought together.
COMMON = "common"
TO_FLOAT = "to float"
MATCHING = "matching"
UNCHANGED = "unchanged"

# Forward-mode rules.
ELEMENTWISE = "elementwise"
LINEAR = "linear"
MULTILINEAR = "multilinear"


def parameters_of(function: Callable[..., Any]) -> tuple[str, ...]:
    code = function.__code__
    return code.co_varnames[: code.co_argcount]


@dataclass(eq=False, repr=False)
class Op:
    """What a declaration says. `docs/adding-an-op.md` explains each field."""

    name: str
    body: Callable[..., Any]
    node_name: str | None = None
    formulas: dict[str, Formula] = field(default_factory=dict)
    joint: Formula | None = None
    fused: Formula | None = None
    differentiable: tuple[str, ...] = ()
    jvp: str | None = None
    promote: str = COMMON
    accepts: str = "biufc"
    check: Callable[[list[Any]], None] | None = None
    widen: bool = True
    elementwise: bool = False
    compiled: bool = False
    holomorphic: bool = True
    cpu_only: bool = False
    view: str | None = None
    outputs: tuple[str, ...] = ()
    aux: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    domain: tuple[float, float] = (-2, 2)
    samples: Any = None

    def __post_init__(self) -> None:
        self.needs_strides = self.view in (RESHAPES, REINTERPRETS)
        # The generated module supplies both.
        self.function: Callable[..., Any] = self.body
        self.node: Any = None

    def bind(self, function: Callable[..., Any], node: Any = None) -> None:
        self.function, self.node = function, node

    @functools.cached_property
    def parameters(self) -> tuple[str, ...]:
        """The body's parameters after `xp`."""
        return parameters_of(self.body)[1:]

    def _annotated(self, *words: str) -> tuple[int, ...]:
        # The table's modules postpone their annotations, so these are strings.
        notes = [self.body.__annotations__[name] for name in self.parameters]
        return tuple(i for i, note in enumerate(notes) if any(word in note for word in words))

    @functools.cached_property
    def operands(self) -> tuple[int, ...]:
        """The positions of the tensors that are promoted."""
        return self._annotated("Array")

    @functools.cached_property
    def passed(self) -> tuple[int, ...]:
        """The positions of the tensors that are not: indices and masks."""
        return self._annotated("Index", "Mask")

    @functools.cached_property
    def optional(self) -> tuple[int, ...]:
        return self._annotated("None")

    @functools.cached_property
    def sequences(self) -> tuple[int, ...]:
        return self._annotated("[Array", "[Index", "[Mask")

    def __repr__(self) -> str:
        return f"<op {self.name}>"


OPS: dict[str, Op] = {}
