"""Whatever stops a training step, the thread's modes are as before and the next step is right."""

import contextlib
import inspect
import itertools
import sys

import numpy as np
import pytest

import glassgrad as gg
from glassgrad._core.state import State, local
from glassgrad._kernels import buffers

SCRATCH = {"invalid", "kernel"}


def modes():
    return {name: getattr(local.state, name) for name in set(State.__slots__) - SCRATCH}


@pytest.fixture(autouse=True)
def fresh_state():
    outer, local.state = local.state, State()
    with np.errstate():
        yield
    local.state = outer


class Twice(gg.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


class Trainer:
    def __init__(self, width=3):
        self.start = gg.linspace(-1, 1, width * width).view(width, width)
        self.weight = self.start.clone().requires_grad_()
        self.optimizer = gg.optim.SGD([self.weight], lr=0.1)

    def step(self, meddle=lambda hidden: hidden):
        self.optimizer.zero_grad()
        hidden = Twice.apply(self.start @ self.weight)
        kept = hidden * hidden
        hidden[0] = self.weight[1]
        hidden.register_hook(lambda grad: grad + 1)
        (meddle(hidden).tanh() * kept).sum().backward()
        gg.nn.utils.clip_grad_norm_(self.weight, 1)
        self.optimizer.step()

    def first_step(self):
        with gg.no_grad():
            self.weight.copy_(self.start)
        self.step()
        return self.weight.tolist()


@contextlib.contextmanager
def before_each_call(action):
    """Run `action` at the places where Python can run a signal handler or the collector."""

    def watch(frame, event, _):
        # An exception in a generator that is being closed goes nowhere.
        if event in ("call", "c_return") and not frame.f_code.co_flags & inspect.CO_GENERATOR:
            if "glassgrad" in frame.f_globals["__name__"] or "numpy" in frame.f_globals["__name__"]:
                action(frame)

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


def test_ctrl_c_at_every_point_of_a_step():
    trainer, before = Trainer(), modes()
    expected = trainer.first_step()
    for point in itertools.count():
        countdown, where = itertools.count(point, -1), []

        def interrupt(frame, countdown=countdown, where=where):
            if next(countdown) == 0:
                where.append(f"{frame.f_code.co_filename}:{frame.f_lineno}")
                raise KeyboardInterrupt

        with contextlib.suppress(KeyboardInterrupt), before_each_call(interrupt):
            trainer.step()
            assert not where, "the interrupt was swallowed"
            break
        assert modes() == before, where
        assert trainer.first_step() == expected, where
    assert point > 100


def test_ops_work_in_a_signal_handler_or_finalizer_at_every_point_of_a_step():
    trainer, totals = Trainer(), []
    expected = Trainer().first_step()

    def handler(_):
        x = gg.ones(2)
        x[0] = 3
        totals.append((x * x).sqrt().mul_(2).sum().item())

    with before_each_call(handler):
        trainer.step()
    assert set(totals) == {8} and trainer.weight.tolist() == expected


def fail(*_):
    raise ZeroDivisionError


class FailsForward(gg.autograd.Function):
    forward = staticmethod(fail)


class FailsBackward(Twice):
    backward = staticmethod(fail)


def failing_to_unpack(hidden):
    with gg.autograd.graph.saved_tensors_hooks(lambda x: x, fail):
        return hidden.sin()


def failing_to_pack(hidden):
    with gg.autograd.graph.saved_tensors_hooks(fail, fail):
        return hidden.sin()


FAULTS = {
    "forward": FailsForward.apply,
    "backward": FailsBackward.apply,
    "tensor hook": lambda hidden: (hidden.register_hook(fail), hidden)[1],
    "node hook": lambda hidden: (hidden.grad_fn.register_hook(fail), hidden)[1],
    "pack": failing_to_pack,
    "unpack": failing_to_unpack,
    "checkpoint": lambda h: gg.utils.checkpoint.checkpoint(fail, h, use_reentrant=False),
    "jvp": lambda hidden: gg.func.jvp(fail, (hidden,), (hidden,)),
    "grad": lambda hidden: gg.func.grad(fail)(hidden),
    "vmap": lambda hidden: gg.func.vmap(fail)(hidden),
}


@pytest.mark.parametrize("watcher", [contextlib.nullcontext, gg.debug.trace])
@pytest.mark.parametrize("fault", FAULTS)
def test_exception_in_user_code(fault, watcher):
    trainer, before = Trainer(), modes()
    expected = trainer.first_step()
    with pytest.raises(ZeroDivisionError), watcher():
        trainer.step(FAULTS[fault])
    assert modes() == before and trainer.first_step() == expected


def test_memory_error_at_every_large_allocation(monkeypatch):
    trainer, before, allocate = Trainer(200), modes(), buffers.empty
    expected = trainer.first_step()
    for point in itertools.count():
        countdown = itertools.count(point, -1)

        def run_out(*args, countdown=countdown, **kwargs):
            if next(countdown) == 0:
                raise MemoryError
            return allocate(*args, **kwargs)

        with monkeypatch.context() as patch, contextlib.suppress(MemoryError):
            patch.setattr(buffers, "empty", run_out)
            trainer.step()
            break
        assert modes() == before and trainer.first_step() == expected
