"""Averaging gradients across ranks, a bucket at a time, while backward is still running."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Sequence

import numpy as np

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.outside import host_values
from glassgrad._engine import queue_callback
from glassgrad._graph.node import running_pass
from glassgrad.distributed._groups import ProcessGroup
from glassgrad.distributed._job import Steps, Work, finishing
from glassgrad.distributed._staging import reducible, unpack

# The last bucket cannot overlap with anything, so it is kept small.
_LAST_BUCKET_BYTES = 2**20


class Bucket:
    """Parameters of one dtype whose gradients travel as one message."""

    def __init__(self, parameters: Sequence[Tensor]) -> None:
        self.parameters = parameters
        # Which have had a gradient in this backward, and which since they were last averaged.
        self.ready: set[int] = set()
        self.used: set[int] = set()
        sizes = [parameter.numel() for parameter in parameters]
        self._flat = np.empty(sum(sizes) + len(sizes), reducible(parameters[0].dtype))
        # The message ends with a count, for each parameter, of the ranks that used it.
        *self._parts, self._users = np.split(self._flat, np.cumsum(sizes))

    def send(self, members: ProcessGroup, number: int) -> Work:
        for part, parameter in zip(self._parts, self.parameters):
            if parameter.grad is None:
                part.fill(0)
            else:
                # Dividing first keeps the sum from overflowing.
                gradient, share = (
                    host_values(parameter.grad, "a collective"),
                    part.reshape(parameter.shape),
                )
                with np.errstate(all="ignore"):
                    np.divide(gradient, members.size(), out=share, dtype=share.dtype)
        self._users.fill(0)
        self._users[list(self.used)] = 1

        def steps() -> Steps:
            yield from finishing(members._comm.Iallreduce(members._job.mpi.IN_PLACE, self._flat))

        operand = f"{self._flat.dtype}[{self._flat.size}]"
        return members._start(f"backward(gradient bucket {number}, {operand})", steps())

    def deliver(self) -> None:
        for part, users, parameter in zip(self._parts, self._users, self.parameters):
            # An optimizer skips a parameter with no gradient, where zeros would decay it.
            if users:
                if parameter.grad is None or parameter.grad.requires_grad:
                    parameter.grad = gg.empty_like(parameter)
                unpack(part, [parameter.grad])
        self.used.clear()


def _fill_buckets(parameters: Sequence[Tensor], capacity: float) -> list[Bucket]:
    """Buckets in the order that backward tends to complete them: the last layer's first."""
    groups: list[list[Tensor]] = []
    room = 0.0
    for parameter in parameters:
        if room <= 0 or parameter.dtype != groups[-1][0].dtype:
            room = capacity if groups else min(capacity, _LAST_BUCKET_BYTES)
            groups.append([])
        groups[-1].append(parameter)
        room -= parameter.nbytes
    return [Bucket(group) for group in reversed(groups)]


class Reducer:
    """Sends buckets in one fixed order, so ranks agree whichever parameters each has used."""

    def __init__(
        self, parameters: Sequence[Tensor], members: ProcessGroup, capacity: float, always: bool
    ) -> None:
        self._members = members
        # Whether to take part even in a backward that reaches none of the parameters.
        self._always = always
        self._buckets = _fill_buckets(parameters, capacity)
        self._sent: list[Work] = []
        self._armed = self._running = self._outdated = False
        for bucket in self._buckets:
            for slot, parameter in enumerate(bucket.parameters):
                hook = functools.partial(_on_gradient, weakref.ref(self), weakref.ref(bucket), slot)
                weakref.finalize(self, parameter.register_post_accumulate_grad_hook(hook).remove)

    def prepare(self, averaging: bool) -> None:
        """Say whether the next backward averages. Forget any that an exception cut short."""
        self._settle()
        self._armed = averaging

    def on_output_gradient(self, _: Tensor) -> None:
        """Average in any backward that comes through an output, not only in the first."""
        self._armed = True
        self._begin()

    def _begin(self) -> None:
        if not self._running:
            self._running = True
            queue_callback(self._finish)

    def _note_gradient(self, bucket: Bucket, slot: int) -> None:
        bucket.used.add(slot)
        if not self._armed:
            return
        self._begin()
        # A nested backward, as in checkpointing, can add to a gradient that has already left.
        self._outdated |= slot in bucket.ready
        bucket.ready.add(slot)
        self._send(only_ready=True)
        # MPI moves data only while it is being called.
        self._members._job.advance()

    def _send(self, only_ready: bool) -> None:
        for number in range(len(self._sent), len(self._buckets)):
            bucket = self._buckets[number]
            if only_ready and len(bucket.ready) < len(bucket.parameters):
                return
            self._sent.append(bucket.send(self._members, number))

    def _finish(self) -> None:
        if self._always or any(bucket.ready for bucket in self._buckets):
            if self._outdated:
                self._send(only_ready=False)
                self._settle()
            self._send(only_ready=False)
            for bucket, work in zip(self._buckets, self._sent):
                work.wait()
                bucket.deliver()
            # The backward around a nested one has more gradients to come.
            self._armed = running_pass().depth > 0
        self._settle()

    def _settle(self) -> None:
        sent, self._sent = self._sent, []
        self._running = self._outdated = False
        for bucket in self._buckets:
            bucket.ready.clear()
        for work in sent:
            work.wait()


def _on_gradient(
    reducer: weakref.ref[Reducer], bucket: weakref.ref[Bucket], slot: int, leaf: Tensor
) -> None:
    # Parameters hold this hook, and they outlive the wrapper.
    if leaf.grad is not None and (live_reducer := reducer()) and (live_bucket := bucket()):
        live_reducer._note_gradient(live_bucket, slot)
