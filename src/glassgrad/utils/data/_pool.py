"""The main process's side of a loader's workers."""

from __future__ import annotations

import collections
import contextlib
import multiprocessing
import multiprocessing.connection
import os
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from glassgrad._dispatch.launches import build_as_another
from glassgrad.utils.data._fetch import Source
from glassgrad.utils.data._worker import Reply, Request, WorkerInfo, serve

# How long workers may take to finish the batch in hand before they are killed.
_GRACE_SECONDS = 1.0
_NO_ITEM = object()
# The next workers inherit these kernels, and do not build them again in each epoch.
_built_by_workers: set[tuple[str, str, int]] = set()


class _Worker:
    """One process, and a pipe each way."""

    def __init__(
        self, context: Any, source: Source, info: WorkerInfo, init: Callable[[int], object] | None
    ) -> None:
        their_requests, self.requests = context.Pipe(duplex=False)
        self.replies, their_replies = context.Pipe(duplex=False)
        # With our copies of its ends closed, the worker's death ends any read or write of ours.
        with their_requests, their_replies:
            arguments = (source, info, init, their_requests, their_replies)
            self.process = context.Process(target=serve, args=arguments, daemon=True)
            self.process.start()

    def send(self, request: Request, item: object = None) -> None:
        with contextlib.suppress(OSError):  # The next read reports that it is dead.
            self.requests.send((request, item))

    def receive(self) -> Any:
        with contextlib.suppress(EOFError, OSError):
            if self.replies.poll():
                return self.replies.recv()
        self.process.join(_GRACE_SECONDS)
        code = self.process.exitcode
        cause = f"killed by signal {-code}" if code and code < 0 else f"exit status {code}"
        raise RuntimeError(
            f"DataLoader worker (pid {self.process.pid}) exited unexpectedly: {cause}. "
            "With num_workers=0, the cause shows in this process."
        )


class WorkerPool:
    """Deals a sampler's items to workers in turn, and returns their batches."""

    def __init__(
        self,
        source: Source,
        *,
        count: int,
        seed: int,
        init: Callable[[int], object] | None,
        context: Any,
        prefetch: int,
        timeout: float,
        in_order: bool,
    ) -> None:
        self._prefetch, self._timeout, self._in_order = prefetch, timeout, in_order
        self._workers: list[_Worker] = []
        # Who owes us a reply, oldest request first.
        self._pending: collections.deque[_Worker] = collections.deque()
        self._items: Iterator[Any] = iter(())
        self.close = weakref.finalize(self, _stop, self._workers, os.getpid())
        if _built_by_workers and (context or multiprocessing).get_start_method() == "fork":
            build_as_another([_built_by_workers.pop() for _ in range(len(_built_by_workers))])
        for index in range(count):
            info = WorkerInfo(index, count, seed + index, source.dataset)
            self._workers.append(_Worker(context or multiprocessing, source, info, init))

    def start(self, items: Iterator[Any]) -> None:
        """Begin a pass over `items`, dropping what remains of the last one."""
        while self._pending:
            self._receive()
        self._items = items
        for worker in self._workers:
            worker.send(Request.RESTART)
        for worker in self._workers * self._prefetch:
            self._deal(worker)

    def next_batch(self) -> Any:
        """Return a batch, raise its worker's error, or raise StopIteration."""
        while self._pending:
            worker, reply, value = self._receive()
            if reply is Reply.EXHAUSTED:
                continue
            self._deal(worker)
            if reply is Reply.BATCH:
                return value
            try:
                raise value
            finally:
                del value  # Else the error and this frame hold each other, and the workers.
        raise StopIteration

    def _deal(self, worker: _Worker) -> None:
        item = next(self._items, _NO_ITEM)
        if item is not _NO_ITEM:
            worker.send(Request.FETCH, item)
            self._pending.append(worker)

    def _receive(self) -> tuple[_Worker, Reply, Any]:
        awaited = [self._pending[0]] if self._in_order else self._pending
        signals = {sign: w for w in awaited for sign in (w.replies, w.process.sentinel)}
        ready = multiprocessing.connection.wait(list(signals), self._timeout or None)
        if not ready:
            raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds")
        worker = signals[ready[0]]
        try:
            reply, value, built = worker.receive()
        except BaseException:
            self.close()  # Half a message may be left in the pipe.
            raise
        self._pending.remove(worker)
        _built_by_workers.update(built)
        return worker, reply, value


def _stop(workers: list[_Worker], owner: int) -> None:
    if os.getpid() != owner:  # A forked child inherits the pool, but not the workers.
        return
    for worker in workers:
        # A full pipe would block the request; such a worker is killed below.
        with contextlib.suppress(OSError, AttributeError):
            os.set_blocking(worker.requests.fileno(), False)
        worker.send(Request.STOP)
    deadline = time.monotonic() + _GRACE_SECONDS
    for worker in workers:
        worker.process.join(max(0.0, deadline - time.monotonic()))
        worker.process.kill()
        worker.process.join()
        worker.requests.close()
        worker.replies.close()
