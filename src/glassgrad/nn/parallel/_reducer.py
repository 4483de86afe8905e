"""Averaging gradients across ranks, a bucket at a time, while backward is still running."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Sequence

from glassgrad._core.tensor import Tensor
from glassgrad._engine import queue_callback
from glassgrad._graph.node import running_pass
from glassgrad.distributed._groups import ProcessGroup
from glassgrad.distributed._job import Work
from glassgrad.distributed.algorithms import Join
from glassgrad.nn.parallel._buckets import Bucket, fill_buckets, sum_whole_gradients
from glassgrad.nn.parallel._bypass import BypassWatch


class Reducer:
    """Sends buckets in one fixed order, so ranks agree whichever parameters each has used."""

    def __init__(
        self,
        parameters: Sequence[Tensor],
        sparse: set[int],
        members: ProcessGroup,
        capacity: float,
        always: bool,
    ) -> None:
        self.join: Join | None = None
        self._members = members
        # Whether to take part even in a backward that reaches none of the parameters.
        self._always = always
        self._buckets = fill_buckets(parameters, sparse, members, capacity)
        self._sent: list[Work] = []
        self._armed = self._running = self._outdated = self._piling_up = False
        self._bypass = BypassWatch(members)
        for bucket in self._buckets:
            for slot, parameter in enumerate(bucket.parameters):
                hook = functools.partial(_on_gradient, weakref.ref(self), weakref.ref(bucket), slot)
                weakref.finalize(self, parameter.register_post_accumulate_grad_hook(hook).remove)

    def prepare(self, averaging: bool) -> None:
        """Say whether the next backward averages. Forget any that an exception cut short."""
        if self._running:
            self._settle()
        self._armed, self._piling_up = averaging, not averaging

    def stand_in(self, what: str, number: int) -> None:
        """Answer another rank's backward, with no gradients."""
        if what == "bucket":
            self._buckets[number].send(number, divisor=None).wait()
        else:
            sum_whole_gradients(self._members, None)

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
            if not self._piling_up:
                self._bypass.note(bucket.parameters[slot])
            return
        self._begin()
        # A nested backward, as in checkpointing, can add to a gradient that has already left.
        self._outdated |= slot in bucket.ready
        bucket.ready.add(slot)
        if len(bucket.ready) == len(bucket.parameters):
            self._send(only_ready=True)
        elif self._sent and not self._sent[-1]._done:
            # MPI moves data only while it is being called.
            self._members._job.advance()

    def _announce(self, what: str, number: int = 0) -> int:
        """Return the number of ranks that the mean is over."""
        if self.join is None:
            return self._members.size()
        self.join._announce(self, what, number)
        return self.join._divisor()

    def _send(self, only_ready: bool) -> None:
        for number in range(len(self._sent), len(self._buckets)):
            bucket = self._buckets[number]
            if only_ready and len(bucket.ready) < len(bucket.parameters):
                return
            self._sent.append(bucket.send(number, self._announce("bucket", number)))

    def _finish(self) -> None:
        if self._always or any(bucket.ready for bucket in self._buckets):
            if self._outdated:
                self._send(only_ready=False)
                self._settle()
            self._send(only_ready=False)
            apart: list[Tensor] = []
            for bucket, work in zip(self._buckets, self._sent):
                work.wait()
                apart += bucket.deliver()
            if apart:
                divisor = self._announce("whole gradients")
                totals = sum_whole_gradients(self._members, [p.grad for p in apart])
                for parameter, total in zip(apart, totals):
                    parameter.grad = (total / divisor).to(parameter.device)
            self._bypass.clear()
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
