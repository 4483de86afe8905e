"""A level of forward mode: the interceptor that carries its tangents through ops and writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from glassgrad._core import layout
from glassgrad._core.grad_mode import Mode
from glassgrad._core.modes import is_strict
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._graph.memory import placed_on
from glassgrad._graph.op import DETACHES, Op
from glassgrad._graph.regions import Steps
from glassgrad._graph.tangents import Tangents, opened
from glassgrad._graph.views import edge_of
from glassgrad._table import writes
from glassgrad._table.generated.writes import assign
from glassgrad._transforms.forward.rules import Args, operand_slots, push_forward


class Level(Tangents):
    """Levels nest as interceptors do: the ops that compute a tangent go to the levels outside."""

    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index

    def __call__(self, op: Op, args: Args) -> Any:
        result = op.function(*args)
        if op.view:
            if result is not args[0] and op.view is not DETACHES:
                self.make_view(result, args[0], ((op, args[1:]),))
        elif local.state.forward_grad:
            with self.outside():
                self._follow(op, args, result)
        return result

    def outside(self) -> Mode:
        """The mode in which this level's tangents are computed."""
        state = local.state
        stack = state.interceptors
        # PyTorch copies what its own tangent formulas save, so strict mode has nothing to refuse.
        lenient = (_allow_mutation,) if is_strict() else ()
        return Mode(
            dual_level=self.index - 1,
            interceptors=stack[: stack.index(self)] if self in stack else stack,
            recorders=state.recorders + lenient,
            # A checkpoint may be repeated after this level has closed, and must save the same.
            saved_hooks=None,
        )

    def _follow(self, op: Op, args: Args, result: Any) -> None:
        if op is writes.assign:
            target, value, steps, indices, accumulate, _ = args
            self.write(target, self.of(value), steps, indices, accumulate)
        elif op is writes.snapshot:
            if (tangent := self.of(args[0])) is not None:
                self.make_root(result, copy_like(result, tangent))
        elif op.node is not None:
            found = {slot: self.of(value) for slot, value in operand_slots(op, args).items()}
            if given := {slot: tangent for slot, tangent in found.items() if tangent is not None}:
                results = tuple(result) if len(op.form) > 1 else (result,)
                if any(y.dtype._category >= 2 for y in results):
                    self.adopt(results, push_forward(op, args, results, given), [*given.values()])
                    self._keep_saved(op, args, results)

    def adopt(
        self, results: Sequence[Tensor], tangents: Sequence[Tensor | None], taken: list[Tensor]
    ) -> None:
        """Give fresh results their tangents. Those in `taken` belong to other tensors."""
        for result, tangent in zip(results, tangents):
            if tangent is None:
                continue
            # A write to the result goes into its tangent, which must therefore be its alone.
            shared = tangent._is_view() or any(
                tangent._storage is other._storage for other in taken
            )
            if shared or not laid_out_alike(result, tangent):
                tangent = copy_like(result, tangent)
            taken.append(tangent)
            self.make_root(result, tangent)

    def _keep_saved(self, op: Op, args: Args, results: Args) -> None:
        if edge := next(filter(None, map(edge_of, results)), None):
            node = edge._owner or edge
            values = dict(zip(op.parameters, args)) | dict(zip(op.outputs or ("result",), results))
            for index, (name, _) in enumerate(node._sources):
                if node._saved[index] is not None:
                    self.keep(node, index, values.get(name))

    def give(self, primal: Tensor, tangent: Tensor) -> None:
        """Make `primal` a root with a tangent from the user."""
        check_shape(primal, tangent)
        if self.of(tangent) is not None:
            raise RuntimeError(
                "Setting a forward grad that itself has a forward gradient at the same level "
                f"{self.index} is not supported."
            )
        alike = laid_out_alike(primal, tangent)
        self.make_root(primal, tangent if alike else copy_like(primal, tangent))

    def write(
        self,
        target: Tensor,
        tangent: Tensor | None,
        steps: Steps = (),
        indices: Sequence[Tensor | None] | None = None,
        accumulate: bool = False,
    ) -> None:
        """Repeat an assignment on the tangents."""
        root, earlier = self.locate(target)
        if target.dtype._category < 2 or (tangent is None and (root.tangent is None or accumulate)):
            return
        if root.tangent is None:
            root.tangent = zeros_like_memory(root.layout)
        assign(
            root.tangent, 0 if tangent is None else tangent, earlier + steps, indices, accumulate
        )


def _allow_mutation(node: Any) -> None:
    node._allows_mutation = True


def check_shape(primal: Tensor, tangent: Tensor) -> None:
    if primal.shape != tangent.shape:
        raise RuntimeError(
            "Trying to set a forward gradient that has a different size than that of the original "
            f"Tensor, this is not supported. Tensor is of size {list(primal.shape)} while the "
            f"given forward gradient is of size {list(tangent.shape)}."
        )


def laid_out_alike(primal: Tensor, tangent: Tensor) -> bool:
    """Whether every view op, `as_strided` too, picks the same elements of both."""
    if primal.shape != tangent.shape or primal.dtype is not tangent.dtype:
        return False
    strides = zip(primal.shape, primal.stride(), tangent.stride())
    return primal.numel() == 0 or (
        all(size == 1 or mine == theirs for size, mine, theirs in strides)
        and primal.storage_offset() == tangent.storage_offset()
        and primal._storage.nbytes == tangent._storage.nbytes
    )


def zeros_like_memory(primal: Tensor) -> Tensor:
    """Zeros that are laid out as `primal` is, unless its elements overlap."""
    shape, strides = primal._sizes, primal.stride()
    if primal._numel == 0 or layout.may_overlap(shape, strides):
        return primal.new_zeros(shape)
    memory = primal.new_zeros(primal._storage.nbytes // primal.itemsize)
    return placed_on(memory, shape, strides, primal.storage_offset())


def copy_like(primal: Tensor, tangent: Tensor) -> Tensor:
    if tangent.is_complex() and not primal.is_complex():
        tangent = tangent.real
    return zeros_like_memory(primal).copy_(tangent)


def open_level() -> Level:
    state = local.state
    level = Level(len(opened.levels))
    opened.levels.append(level)
    state.interceptors += (level,)
    state.dual_level = level.index
    return level


def close_level() -> None:
    state = local.state
    level = opened.levels.pop()
    state.interceptors = tuple(each for each in state.interceptors if each is not level)
    state.dual_level = level.index - 1
    level.clear()


@contextmanager
def nested_level() -> Iterator[None]:
    """A level inside any that are open, with forward mode on."""
    with Mode(forward_grad=True, dual_level=local.state.dual_level):
        open_level()
        try:
            yield
        finally:
            close_level()
