"""`torch.profiler`, recorded from the op stream."""

from __future__ import annotations

import contextlib
import copy
import enum
import json
import os
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

from glassgrad._core.errors import warn_at_user
from glassgrad._namespace import lazy_attributes, publish, rename
from glassgrad.compat.profiler._events import DeviceType, EventList, FunctionEvent
from glassgrad.compat.profiler._schedules import ProfilerAction, Schedule, TraceWriter

if TYPE_CHECKING:
    from glassgrad.compat.profiler._recording import Recording

__all__ = [
    "DeviceType",
    "ProfilerAction",
    "ProfilerActivity",
    "kineto_available",
    "profile",
    "record_function",
    "schedule",
    "supported_activities",
    "tensorboard_trace_handler",
]

_RECORDS = (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE)


class ProfilerActivity(enum.Enum):
    """What a program asks to have profiled."""

    CPU = 0
    XPU = 1
    CUDA = 2


class _Thread(threading.local):
    def __init__(self) -> None:
        self.recordings: list[Recording] = []
        # The blocks that are open, each with its event in every recording.
        self.labels: list[tuple[object, list[tuple[Recording, FunctionEvent]]]] = []


_thread = _Thread()


class record_function(contextlib.ContextDecorator):
    """A context manager and decorator that gives its block a row in any running profile."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name = name

    def __enter__(self) -> Self:
        running = [each for each in _thread.recordings if not each.is_paused]
        if running or _thread.labels:
            events = [(each, each.begin(self.name, is_label=True)) for each in running]
            _thread.labels.append((self, events))
        return self

    def __exit__(self, *exception: object) -> None:
        labels = _thread.labels
        for at in reversed(range(len(labels))):
            if labels[at][0] is self:
                for recording, event in labels.pop(at)[1]:
                    recording.end(event)
                break


class profile(record_function):
    """Record this thread's ops, nodes and labelled blocks, in the steps that `schedule` picks."""

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], Any] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,
        acc_events: bool = False,
        **options: Any,
    ) -> None:
        self.activities = set(activities or supported_activities())
        unmet = [name for name, value in options.items() if value]
        unmet += sorted(map(str, self.activities - supported_activities()))
        if unmet:
            warn_at_user(
                f"The profile times ops on the host, and does nothing for {', '.join(unmet)}.",
                UserWarning,
            )
        self.schedule, self.on_trace_ready, self.acc_events = schedule, on_trace_ready, acc_events
        self.record_shapes, self.profile_memory = record_shapes or with_flops, profile_memory
        self.with_stack, self.with_flops, self.with_modules = with_stack, with_flops, with_modules
        self.step_num = 0
        self.current_action = ProfilerAction.NONE
        self._events = EventList(profile_memory=profile_memory)
        self._metadata: dict[str, Any] = {}
        self._recording: Recording | None = None
        self._step: FunctionEvent | None = None
        self._is_started = False

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        profile.__init__(self)  # The pickles of version 0.1.0 have no state.
        return self

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin, as `with` does."""
        if self._is_started:
            warn_at_user("Profiler is already enabled, so start() does nothing.", UserWarning)
            return
        self._is_started = True
        self._begin_step()

    def stop(self) -> None:
        """End, and hand any unfinished cycle to `on_trace_ready`."""
        self._is_started = False
        self._end_cycle()

    def step(self) -> None:
        """Tell the schedule that the next step begins."""
        self.step_num += 1
        if self._recording is not None and self._step is not None:
            self._recording.end(self._step)
        if self.current_action is ProfilerAction.RECORD_AND_SAVE:
            self._end_cycle()
        if self._is_started:
            self._begin_step()

    def _begin_step(self) -> None:
        from glassgrad.compat.profiler._recording import Recording  # A label alone needs none.

        action = ProfilerAction.RECORD if self.schedule is None else self.schedule(self.step_num)
        self.current_action = action
        if action not in _RECORDS:
            self._end_cycle()
            return
        if self._recording is None:
            earlier = self._events if self.acc_events else ()
            self._events = EventList(earlier, profile_memory=self.profile_memory)
            self._recording = Recording(
                self._events,
                shapes=self.record_shapes,
                memory=self.profile_memory,
                stacks=self.with_stack,
                flops=self.with_flops,
            )
            _thread.recordings.append(self._recording)
        if self.schedule is not None:
            self._step = self._recording.begin(f"ProfilerStep#{self.step_num}", is_label=True)

    def _end_cycle(self) -> None:
        recording, self._recording = self._recording, None
        if recording is not None:
            recording.close()
            _thread.recordings.remove(recording)
            if self.on_trace_ready is not None:
                self.on_trace_ready(self)

    def toggle_collection_dynamic(
        self, enable: bool, activities: Iterable[ProfilerActivity]
    ) -> None:
        """Pause or resume the running cycle."""
        if self._recording is not None and ProfilerActivity.CPU in activities:
            self._recording.is_paused = not enable

    def events(self) -> EventList:
        """Return the events of the last cycle or, with `acc_events`, of all."""
        return copy.copy(self._events)

    def key_averages(
        self, group_by_input_shape: bool = False, *args: Any, **kwargs: Any
    ) -> EventList:
        """Sum the events by name, and by `group_by_input_shape` or `group_by_stack_n`."""
        return self._events.key_averages(group_by_input_shape, *args, **kwargs)

    def add_metadata(self, key: str, value: str) -> None:
        """Add an entry to the Chrome trace."""
        self._metadata[key] = value

    def add_metadata_json(self, key: str, value: str) -> None:
        """`add_metadata`, for a value that is JSON."""
        self._metadata[key] = json.loads(value)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write JSON that Perfetto and chrome://tracing open. A `.gz` path is compressed."""
        self._events.export_chrome_trace(path, self._metadata)

    def export_stacks(
        self, path: str | os.PathLike[str], metric: str = "self_cpu_time_total"
    ) -> None:
        """Write the stacks for a flame graph."""
        if not self.with_stack:
            raise AssertionError("export_stacks() requires with_stack=True")
        self._events.export_stacks(path, metric)


def schedule(*args: Any, **kwargs: Any) -> Callable[[int], ProfilerAction]:
    """Skip `wait` and `warmup` steps, then record `active` steps, `repeat` times or for ever.

    `skip_first` steps come before the first cycle, which has no wait if `skip_first_wait` is set.
    """
    return Schedule(*args, **kwargs)


def tensorboard_trace_handler(*args: Any, **kwargs: Any) -> Callable[[profile], None]:
    """An `on_trace_ready` that writes to `dir_name`. It also takes `worker_name` and `use_gzip`."""
    return TraceWriter(*args, **kwargs)


def supported_activities() -> set[ProfilerActivity]:
    """Return what can be profiled: the CPU."""
    return {ProfilerActivity.CPU}


def kineto_available() -> bool:
    """Return True: libraries ask this before they use `profile`."""
    return True


__getattr__ = lazy_attributes(__name__, path="profiler")
publish(globals())
rename(EventList, __name__, "EventList")
rename(FunctionEvent, __name__, "FunctionEvent")
