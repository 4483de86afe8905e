"""The writes and random draws of one run of a mapped function, and taking them back."""

from __future__ import annotations

from typing import Any, NamedTuple

from glassgrad._core.devices import CPU
from glassgrad._core.errors import warn_at_user
from glassgrad._core.grad_mode import Mode
from glassgrad._core.modes import is_strict
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.namespaces import TENSOR_OPS as ops
from glassgrad._functions.random.generators import cuda_generator, default_generator
from glassgrad._graph.memory import memory_of
from glassgrad._graph.node import Node, set_edge
from glassgrad._graph.op import Op
from glassgrad._kernels.random import Stream

_NO_DRAWS = ("reseed", "stream_state", "restore_stream")
_REFUSED_DRAW = (
    "vmap: called random operation while in randomness error mode. Pass "
    "randomness='same' or 'different', or draw the numbers outside."
)


class Write(NamedTuple):
    """A tensor from outside, and what it was before the first write to it."""

    target: Tensor
    values: Tensor
    history: Node | None
    is_mapped: bool


def stream_position(op: Op) -> int | None:
    return op.parameters.index("stream") if "stream" in op.parameters else None


def written_by(op: Op, args: tuple[Any, ...]) -> list[Tensor]:
    groups = [args[at] if at in op.sequences else (args[at],) for at in op.written]
    return [tensor for group in groups for tensor in group or () if tensor is not None]


def _base_of(tensor: Tensor) -> Tensor:
    return tensor if tensor._view is None else tensor._view.base


class Effects:
    """As an interceptor, it serves one pass of the loop."""

    def __init__(self, randomness: str) -> None:
        self.randomness = randomness
        # Ids of the storages that ops have made. Nothing older can have one of these.
        self.made: set[int] = set()
        self.writes: dict[int, Write] = {}
        self.streams: dict[Stream, Tensor] = {}

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        if (at := stream_position(op)) is not None:
            self.before_draw(op, args[at])
        if op.writes:
            for target in written_by(op, args):
                self.before_write(target)
        return self.plain(op, args)

    def plain(self, op: Op, args: tuple[Any, ...]) -> Any:
        result = op.function(*args)
        if op.form:
            for part in result if len(op.form) > 1 else (result,):
                if part is not None:
                    self.made.add(id(part._storage))
        return result

    def before_draw(self, op: Op, stream: Stream) -> bool:
        """Note where the stream stands, and return whether `op` draws from it."""
        draws = op.name not in _NO_DRAWS
        if draws and self.randomness == "error":
            if is_strict() or stream in (default_generator._stream, cuda_generator._stream):
                raise RuntimeError(_REFUSED_DRAW)
            self.before_private_draw()
        if stream not in self.streams:
            self.streams[stream] = ops.stream_state(stream, CPU)
        return draws

    def before_private_draw(self) -> None:
        """For a draw from the program's own generator, under `randomness="error"`."""
        warn_at_user(f"{_REFUSED_DRAW} Each slice draws its own from your generator.", UserWarning)

    def is_own(self, tensor: Tensor) -> bool:
        memory = memory_of(tensor)
        return id(memory) in self.made and not memory.exported

    def before_write(self, target: Tensor, is_mapped: bool = False) -> None:
        if id(target) not in self.writes and (is_mapped or not self.is_own(target)):
            history = _base_of(target)._edge
            self.writes[id(target)] = Write(target, ops.snapshot(target), history, is_mapped)

    def undo_writes(self, *, mapped_too: bool = True) -> None:
        for key, write in reversed(list(self.writes.items())):
            if mapped_too or not write.is_mapped:
                del self.writes[key]
                with Mode(recording=False, in_function=True):
                    ops.assign(write.target, write.values)
                set_edge(_base_of(write.target), write.history)

    def undo_draws(self) -> None:
        for stream, state in self.streams.items():
            ops.restore_stream(state, stream)

    def undo(self) -> None:
        self.undo_writes()
        self.undo_draws()
