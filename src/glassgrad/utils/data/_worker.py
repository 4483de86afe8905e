"""What runs inside a loader's worker process."""

from __future__ import annotations

import contextlib
import enum
import multiprocessing
import multiprocessing.connection
import pickle
import queue
import random
import signal
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassgrad import _api as gg
from glassgrad._kernels import threads
from glassgrad._kernels.kernel import BUILT
from glassgrad.utils.data._fetch import Fetch, Source


class Request(enum.Enum):
    FETCH = enum.auto()
    RESTART = enum.auto()
    STOP = enum.auto()


class Reply(enum.Enum):
    """A worker answers each FETCH with one of these, in order."""

    BATCH = enum.auto()
    FAILURE = enum.auto()
    EXHAUSTED = enum.auto()


@dataclass(frozen=True)
class WorkerInfo:
    """A worker's number, how many there are, its seed, and its copy of the dataset."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


_current: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """Return the running worker's `id`, `num_workers`, `seed` and `dataset`, or else None."""
    return _current


def serve(
    source: Source,
    info: WorkerInfo,
    init: Callable[[int], object] | None,
    requests: multiprocessing.connection.Connection,
    replies: multiprocessing.connection.Connection,
) -> None:
    """Answer requests until told to stop, or until the main process is gone."""
    global _current
    _current = info
    BUILT.clear()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process to handle.
    threads.set_num_threads(1)
    _seed(info)
    # A pipe holds little, so a thread does the waiting while the next batch is prepared.
    outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_send_all, args=(outbox, replies), daemon=True).start()
    parent = multiprocessing.parent_process()
    assert parent is not None
    fetch: Fetch | None = None
    while parent.sentinel not in multiprocessing.connection.wait([requests, parent.sentinel]):
        try:
            request, item = requests.recv()
        except EOFError:
            return
        if request is Request.STOP:
            return
        if request is Request.RESTART:
            fetch = None
            continue
        try:
            if init is not None:
                init(info.id)
                init = None
            fetch = fetch or source.open()
            outbox.put(_dumps(Reply.BATCH, fetch(item)))
        except StopIteration:
            outbox.put(_dumps(Reply.EXHAUSTED, None))
        except Exception as error:
            outbox.put(_failure(error, info.id))


def _seed(info: WorkerInfo) -> None:
    random.seed(info.seed)
    gg.manual_seed(info.seed)
    # Seeded alike, NumPy's Mersenne Twister would repeat our stream.
    np.random.seed(np.random.SeedSequence([info.id, info.seed - info.id]).generate_state(4))


def _send_all(
    outbox: queue.SimpleQueue[bytes], replies: multiprocessing.connection.Connection
) -> None:
    with contextlib.suppress(OSError):  # The main process has stopped listening.
        while True:
            replies.send_bytes(outbox.get())


def _dumps(reply: Reply, value: object) -> bytes:
    """The reply also lists the kernels that were built since the last."""
    built, BUILT[:] = BUILT[:], []
    return pickle.dumps((reply, value, built), pickle.HIGHEST_PROTOCOL)


class _Verbatim(str):
    """KeyError shows its message's repr, which would put a traceback on one line."""

    def __repr__(self) -> str:
        return str(self)


def _failure(error: Exception, worker: int) -> bytes:
    """An error of the same type, where it can be made from a message, that holds the traceback."""
    original = "".join(traceback.format_exception(error))
    message = (
        f"Caught {type(error).__name__} in DataLoader worker process {worker}.\nOriginal {original}"
    )
    try:
        text = _Verbatim(message) if isinstance(error, KeyError) else message
        reply = _dumps(Reply.FAILURE, type(error)(text))
        pickle.loads(reply)
    except Exception:
        return _dumps(Reply.FAILURE, RuntimeError(message))
    return reply
