"""Connects an exam to modules and optimizers, which pay nothing for it at other times."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from glassgrad._core.sites import user_site
from glassgrad._core.state import local
from glassgrad.debug._doctor.exam import Exam
from glassgrad.nn import Module
from glassgrad.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

Method = Callable[..., Any]


# A global forward hook would do, but it takes each call the slow way, and `compile` off its tapes.
def _call(original: Method) -> Method:
    def examined_call(self: Module, /, *args: Any, **kwargs: Any) -> Any:
        state = local.state
        exam = state.examiner
        if exam is None or state.capture is not None or state.backward_pass is not None:
            return original(self, *args, **kwargs)
        if exam.calls and not (exam.is_dear or exam.is_look):
            return original(self, *args, **kwargs)
        given = (*args, *kwargs.values()) if kwargs else args
        exam.enter(self, given)
        try:
            result = original(self, *args, **kwargs)
        finally:
            exam.calls.pop()
        exam.leave(self, given, result)
        return result

    return examined_call


def _train(original: Method) -> Method:
    def train(self: Module, mode: bool = True) -> Any:
        exam = local.state.examiner
        if exam is not None and not mode and id(self) in exam.patient.models:
            exam.patient.eval_sites[id(self)] = user_site()
        return original(self, mode)

    return train


def _load_state_dict(original: Method) -> Method:
    def load_state_dict(self: Module, *args: Any, **kwargs: Any) -> Any:
        result = original(self, *args, **kwargs)
        if (exam := local.state.examiner) is not None:
            for tensor in self.parameters():
                exam.patient.loaded.set(tensor, True)
        return result

    return load_state_dict


_TAPS = {"__call__": _call, "train": _train, "load_state_dict": _load_state_dict}


@contextmanager
def connected(exam: Exam) -> Iterator[None]:
    with ExitStack() as undo:
        for name, tap in _TAPS.items():
            original = vars(Module)[name]
            undo.callback(setattr, Module, name, original)
            setattr(Module, name, functools.wraps(original)(tap(original)))
        undo.callback(register_optimizer_step_pre_hook(exam.before_step).remove)
        undo.callback(register_optimizer_step_post_hook(exam.after_step).remove)
        undo.callback(exam.close)
        exam.state.examiner = exam
        exam.sync()
        yield


def _leave_child_alone() -> None:
    if (exam := local.state.examiner) is not None:
        exam.close()


if hasattr(os, "register_at_fork"):  # a data loader's workers
    os.register_at_fork(after_in_child=_leave_child_alone)
