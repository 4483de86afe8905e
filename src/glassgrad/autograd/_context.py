"""The `ctx` of a custom Function, which is also its node in the graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from glassgrad import _api as gg
from glassgrad._core.dtypes import dtype_of
from glassgrad._core.errors import warn_at_user
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.interceptors import watching
from glassgrad._graph.node import Edges, Node, Unpack
from glassgrad._graph.saved import Freed, SavedTensor, save, unpack_tensor
from glassgrad._graph.sparse import is_sparse, set_aside
from glassgrad._graph.views import edge_of
from glassgrad.autograd._attributes import Watch
from glassgrad.autograd._second_order import Cuts


class FunctionCtx:
    """What `forward` tells the engine, and leaves for `backward`."""

    to_save: tuple[Tensor | None, ...] | None = None
    saved_for_forward: tuple[Tensor | None, ...] = ()
    dirty_tensors: tuple[Tensor, ...] | None = None
    non_differentiable: tuple[Tensor, ...] | None = None
    materialize_grads = True
    needs_input_grad: tuple[bool, ...]

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `backward`, which finds them in `saved_tensors`."""
        self.to_save = tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `jvp`, which finds them in `saved_tensors`."""
        if not all(tensor is None or isinstance(tensor, Tensor) for tensor in tensors):
            raise AssertionError(
                "save_for_forward expects all arguments to be tensors; you should save "
                "non-tensors as attributes on ctx."
            )
        self.saved_for_forward = tensors

    def mark_dirty(self, *args: Tensor) -> None:
        """Declare the inputs that `forward` has written to. It must return them too."""
        self.dirty_tensors = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Declare the outputs that have no gradient."""
        self.non_differentiable = args

    def set_materialize_grads(self, value: bool) -> None:
        """Choose whether `backward` gets zeros, or None, for an output that had no gradient."""
        if not isinstance(value, bool):
            raise TypeError(f"set_materialize_grads expected a bool, but got {value!r}")
        self.materialize_grads = value

    def mark_shared_storage(self, *pairs: Any) -> None:
        """Deprecated: shared storage is tracked without it."""
        warn_at_user("`mark_shared_storage` is deprecated, and no longer needed.", FutureWarning)


class _Remainder:
    """Last among a ctx's saved values, so that it is freed with them."""

    def __init__(self, edges: list[Any], watch: Watch | None, instances: list[Tensor]) -> None:
        self.edges = edges  # of the saved tensors that are neither inputs nor outputs
        self.watch = watch
        # A saved value holds its tensor weakly, and would lose a subclass and its attributes.
        self.instances = instances


