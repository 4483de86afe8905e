"""Streams and events, on CuPy's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from glassgrad._core import devices
from glassgrad._core.devices import DeviceLike, backend_for, ready_backend


def _cuda(device: DeviceLike) -> Any:
    if device is not None and devices.device(device).type != "cuda":
        raise ValueError(f"Expected a cuda device, but got: {device}")
    return backend_for("cuda" if device is None else device).cuda


class Event:
    """A point in a stream, which can be waited for and timed."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise NotImplementedError("glassgrad's CUDA events cannot be shared between processes.")
        self._event = ready_backend().cuda.Event(block=blocking, disable_timing=not enable_timing)
        self._is_timed, self._is_recorded = enable_timing, False

    def record(self, stream: Stream | None = None) -> None:
        """Mark the end of the work that is now in `stream`, or in the current one."""
        self._event.record((stream or current_stream())._stream)
        self._is_recorded = True

    def wait(self, stream: Stream | None = None) -> None:
        """Make later work in `stream`, or in the current one, wait for this event."""
        (stream or current_stream()).wait_event(self)

    def query(self) -> bool:
        """Return whether the work before the event is done."""
        return bool(self._event.done)

    def synchronize(self) -> None:
        """Wait until the work before the event is done."""
        self._event.synchronize()

    def elapsed_time(self, end_event: Event) -> float:
        """Return the milliseconds from this event to `end_event`."""
        if not (self._is_timed and end_event._is_timed):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if not (self._is_recorded and end_event._is_recorded):
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return float(ready_backend().cuda.get_elapsed_time(self._event, end_event._event))


class Stream:
    """A queue of work on the GPU. Use it as `with stream:` or `with cuda.stream(stream):`."""

    def __init__(self, device: DeviceLike = None, priority: int = 0) -> None:
        self._adopt(_cuda(device).Stream(non_blocking=True, priority=priority), priority)

    def _adopt(self, stream: Any, priority: int = 0) -> Stream:
        self._stream, self.priority, self.cuda_stream = stream, priority, int(stream.ptr)
        self.device = devices.device("cuda", ready_backend().cuda.Device().id)
        self._outer: list[Stream] = []
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self.cuda_stream == other.cuda_stream

    def __hash__(self) -> int:
        return hash(self.cuda_stream)

    def __enter__(self) -> Stream:
        self._outer.append(current_stream())
        set_stream(self)
        return self

    def __exit__(self, *exception: object) -> None:
        set_stream(self._outer.pop())

    def query(self) -> bool:
        """Return whether all its work is done."""
        return bool(self._stream.done)

    def synchronize(self) -> None:
        """Wait until all its work is done."""
        self._stream.synchronize()
        devices.raise_deferred()

    def record_event(self, event: Event | None = None) -> Event:
        """Record `event`, or a new one, and return it."""
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Make its later work wait for `event`."""
        self._stream.wait_event(event._event)

    def wait_stream(self, stream: Stream) -> None:
        """Make its later work wait for what is now in `stream`."""
        self.wait_event(stream.record_event())


def current_stream(device: DeviceLike = None) -> Stream:
    """Return the stream that this thread's ops go to."""
    return object.__new__(Stream)._adopt(_cuda(device).get_current_stream())


def default_stream(device: DeviceLike = None) -> Stream:
    """Return the stream that a thread starts with."""
    return object.__new__(Stream)._adopt(_cuda(device).Stream.null)


def set_stream(stream: Stream) -> None:
    """Send this thread's ops to `stream`, after the work that it has already queued."""
    # Backward runs on the caller's stream, and CuPy reuses memory by the stream that made it. Both
    # are safe only because a change of stream keeps the order of the work.
    if stream != (earlier := current_stream()):
        stream.wait_stream(earlier)
    stream._stream.use()


@contextlib.contextmanager
def stream(stream: Stream | None) -> Iterator[None]:
    """Send the ops of a block to `stream`. With None, nothing changes."""
    with stream or contextlib.nullcontext():
        yield
