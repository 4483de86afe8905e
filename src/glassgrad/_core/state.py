"""What each thread carries from one op to the next."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from glassgrad._core.clock import History
from glassgrad._core.sites import Site, user_site

if TYPE_CHECKING:  # It holds these for the layers above, and never calls them.
    from glassgrad._core.devices import device
    from glassgrad._core.dtypes import dtype
    from glassgrad._graph.node import Node, RunningPass
    from glassgrad._graph.op import Op

# Called as `interceptor(op, args)`. It calls `op.function(*args)` to go on to those below it.
Interceptor = Callable[["Op", tuple[Any, ...]], Any]


class Autocast(NamedTuple):
    """A thread's settings for mixed precision, by kind of device."""

    enabled: frozenset[str] = frozenset()
    dtypes: frozenset[tuple[str, dtype]] = frozenset()  # where they have been set
    keeps_casts: bool = True


class State:
    """One thread's modes. An op reads the thread-local once, and these fields from it."""

    __slots__ = (
        "autocast",
        "backward_pass",
        "caster",
        "capture",
        "check_nan",
        "anomaly",
        "default_devices",
        "dual_level",
        "examiner",
        "forward_grad",
        "grad_asked_for",
        "in_function",
        "inference",
        "interceptors",
        "invalid",
        "last_overflow",
        "multithreading",
        "node_observers",
        "quiet_context",
        "recorders",
        "recording",
        "saved_hooks",
        "strict",
        "view_replay",
    )

    def __init__(self) -> None:
        self.recording = True
        self.forward_grad = True
        # While a level of forward mode is open, backward runs on tensors, which carry tangents.
        self.dual_level = -1
        self.inference = False
        # Inference mode never records, but `is_grad_enabled` there still follows the switches.
        self.grad_asked_for = False
        self.view_replay = False
        self.strict = False
        # Inside `Function.forward`, grad mode is off although the caller's is on.
        self.in_function = False
        self.interceptors: tuple[Interceptor, ...] = ()
        # Each is called as `recorder(node)` once a node is complete.
        self.recorders: tuple[Callable[[Node], None], ...] = ()
        self.autocast = Autocast()
        # The interceptor that applies those settings, unless nothing is to be cast just now.
        self.caster: Any = None
        self.saved_hooks: Any = None
        # Each is called as `observer(node, grad, proceed)` around every node that backward runs.
        self.node_observers: tuple[Callable[[Node, Any, Callable[[], Any]], Any], ...] = ()
        self.backward_pass: RunningPass | None = None
        # While `compile` records a call: what is told of backward, `.grad` and optimizers' steps.
        self.capture: Any = None
        # Under `debug.doctor`: what is told of backward, Functions and warnings. As an
        # interceptor it only looks, so no route that changes a number is taken for its sake.
        self.examiner: Any = None
        self.multithreading = True
        # Anomaly mode: whether it is on, and whether it stops at NaNs.
        self.anomaly = False
        self.check_nan = True
        # From `set_default_device`, then from each open `with device(...)`. The last one counts.
        self.default_devices: tuple[device | None, ...] = (None,)
        # Set when a kernel may have given birth to a NaN, or in backward to an infinity.
        # Whoever clears it checks the values.
        self.invalid = False
        # The last line to make an infinity outside backward, and how many backwards had run.
        self.last_overflow: tuple[Site, int] | None = None
        # Running a call in a ready context takes 0.03 µs, where `np.errstate` takes 1.5.
        context = contextvars.Context()
        context.run(quiet_errors().__enter__)
        # A signal handler or `__del__` may call an op in mid-op, so each op enters a copy.
        self.quiet_context = context.copy


def report_flags(is_nan: bool) -> None:
    """Say that the running kernel may have given birth to a NaN, or else to an infinity."""
    state = local.state
    if is_nan or state.backward_pass is not None:
        state.invalid = True
    else:
        state.last_overflow = user_site(), History.backwards


def quiet_errors() -> np.errstate:
    """NumPy's error state inside ops: no warnings, and a note of each NaN or infinity made."""
    return np.errstate(
        all="call", under="ignore", call=lambda error, _: report_flags(error == "invalid value")
    )


class _Local(threading.local):
    def __init__(self) -> None:
        self.state = State()


local = _Local()
