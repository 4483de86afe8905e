"""Ctrl-C, a timeout or MemoryError anywhere in `compile` or `vmap` leaves nothing behind."""

import contextlib
import gc
import inspect
import os
import random
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.guarded import needs_compiler

import glassgrad as gg
from glassgrad._core.interrupts import all_modes
from glassgrad._core.state import State, local

# How many of the places that a scenario passes are tried.
POINTS = int(os.environ.get("FAULT_POINTS", 25))
pytestmark = [
    needs_compiler,
    pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning"),
]


class Step:
    """A whole training step, which writes to a buffer and draws."""

    def __init__(self, wrap):
        self.weight = gg.linspace(-1, 1, 9).view(3, 3).requires_grad_()
        self.total, self.scale = gg.zeros(3), 2.0
        self.optimizer = gg.optim.SGD([self.weight], lr=0.1)
        self.function = wrap(self.body)

    def body(self, x):
        self.optimizer.zero_grad()
        hidden = (x @ self.weight * self.scale + gg.rand(3)).tanh()
        self.total.add_(hidden.detach().sum(0))
        loss = hidden.cumsum(0).square().sum()
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def call(self):
        return self.function(gg.linspace(0, 1, 6).view(2, 3))

    def outcome(self, scale):
        gg.manual_seed(0)
        self.scale, self.weight.grad = scale, None
        with gg.no_grad():
            self.weight.copy_(gg.linspace(-1, 1, 9).view(3, 3))
            self.total.zero_()
        parts = [self.call(), self.weight, self.weight.grad, self.total, gg.rand(1)]
        return gg.cat([part.detach().flatten() for part in parts if part is not None]).tolist()


class Forward(Step):
    """Its backward runs outside."""

    def body(self, x):
        self.total.add_(x.sum(0))
        return (x @ self.weight * self.scale + gg.rand(3)).tanh().cumsum(0).square().sum()

    def call(self):
        (loss := super().call()).backward()
        return loss


class Twice(Forward):
    """The second derivative runs the function again, with what it read put back."""

    def call(self):
        loss = Step.call(self)
        return gg.autograd.grad(loss, self.weight, create_graph=True)[0]


class Batched(Step):
    def __init__(self, wrap):
        super().__init__(lambda body: gg.vmap(body, randomness="same"))

    def body(self, row):
        def loss(weight):
            hidden = gg.zeros(3)
            hidden += (row @ weight * self.scale + gg.rand(3)).tanh()
            return hidden.square().sum()

        return gg.func.grad(loss)(self.weight)


class Looped(Batched):
    def body(self, row):
        self.total.add_(1)
        return (row @ self.weight + gg.rand(3)) * self.scale * row.sum().item()


# Each with the number of calls before the one that fails.
SCENARIOS = {
    "first call": (Step, 0),
    "capture": (Step, 1),
    "replay": (Step, 2),
    "capture of a forward": (Forward, 1),
    "replay of a forward": (Forward, 2),
    "second derivative": (Twice, 2),
    "vmap": (Batched, 0),
    "vmap in a loop": (Looped, 0),
}


def time_out(*_):
    raise TimeoutError


def press_ctrl_c():
    signal.getsignal(signal.SIGINT)(signal.SIGINT, None)


def run_out():
    raise MemoryError


@pytest.fixture(autouse=True)
def fresh_state():
    if sys.getprofile() or sys.gettrace():
        pytest.skip("needs both of Python's hooks")
    outer, local.state = local.state, State()
    handlers = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: time_out}
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    with np.errstate():
        yield
    local.state = outer
    for number, handler in before.items():
        signal.signal(number, handler)


def surroundings():
    hooks = sys.gettrace(), signal.getsignal(signal.SIGINT), [*warnings.filters]
    return all_modes(local.state), gc.isenabled(), hooks


def anywhere(frame, event, callee):
    """Where Python runs signal handlers. An exception in a closing generator goes nowhere."""
    if event == "c_return" and callee.__name__ == "__enter__":  # No `with` can guard against it.
        return False
    return event in ("call", "c_return") and not frame.f_code.co_flags & inspect.CO_GENERATOR


def at_an_allocation(frame, event, callee):
    makers = ("empty", "copy", "zeros", "array", "concatenate", "launch", "block_of", "compute")
    return (
        callee.__name__ if event == "c_call" else event == "call" and frame.f_code.co_name
    ) in makers


def run(call, is_place, target=None, fault=None):
    """Make `call`, with `fault` at the place `target`. Return the places that it passed."""
    passed = {}

    def watch(frame, event, callee):
        if frame.f_code.co_filename != __file__ and is_place(frame, event, callee):
            place = frame.f_code, frame.f_lineno, event, frame.f_back.f_code, frame.f_back.f_lineno
            if place not in passed:
                passed[place] = None
                if place == target:
                    fault()

    sys.setprofile(watch)
    try:
        call()
    finally:
        sys.setprofile(None)
    return list(passed)


