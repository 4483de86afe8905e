"""Train in threads, in children forked while those run, and in a spawned child; then just end."""

import faulthandler
import multiprocessing
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import glassgrad as gg
from glassgrad._engine import ownership
from glassgrad._graph import journal
from glassgrad.optim import _untrained


def train(_=None):
    start = gg.linspace(-1, 1, 200 * 200).view(200, 200)
    weight = start.clone().requires_grad_()
    optimizer = gg.optim.Adam([weight])
    for _ in range(3):
        optimizer.zero_grad()
        hidden = (start @ weight).tanh()
        hidden[0] = gg.rand(200) * 0
        (hidden * hidden).sum().backward()
        optimizer.step()
    return weight.detach().numpy().tobytes()


def check(expected):
    faulthandler.dump_traceback_later(60, exit=True)
    assert train() == expected


def in_child(method, expected):
    child = multiprocessing.get_context(method).Process(target=check, args=(expected,))
    child.start()
    child.join()
    assert child.exitcode == 0


def hold_every_lock(holding, done):
    with ownership._lock, journal._replay_lock, _untrained._registry_lock:
        holding.set()
        done.wait()


def train_for_ever():
    while True:
        train()


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*multi-threaded.*", DeprecationWarning)
    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(8) as threads:
        (expected,) = set(threads.map(train, range(16)))
    assert train() == expected
    in_child("spawn", expected)
    threading.Thread(target=train_for_ever, daemon=True).start()
    if "fork" in multiprocessing.get_all_start_methods():
        holding, done = threading.Event(), threading.Event()
        threading.Thread(target=hold_every_lock, args=(holding, done), daemon=True).start()
        holding.wait()
        in_child("fork", expected)
        done.set()
        in_child("fork", expected)
    print("done")
