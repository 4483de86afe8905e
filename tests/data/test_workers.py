"""A loader's worker processes: what they return, and how they end."""

import multiprocessing
import os
import signal
import threading

import pytest
from support.guarded import needs_compiler
from support.programs import run

import glassgrad as gg
from glassgrad._kernels.kernel import BUILT
from glassgrad.utils import data

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


class Computed(data.Dataset):
    def __init__(self, function, length=6):
        self.function, self.length = function, length

    def __getitem__(self, index):
        return self.function(index)

    def __len__(self):
        return self.length


def loader(dataset, **options):
    return data.DataLoader(dataset, num_workers=2, multiprocessing_context="fork", **options)


@pytest.fixture(autouse=True)
def no_worker_is_left():
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


def test_batches_come_in_order_from_other_processes():
    batches = list(loader(Computed(lambda i: (gg.full((50_000,), i), os.getpid())), batch_size=2))

    assert [rows[:, -1].tolist() for rows, _ in batches] == [[0, 1], [2, 3], [4, 5]]
    assert len({pids[0].item() for _, pids in batches} - {os.getpid()}) == 2
    batches[0][0].add_(1)


def test_workers_start_by_every_method(tmp_path):
    (tmp_path / "script.py").write_text("""\
import multiprocessing, torch

class Noise(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return index + torch.rand(())

if __name__ == "__main__":
    for method in multiprocessing.get_all_start_methods():
        torch.manual_seed(0)
        options = dict(shuffle=True, num_workers=2, multiprocessing_context=method)
        print(list(torch.utils.data.DataLoader(Noise(), 2, **options)))
    unfinished = iter(torch.utils.data.DataLoader(Noise(), num_workers=1))
""")

    lines = run(tmp_path / "script.py").splitlines()

    assert lines == lines[:1] * len(multiprocessing.get_all_start_methods())


def test_streams_of_unequal_length_are_interleaved():
    class Shares(data.IterableDataset):
        def __iter__(self):
            return iter([[0], [1, 2, 3, 4, 5]][data.get_worker_info().id])

    assert list(loader(Shares(), batch_size=None)) == [0, 1, 2, 3, 4, 5]


def test_persistent_workers_survive_an_abandoned_pass():
    kept = loader(Computed(lambda i: (i, os.getpid())), batch_size=None, persistent_workers=True)

    first = next(iter(kept))
    whole = list(kept)

    assert [index for index, _ in whole] == list(range(6))
    assert whole[0] == first


def test_out_of_order_delivery_passes_a_slow_worker():
    gate = multiprocessing.get_context("fork").Event()
    batches = iter(
        loader(Computed(lambda i: i or not gate.wait()), batch_size=None, in_order=False)
    )

    assert next(batches) == 1
    gate.set()
    assert sorted(batches) == [0, 2, 3, 4, 5]


def test_an_error_keeps_its_type_and_traceback_and_the_pass_goes_on():
    batches = iter(loader(Computed(lambda i: i or {}["absent"]), batch_size=None))

    with pytest.raises(KeyError, match=r"worker process 0.\nOriginal Traceback[\s\S]*absent"):
        next(batches)
    assert list(batches) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("sample", "options", "error", "phrase"),
    [
        (lambda _: os.kill(os.getpid(), signal.SIGKILL), {}, RuntimeError, "killed by signal 9"),
        (lambda _: threading.Event().wait(), {"timeout": 0.1}, RuntimeError, "timed out"),
        (lambda _: threading.Lock(), {"batch_size": None}, TypeError, "cannot pickle"),
        (lambda _: b"\xff".decode(), {}, RuntimeError, "Caught UnicodeDecodeError"),
        (int, {"worker_init_fn": lambda _: 1 / 0}, ZeroDivisionError, "worker process 0"),
    ],
    ids=["killed", "stuck", "unpicklable", "awkward-error", "init"],
)
def test_a_failing_worker_never_hangs_the_loader(sample, options, error, phrase):
    with pytest.raises(error, match=phrase):
        list(loader(Computed(sample), **options))


@needs_compiler
def test_the_workers_of_a_later_epoch_inherit_the_kernels_of_earlier_ones():
    def built_for(index):
        before = len(BUILT)
        gg.ones(3, dtype=gg.int16).bitwise_xor(gg.ones(3, dtype=gg.int8))
        return len(BUILT) - before

    context = multiprocessing.get_context("fork")
    loader = data.DataLoader(Computed(built_for, 1), num_workers=1, multiprocessing_context=context)

    assert [count.item() > 0 for _ in range(2) for count in loader] == [True, False]