def drill(scenario, is_place, fault, error):
    kind, calls = SCENARIOS[scenario]

    def prepared():
        program = kind(gg.compile)
        for _ in range(calls):
            program.call()
        program.scale = float("2")  # An equal value has the guards arranged anew.
        return program

    expected = {scale: kind(lambda body: body).outcome(scale) for scale in (2.0, 3.0)}
    prepared().call()
    places, before, raised = run(prepared().call, is_place), surroundings(), 0
    for place in random.Random(0).sample(places, min(POINTS, len(places))):
        program, kept = prepared(), None
        try:
            run(program.call, is_place, place, fault)
        except error as caught:
            kept, raised = caught, raised + 1
        assert surroundings() == before, place
        del kept  # A block that was cut short ends with its traceback.
        assert surroundings() == before, place
        for scale in (3.0, 2.0, 2.0, 2.0):
            assert program.outcome(scale) == pytest.approx(expected[scale], abs=1e-4), place
        assert (
            not getattr(program.function, "_compiled", None) or not program.function._compiled._turn
        )
    return raised / min(POINTS, len(places))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_ctrl_c(scenario):
    assert drill(scenario, anywhere, press_ctrl_c, KeyboardInterrupt) > 0.9


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_memory_error(scenario):
    drill(scenario, at_an_allocation, run_out, MemoryError)


@pytest.mark.parametrize("scenario", ["capture of a forward", "replay", "vmap"])
def test_a_timeout_is_not_taken_for_a_reason_to_run_again(scenario):
    assert drill(scenario, at_an_allocation, time_out, TimeoutError) > 0.9


def test_an_error_that_the_function_catches_is_not_replayed():
    def solve(matrix):
        try:
            return gg.linalg.cholesky(matrix)
        except RuntimeError:
            return matrix * 0

    compiled = gg.compile(solve)
    for sign in (-1, -1, -1, -1, 1):
        assert compiled(gg.eye(2) * sign).tolist() == solve(gg.eye(2) * sign).tolist()


@pytest.mark.parametrize("calls", [0, 1])
def test_an_exception_in_the_function_leaves_it_fit_to_capture(calls):
    compiled, before = gg.compile(lambda x, at: x.index_select(0, at) * 2), surroundings()
    for _ in range(calls):
        compiled(gg.ones(2), gg.tensor([1]))
    with pytest.raises(IndexError):
        compiled(gg.ones(2), gg.tensor([2]))
    assert surroundings() == before
    assert [compiled(gg.ones(2), gg.tensor([1])).item() for _ in range(5)] == [2] * 5
    assert compiled._compiled.hits


def test_a_write_of_an_interrupted_replay_is_undone_or_known_to_older_graphs():
    buffer, weight = gg.ones(2), gg.ones(2, requires_grad=True)
    grow = gg.compile(lambda: buffer.add_(1).sum())
    for _ in range(3):
        grow()
    for place in run(grow, anywhere):
        weight.grad, values, older = None, buffer.tolist(), (weight * buffer).sum()
        with contextlib.suppress(KeyboardInterrupt):
            run(grow, anywhere, place, press_ctrl_c)
        with contextlib.suppress(RuntimeError):
            older.backward()
        assert weight.grad is None or weight.grad.tolist() == values, place


def test_other_threads_warnings_stay_warnings_while_a_backward_is_captured():
    def warn():
        warnings.warn("from another thread", stacklevel=1)

    def watch(frame, event, _):
        if event == "call" and frame.f_code.co_name == "differentiate":
            with ThreadPoolExecutor(1) as threads:
                threads.submit(warn).result()

    (program := Forward(gg.compile)).call()
    with pytest.warns(UserWarning, match="from another thread"):
        sys.setprofile(watch)
        try:
            program.call()
        finally:
            sys.setprofile(None)
    assert program.function._compiled.programs


@pytest.mark.parametrize("size", [3, 16, 312, 624, 700])
@pytest.mark.parametrize("draw", [gg.rand, gg.randn])
def test_a_rerun_warns_only_if_another_thread_has_drawn_during_the_replay(draw, size):
    def second_derivative(on_call):
        compiled = gg.compile(lambda x: (x * x * (noise := draw(size)), noise))
        for _ in range(2):
            compiled(x)
        sys.setprofile(on_call)
        try:
            y, noise = compiled(x)
        finally:
            sys.setprofile(None)
        (slope,) = gg.autograd.grad(y.sum(), x, create_graph=True)
        return gg.allclose(slope, 2 * noise)

    def draw_meanwhile(frame, event, _):
        if event == "call" and frame.f_code.co_qualname == "Tape.run":
            threads.submit(gg.rand, 2).result()

    gg.manual_seed(0)
    x = gg.ones(size, requires_grad=True)
    with ThreadPoolExecutor(1) as threads, warnings.catch_warnings(action="error"):
        threads.submit(int).result()
        assert second_derivative(None)
        with pytest.warns(gg.RecomputationWarning, match="another thread drew"):
            second_derivative(draw_meanwhile)


def test_ctrl_c_leaves_a_generator_open_to_other_threads():
    generator = gg.Generator()
    for place in run(generator.get_state, anywhere):
        with contextlib.suppress(KeyboardInterrupt):
            run(generator.get_state, anywhere, place, press_ctrl_c)
        (thread := threading.Thread(target=generator.get_state, daemon=True)).start()
        thread.join(60)
        assert not thread.is_alive(), place
