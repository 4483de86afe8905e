"""Gradients that are summed over the ranks together."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._dispatch.outside import host_values, way_in
from glassgrad._graph.sparse import is_sparse
from glassgrad.distributed import _shared_memory, _transport
from glassgrad.distributed._groups import ProcessGroup
from glassgrad.distributed._job import Work
from glassgrad.distributed._objects import exchange
from glassgrad.distributed._staging import reducible

# The last bucket cannot overlap with anything, so it is kept small.
_LAST_BUCKET_BYTES = 2**20
# In shared memory each rank reads every other's message, which pays only among a few.
_MOST_SHARING_RANKS = 4
_MOST_SHARED_BYTES = 2**26


class _Message:
    """One rank's gradients. Two flags follow for each: it was used, and it is not among them."""

    def __init__(self, flat: Array, shapes: Sequence[tuple[int, ...]]) -> None:
        self.flat = flat
        *parts, self.flags = np.split(flat, np.cumsum([np.prod(s, dtype=int) for s in shapes]))
        self.parts = [part.reshape(shape) for part, shape in zip(parts, shapes)]
        self.tensors = [way_in(part, shared=True) for part in self.parts]


class Bucket:
    """Parameters of one dtype whose gradients travel as one message.

    A few ranks on one machine write their messages into memory that they share, and each adds them
    straight into `.grad`. Otherwise MPI sums the messages.
    """

    def __init__(
        self, parameters: Sequence[Tensor], sparse: set[int], members: ProcessGroup
    ) -> None:
        self.parameters = parameters
        # Which have had a gradient in this backward, and which since they were last averaged.
        self.ready: set[int] = set()
        self.used: set[int] = set()
        self._members = members
        self._sparse = [id(parameter) in sparse for parameter in parameters]
        # The messages to add up. Shared ones take turns, as a rank may still be reading the last.
        self._turns: list[list[_Message]] = []
        self._turn = 0

    def _allocate(self) -> list[list[_Message]]:
        shapes = [(0,) if s else tuple(p.shape) for p, s in zip(self.parameters, self._sparse)]
        size = sum(int(np.prod(shape)) + 2 for shape in shapes)
        dtype, ranks = reducible(self.parameters[0].dtype), self._members.size()
        if 1 < ranks <= _MOST_SHARING_RANKS and size * dtype.itemsize <= _MOST_SHARED_BYTES:
            aligned = size + -size % 64
            room = _shared_memory.allocate(self._members, 2 * ranks * aligned * dtype.itemsize)
            if room is not None:
                turns = np.frombuffer(room, dtype).reshape(2, ranks, aligned)
                return [[_Message(flat[:size], shapes) for flat in turn] for turn in turns]
        return [[_Message(np.empty(size, dtype), shapes)]]

    def send(self, number: int, divisor: int | None) -> Work:
        """Start to sum the gradients over `divisor`. With None, this rank has none to give."""
        members = self._members
        self._turns = self._turns or self._allocate()
        self._turn = (self._turn + 1) % len(self._turns)
        shared = len(self._turns) > 1
        message = self._turns[self._turn][members.rank() if shared else 0]
        if divisor is None:
            message.flat.fill(0)
        else:
            self._fill(message, divisor)
        operand = f"{message.flat.dtype.char}[{message.flat.size}], turn {self._turn}"
        # Agreeing on the call already shows that every rank has written its message.
        mpi_sum = members._job.mpi.SUM
        steps = iter(()) if shared else _transport.all_reduce(members, message.flat, mpi_sum)
        return members._start(f"backward(gradient bucket {number}, {operand})", steps)

    def _fill(self, message: _Message, divisor: int) -> None:
        flags: list[bool] = []
        with np.errstate(all="ignore"):
            for slot, (parameter, part) in enumerate(zip(self.parameters, message.parts)):
                grad = parameter.grad
                apart = grad is not None and (self._sparse[slot] or is_sparse(grad))
                flags += slot in self.used, apart
                if grad is None or apart:
                    part.fill(0)
                else:
                    # Scaling first keeps the sum from overflowing.
                    values = host_values(grad, "a collective")
                    np.multiply(values, 1 / divisor, out=part, dtype=part.dtype)
        message.flags[:] = flags

    def deliver(self) -> list[Tensor]:
        """Put the sums in `.grad`, and return the parameters whose gradients must travel whole."""
        messages, apart = self._turns[self._turn], []
        flags = functools.reduce(np.add, [message.flags for message in messages]).tolist()
        for slot, parameter in enumerate(self.parameters):
            # An optimizer skips a parameter with no gradient, where zeros would decay it.
            if not flags[2 * slot]:
                continue
            if flags[2 * slot + 1] or self._sparse[slot]:
                apart += [parameter] if flags[2 * slot + 1] else []
                continue
            grad = parameter.grad
            if grad is None or grad.requires_grad:
                grad = parameter.grad = gg.empty_like(parameter)
            _add_into(grad.data, [message.tensors[slot] for message in messages])
        self.used.clear()
        return apart


def _add_into(target: Tensor, terms: Sequence[Tensor]) -> None:
    """Every rank adds in the same order, and so gets the same bits."""
    if len(terms) > 1 and target.dtype is terms[0].dtype and target.is_cpu:
        gg.add(terms[0], terms[1], out=target)
        for term in terms[2:]:
            target.add_(term)
    else:
        target.copy_(functools.reduce(operator.add, terms))


def sum_whole_gradients(members: ProcessGroup, grads: Sequence[Tensor | None] | None) -> list[Any]:
    """The sum over the ranks of each gradient. It is sparse if all of its terms are."""
    mine = grads and [None if grad is None else grad.detach().cpu() for grad in grads]
    everyone = filter(None, exchange(members, "backward(sparse gradients)", mine))
    columns = [[term for term in column if term is not None] for column in zip(*everyone)]
    return [functools.reduce(operator.add, sorted(terms, key=is_sparse)) for terms in columns]


def fill_buckets(
    parameters: Sequence[Tensor], sparse: set[int], members: ProcessGroup, capacity: float
) -> list[Bucket]:
    """Buckets in the order that backward tends to complete them: the last layer's first."""
    groups: list[list[Tensor]] = []
    room = 0.0
    for parameter in parameters:
        if room <= 0 or parameter.dtype != groups[-1][0].dtype:
            room = capacity if groups else min(capacity, _LAST_BUCKET_BYTES)
            groups.append([])
        groups[-1].append(parameter)
        room -= 0 if id(parameter) in sparse else parameter.nbytes
    return [Bucket(group, sparse, members) for group in reversed(groups)]
