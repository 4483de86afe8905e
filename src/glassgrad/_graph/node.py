"""The nodes of the graph.

An edge is simply the node that it points to. A node with several differentiable outputs has an
`Output` in front of it for each, so every tensor's gradient has a node of its own to go to.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Container, Sequence
from typing import Any, ClassVar, TypeAlias

from glassgrad._core.clock import next_leaf_rank, next_rank
from glassgrad._core.locks import cached_property
from glassgrad._core.sites import Site, printable, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, share
from glassgrad._core.types import Shape
from glassgrad._graph.hooks import Hooks, RemovableHandle, add_hook
from glassgrad._graph.leftovers import Leftover
from glassgrad._graph.op import Op, Ops, upward
from glassgrad._graph.staleness import Updates

# One for each differentiable input of a node; None where that needs no gradient.
Edges: TypeAlias = Sequence["Node | None"]
Unpack: TypeAlias = Callable[["Node", int], Any]


class Node:
    """One step of the backward pass: what `grad_fn` returns.

    The fields are private because a custom Function's `ctx` is a node, and takes any attribute.
    """

    __slots__ = (
        "__dict__",
        "__weakref__",
        "_dtype",
        "_edges",
        "_plain",
        "_rank",
        "_saved",
        "_shape",
        "_site",
    )

    _edges: Edges
    _rank: float
    _site: Site | None
    _shape: Shape  # of the output
    _dtype: Any
    _saved: Any
    # A plain node is a real-valued CPU op with no hook: the engine just runs its formulas.
    _plain: bool

    _op: ClassVar[Op | None] = None
    # For each saved value: its name, and the edge that it came in by (>= 0), the output that it
    # is (~index), or None if it is a constant.
    _sources: ClassVar[tuple[tuple[str, int | None], ...]] = ()
    _argument_names: ClassVar[tuple[str, ...]] = ()
    _on_tensors: ClassVar[bool] = False
    _runs_user_code: ClassVar[bool] = False
    _takes_buffer: ClassVar[bool] = False
    _is_view: ClassVar[bool] = False

    _args: tuple[Any, ...] = ()
    _plan: Any = None
    _hooks: Hooks | None = None
    _owner: Node | None = None  # the node that users see in place of this one
    _output_nr = 0
    _outputs: list[Any] | None = None
    _nan_born = False
    _nan_in_backward = False
    _is_stale = False
    _overwritten = False
    _allows_mutation = False
    _checksums: dict[int, int] | None = None

    def __init_subclass__(cls) -> None:
        cls.__name__ = printable(cls.__name__)  # A Function's name reaches many messages.
        for index, name in enumerate(cls.__dict__.get("_argument_names", ())):
            name = name.replace("_shape", "_sym_sizes") if name.startswith("self_") else name
            setattr(cls, f"_saved_{name}", property(functools.partial(_argument, index=index)))

    def _backward(self, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        """The gradient for each edge that is `wanted`, on arrays or on tensors as `ops` is."""
        raise NotImplementedError

    def _source(self, index: int) -> tuple[str, int | None]:
        return self._sources[index]

    def _history_of(self, index: int, position: int) -> Node | None:
        """The edge that a saved value had when it was saved."""
        source = self._source(index)[1]
        if source is None:
            return None
        edge: Node | None = self._edges[source + position] if source >= 0 else self._output(~source)
        return edge

    def _link(self, edges: Edges, result: Tensor) -> None:
        """Take a place in the graph, as the node that made `result`."""
        self._edges = edges
        self._rank = next_rank()
        self._site = user_site()
        self._shape, self._dtype = result._array.shape, result._array.dtype
        self._saved = ()
        self._plain = False

    def _hook_table(self) -> Hooks:
        if self._hooks is None:
            self._hooks = Hooks()
            self._plain = False
        return self._hooks

    def _output(self, index: int) -> Node:
        """The edge of output `index`."""
        if self._outputs is None:
            return self
        reference, shape, dtype = self._outputs[index]
        output: Node | None = reference and reference()
        if output is None:
            output = Output(self, index, shape, dtype)
            self._outputs[index] = weakref.ref(output), shape, dtype
        return output

    def name(self) -> str:
        """The name of this kind of node, such as `MulBackward0`."""
        return type(self).__name__

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """For each input, the node that made it and which of that node's outputs it was."""
        return tuple((e._owner or e, e._output_nr) if e else (None, 0) for e in self._edges)

    @cached_property
    def metadata(self) -> dict[Any, Any]:
        """A dictionary for the user's own notes."""
        return {}

    @property
    def requires_grad(self) -> bool:
        return True

    def _sequence_nr(self) -> int:
        return int(-self._rank)

    def register_prehook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_outputs)` before this node runs. It may return new ones."""
        return add_hook(self._hook_table().before, hook)

    def register_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_inputs, grad_outputs)` after this node. It may return new inputs."""
        return add_hook(self._hook_table().after, hook)

    def __call__(self, *grads: Tensor | None) -> Any:
        """Run this node alone on the given gradients."""
        return upward.call_node(self, grads)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} object at {id(self):#x}>"


def _argument(node: Node, index: int) -> Any:
    return node._args[index]


class Output(Node):
    """Stands for one output of a node that has several."""

    _owner: Node

    def __init__(self, owner: Node, index: int, shape: Shape, dtype: Any) -> None:
        self._owner, self._output_nr = owner, index
        self._edges = (owner,)
        # Just newer than the owner, and older than whatever reads the output.
        self._rank = owner._rank - 1 / (index + 2)
        self._site = owner._site
        self._shape, self._dtype = shape, dtype
        self._saved = ()
        self._plain = False


class AccumulateGrad(Node):
    """Adds the gradient that reaches a leaf to its `.grad`."""

    # What became of the last gradient, for `debug.explain`.
    _outcome: Any = None
    # What the warnings of training that goes nowhere know of the leaf.
    _of_parameter = False
    _if_orphaned: Callable[[AccumulateGrad], None] | None = None  # for a gradient after its death
    _rebuilt: Any = None  # see `rebuilt.py`
    _leftover: Leftover | None = None
    _infinite_from: tuple[str, Site | None] | None = None  # a node's name and line
    _clipped_at: tuple[Site, int] | None = None  # where that made it NaN, after how many backwards
    _explained_at: Site | None = None  # the line that a warning has blamed for its lost gradient
    # Where anomaly mode saw a value computed from this leaf lose its history, and how.
    _cuts: dict[Site, tuple[str, float]] | None = None
    _updates: Updates | None = None  # from its first gradient on

    def __init__(self, leaf: Tensor) -> None:
        self._edges = self._saved = ()
        self._rank = next_leaf_rank()
        self._site = user_site()
        self._plain = False
        self._shape, self._dtype = leaf._array.shape, leaf._array.dtype
        self._follow(leaf)

    def _follow(self, leaf: Tensor) -> None:
        # The leaf holds this node, so holding the leaf would be a cycle.
        self._leaf = weakref.ref(leaf)
        self._array, self._storage = leaf._array, leaf._storage

    @property
    def variable(self) -> Tensor:
        """The leaf. One that has died is rebuilt on the same memory."""
        leaf = self._leaf()
        if leaf is None:
            leaf = share(self._array, self._storage)
            leaf._edge = leaf._extras().accumulator = self
            self._follow(leaf)
        return leaf

    def name(self) -> str:
        return "torch::autograd::AccumulateGrad"

    def _sequence_nr(self) -> int:
        return 2**64 - 1


class RunningPass:
    """What the layers below the engine know of the backward pass that their thread is in."""

    roots: Sequence[Node]
    site: Site
    current: Node | None = None
    depth: int  # how many other passes it runs inside
    freed: Any  # what takes the place of saved values; None if the graph is retained
    # For each node that leads to a gradient that was asked for, its edges that do. None for all.
    wanted: dict[Node, Edges] | None
    callbacks: list[Callable[[], Any]]
    rank: float  # tells passes apart

    @property
    def reached(self) -> Container[Node | None]:
        """Every node that this pass will bring a gradient to."""
        raise NotImplementedError


def running_pass() -> RunningPass:
    """For code that only backward calls."""
    running = local.state.backward_pass
    assert running is not None
    return running


def announce(node: Node) -> None:
    """Show a complete node to whatever watches the recording: saved-tensor hooks, anomaly mode."""
    for recorder in local.state.recorders:
        recorder(node)


def set_edge(tensor: Tensor, edge: Node | None) -> None:
    """Give `tensor` a new history. Its hooks stay with the old value; `retain_grad` follows it."""
    if tensor._extra is not None and tensor._extra.retains_grad:
        if tensor._edge is not None:
            tensor._edge._hook_table().retained.pop(id(tensor), None)
        if edge is not None:
            edge._hook_table().retained[id(tensor)] = weakref.ref(tensor)
    tensor._edge = edge
