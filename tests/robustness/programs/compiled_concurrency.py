"""Threads share one compiled function, and children are forked while they build and replay."""

import faulthandler
import gc
import os
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import glassgrad as gg

WEIGHT = gg.linspace(-1, 1, 64 * 64).view(64, 64).requires_grad_()


def loss_of(x):
    noise = gg.rand(x.shape)
    return (((x @ WEIGHT).tanh() * noise).cumsum(0).square().sum(), noise)


compiled = gg.compile(loss_of)


def check(number):
    x = gg.full((2 + number % 2 * 600, 64), number % 7 / 50)
    loss, noise = compiled(x)
    expected = ((x @ WEIGHT).tanh() * noise).cumsum(0).square().sum()
    found, wanted = (gg.autograd.grad(each, WEIGHT)[0] for each in (loss, expected))
    assert gg.allclose(loss, expected, 1e-4) and (found - wanted).norm() <= 1e-4 * wanted.norm()


def in_child(action):
    if not (child := os.fork()):
        try:
            faulthandler.dump_traceback_later(100, exit=True)
            action()
            os._exit(0)
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def replays_in_the_end():
    assert gc.isenabled() and sys.gettrace() is None
    hits = compiled._compiled.hits
    for _ in range(6):
        check(2)
    assert compiled._compiled.hits > hits


def fork_during_call(number):
    """Stop another thread within its call of this number, and fork."""
    gg.compiler.reset()
    for _ in range(number):
        check(2)
    inside, forked = threading.Event(), threading.Event()

    def stop(frame, event, _):
        if frame.f_code.co_name in ("tanh", "_try") and not inside.is_set():
            inside.set()
            forked.wait()

    thread = threading.Thread(target=lambda: (sys.setprofile(stop), check(2)))
    thread.start()
    inside.wait()
    in_child(replays_in_the_end)
    forked.set()
    thread.join()


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*multi-threaded.*", DeprecationWarning)
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as threads:
        while compiled._compiled.hits < 60:
            assert not compiled._compiled.is_stopped
            list(threads.map(check, range(40)))
        assert gc.isenabled()
        # The first use of a dtype builds kernels.
        sums = threads.map(lambda kind: (-gg.ones(3, dtype=kind)).sum(), [gg.int16, gg.int8] * 2)
        for _ in range(3):
            in_child(lambda: gg.ones(3, dtype=gg.int32).flip(0).sign())
        assert [each.item() for each in sums] == [-3] * 4
    for number in range(3):
        fork_during_call(number)
    print("done")
