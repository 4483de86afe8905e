"""The private name that Lightning reads from `torch.profiler.profiler`."""

from glassgrad.compat.profiler._schedules import ProfilerAction as _Action

__all__: list[str] = []


def _default_schedule_fn(step: int) -> _Action:
    return _Action.RECORD