class BackwardCFunction(FunctionCtx, Node):
    """The base of the node classes of custom Functions."""

    _runs_user_code = True
    _forward_cls: ClassVar[Any]

    _is_tensor_input: tuple[bool, ...] = ()
    _blank_outputs: Sequence[Any] = ()  # for each output: device, shape and dtype, or None
    _saved_origins: Sequence[int | None] = ()
    # While `jvp` runs, `saved_tensors` gives what was saved for it.
    _in_jvp = False
    # While `backward` runs under `create_graph=True`, what follows its ops.
    _second_order_cuts: Cuts | None = None

    def __init__(self) -> None:
        self._edges = self._saved = ()

    def _keep(self, inputs: Sequence[Tensor], outputs: Sequence[Any], watch: Watch | None) -> None:
        """Save what `forward` asked for, now that the outputs have their history."""
        tensors, origins, edges, instances = self.to_save or (), [], [], []
        places = {id(tensor): position for position, tensor in enumerate(inputs)}
        places |= {
            id(output): ~position
            for position, output in enumerate(outputs)
            if edge_of(output) is not None
        }
        for position, tensor in enumerate(tensors):
            if tensor is not None and not isinstance(tensor, Tensor):
                raise TypeError(
                    f"save_for_backward can only save variables, but argument {position} is of "
                    f"type {type(tensor).__name__}"
                )
            origins.append(places.get(id(tensor)))
            edges.append(edge_of(tensor) if origins[-1] is None else None)
            # An output would form a cycle with this node.
            if tensor is not None and type(tensor) is not Tensor and (origins[-1] or 0) >= 0:
                instances.append(tensor)
        self._saved_origins = origins
        if tensors or watch:
            self._saved = (*map(save, tensors), _Remainder(edges, watch, instances))

    def _source(self, index: int) -> tuple[str, int | None]:
        return f"saved_tensors[{index}]", self._saved_origins[index]

    def _history_of(self, index: int, position: int) -> Node | None:
        if self._saved_origins[index] is None:
            edge: Node | None = self._saved[-1].edges[index]
            return edge
        return super()._history_of(index, position)

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What `save_for_backward` was given."""
        if self._in_jvp:
            return self.saved_for_forward
        clears = self._forward_cls.clear_saved_tensors_on_access
        if clears and type(self._saved) is Freed:
            raise RuntimeError(
                "saved_tensors can only be accessed once when clear_saved_tensors_on_access=True"
            )
        tensors = tuple([unpack_tensor(self, index) for index in range(len(self._saved_origins))])
        if clears:
            self._saved = Freed(user_site())
        return tensors

    def maybe_clear_saved_tensors(self) -> None:
        """Let go of the saved tensors now, unless this backward retains the graph."""
        running = local.state.backward_pass
        if running is not None and running.freed is not None:
            self._saved = running.freed

    @property
    def saved_variables(self) -> tuple[Any, ...]:
        warn_at_user("'saved_variables' is deprecated; use 'saved_tensors'", DeprecationWarning)
        return self.saved_tensors

    @property
    def _raw_saved_tensors(self) -> tuple[SavedTensor, ...]:
        if self._saved_origins and type(self._saved) is Freed:
            unpack_tensor(self, 0)  # raises
        return tuple(SavedTensor(self, index) for index in range(len(self._saved_origins)))

    def apply(self, *grads: Any) -> Any:
        """Call the Function's `backward`."""
        return self._forward_cls._backward_method()(self, *grads)

    def apply_jvp(self, *tangents: Any) -> Any:
        """Call the Function's `jvp`."""
        self._in_jvp = True
        try:
            return self._forward_cls.jvp(self, *tangents)
        finally:
            self._in_jvp = False

    def _backward(self, ops: Any, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        watch = None
        if type(self._saved) is tuple and self._saved and not is_strict():
            if (watch := self._saved[-1].watch) is not None:
                watch.check(self)
        grads = list(grad)
        for position, blank in enumerate(self._blank_outputs):
            if grads[position] is None and blank is not None and self.materialize_grads:
                device, shape, dtype = blank
                grads[position] = gg.zeros(shape, dtype=dtype_of(dtype), device=device)
        state = local.state
        is_differentiated = state.recording or state.dual_level >= 0
        if not is_differentiated or is_strict() or self._forward_cls._warns_at_second_order:
            results = self._checked(self.apply(*grads))
            return [set_aside(self, edge, result) for result, edge in zip(results, wanted)]
        cuts = self._second_order_cuts = Cuts(self, watch.kept_outside if watch else None)
        try:
            with watching("interceptors", cuts):
                results = self._checked(self.apply(*grads))
        finally:
            self._second_order_cuts = None
        return [
            set_aside(self, edge, result)
            if result is None or edge is None or is_sparse(result)
            else cuts.marked(result, grads)
            for result, edge in zip(results, wanted)
        ]

    def _checked(self, returned: Any) -> list[Any]:
        results = returned if isinstance(returned, tuple) else (returned,)
        name, count = type(self).__name__, len(self._is_tensor_input)
        if len(results) < count or any(extra is not None for extra in results[count:]):
            raise RuntimeError(
                f"function {name} returned an incorrect number of gradients "
                f"(expected {count}, got {len(results)})"
            )
        grads = []
        for position, (is_tensor, result) in enumerate(zip(self._is_tensor_input, results), 1):
            if result is not None and not is_tensor:
                raise RuntimeError(
                    f"function {name} returned a gradient different than None at position "
                    f"{position}, but the corresponding forward input was not a Variable"
                )
            if result is not None and not isinstance(result, Tensor):
                raise RuntimeError(f"expected Variable or None (got {type(result).__name__})")
            if is_tensor:
                grads.append(result)
        for index, (grad, edge) in enumerate(zip(grads, self._edges)):
            if grad is None or edge is None:
                continue
            given, shape = grad._sizes, edge._shape
            if len(given) < len(shape) or any(
                n not in (1, m) for n, m in zip(shape[::-1], given[::-1])
            ):
                raise RuntimeError(
                    f"Function {name} returned an invalid gradient at index {index} - got "
                    f"{list(given)} but expected shape compatible with {list(shape)}"
                )
        return grads
