"""The record of one op of the table, and the ways in which the graph calls ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from glassgrad._core.forms import Result, as_first, as_image, as_operands, rows
from glassgrad._core.locks import cached_property
from glassgrad._core.types import Array, Shape
from glassgrad._kernels.kernel import Kernel, declined

if TYPE_CHECKING:
    from glassgrad._graph.node import Node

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

# How a view op's gradient works.
SELECTS = "selects"  # it picks some elements, so its gradient is a region
REARRANGES = "rearranges"  # it keeps all elements, and can be replayed on any strides
RESHAPES = "reshapes"  # the same, but only on its input's strides
BROADCASTS = "broadcasts"  # it repeats elements
REINTERPRETS = "reinterprets"  # anything else: regions do not pass through it
DETACHES = "detaches"  # there is none: the result shares only the memory


def parameters_of(function: Callable[..., Any]) -> tuple[str, ...]:
    code = function.__code__
    return code.co_varnames[: code.co_argcount]


class Tips(NamedTuple):
    """Where a norm, or a function with the same cone for its graph, is zero."""

    where: Array  # for each element of the result
    dims: Shape = ()  # of the input, that the op reduces
    is_round: bool = False  # whether the curvature grows without bound towards the tip
    # The input is a sum of powers, which no direction changes at first order.
    of_powers: bool = False


@dataclass(eq=False, repr=False)
class Op:
    """What a declaration says. `docs/adding-an-op.md` explains each field."""

    name: str
    body: Callable[..., Any]
    node_name: str | None = None
    formulas: dict[str, Formula] = field(default_factory=dict)
    joint: Formula | None = None
    fused: Formula | None = None
    tips: Callable[..., Tips] | None = None
    differentiable: tuple[str, ...] = ()
    form: tuple[Result, ...] = ()
    jvp: str | None = None
    promote: str = COMMON
    accepts: str = "biufc"
    check: Callable[[list[Any]], None] | None = None
    widen: bool = True
    elementwise: bool = False
    kernel: Kernel | None = None
    holomorphic: bool = True
    cpu_only: bool = False
    view: str | None = None
    writes: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    aux: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    domain: tuple[float, float] = (-2, 2)
    samples: Any = None

    def __post_init__(self) -> None:
        self.needs_strides = self.view in (RESHAPES, REINTERPRETS)
        layouts = {result.layout for result in self.form}
        # Whether the results lie in rows: always, or at least whenever the operands do.
        self.gives_rows = layouts <= {rows}
        self.keeps_rows = layouts <= {rows, as_operands, as_first, as_image}
        # It takes the body's arguments, as tensors, and gives arrays or None. The table sets it.
        self.launch: Callable[..., Any] = declined
        # For each formula of an elementwise op: the same as one kernel, on bare arrays.
        self.gradients: list[Callable[..., Any]] = []
        # The generated module supplies both.
        self.function: Callable[..., Any] = self.body
        self.node: type[Node] | None = None

    def bind(self, function: Callable[..., Any], node: type[Node] | None = None) -> None:
        self.function, self.node = function, node

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The body's parameters after `xp`."""
        return parameters_of(self.body)[1:]

    def _annotated(self, *words: str) -> tuple[int, ...]:
        # The table's modules postpone their annotations, so these are strings.
        notes = [self.body.__annotations__[name] for name in self.parameters]
        return tuple(i for i, note in enumerate(notes) if any(word in note for word in words))

    @cached_property
    def operands(self) -> tuple[int, ...]:
        """The positions of the tensors that are promoted."""
        return self._annotated("Array")

    @cached_property
    def passed(self) -> tuple[int, ...]:
        """The positions of the tensors that are not: indices and masks."""
        return self._annotated("Index", "Mask")

    @cached_property
    def tensors(self) -> tuple[int, ...]:
        return tuple(sorted(self.operands + self.passed))

    @cached_property
    def written(self) -> tuple[int, ...]:
        return tuple(map(self.parameters.index, self.writes))

    @cached_property
    def optional(self) -> tuple[int, ...]:
        return self._annotated("None")

    @cached_property
    def sequences(self) -> tuple[int, ...]:
        return self._annotated("[Array", "[Index", "[Mask")

    def __repr__(self) -> str:
        return f"<op {self.name}>"


OPS: dict[str, Op] = {}


class Ops(Protocol):
    """What a formula gets as `ops`: every op of the table by name, on arrays or on tensors.

    A formula treats both alike, so the types here call both `Array`.
    """

    on_arrays: bool
    # Whether nothing will differentiate the gradients, so that `fused` formulas may serve.
    first_order: bool

    def __getattr__(self, name: str) -> Callable[..., Array]: ...
    def scattered(self, values: Any, shape: Shape, index: Any) -> Any: ...
    def restore_dims(self, value: Any, shape: Shape, dims: Sequence[int]) -> Array: ...
    def along(self, index: Any, dim: int) -> tuple[Any, ...]: ...
    def is_in_columns(self, matrix: Any) -> bool: ...


class OpsOnTensors(Ops, Protocol):
    """`ops` in the formulas of an op declared `on_tensors`, which may call any method of Tensor."""

    def __getattr__(self, name: str) -> Callable[..., Any]: ...


class Upward:
    """The graph's calls into the layers above it. `_api/binding.py` supplies them."""

    ops: Ops  # on tensors
    call_node: Callable[[Node, Sequence[Any]], Any]
    # A backward pass for each row of some seeds. `autograd/_jacobians.py` supplies it.
    map_rows: Callable[..., list[Any]]


upward = Upward()
