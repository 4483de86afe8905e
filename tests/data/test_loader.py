"""Datasets, samplers and batching, in one process."""

import collections
import itertools

import numpy as np
import pytest

import glassgrad as gg
from glassgrad.utils import data

Point = collections.namedtuple("Point", "x y")


class Stream(data.IterableDataset):
    def __iter__(self):
        return iter(range(5))


def listed(batches):
    return [batch.tolist() for batch in batches]


def test_a_tensor_dataset_is_gathered_as_it_would_be_stacked():
    columns = gg.arange(30.0).view(3, 10).t()
    dataset = data.Subset(data.TensorDataset(columns, gg.arange(10)), [7, -1, 2, 2, 0])

    gathered = data.DataLoader(dataset, 2)
    stacked = data.DataLoader(dataset, 2, collate_fn=lambda rows: data.default_collate(rows))

    for fast, plain in zip(gathered, stacked, strict=True):
        assert type(fast) is type(plain)
        for first, second in zip(fast, plain, strict=True):
            assert first.tolist() == second.tolist()
            assert (first.dtype, first.stride()) == (second.dtype, second.stride())
            first.zero_()
    assert columns.sum() == 435


@pytest.mark.parametrize(
    ("base", "arguments"), [(data.TensorDataset, [gg.ones(2)]), (data.Subset, [[1, 1], [0, 1]])]
)
def test_a_subclass_that_transforms_its_samples_is_asked_for_each(base, arguments):
    class Shifted(base):
        def __getitem__(self, index):
            return index + 10

    assert listed(data.DataLoader(Shifted(*arguments), 2)) == [[10, 11]]


def test_a_huge_sampler_is_lazy():
    sampler = data.RandomSampler(range(3), replacement=True, num_samples=10**10)
    loader = data.DataLoader(range(3), 50, sampler=sampler)

    assert len(loader) == 2 * 10**8
    assert set(next(iter(loader)).tolist()) <= {0, 1, 2}


@pytest.mark.parametrize(
    ("options", "batches"),
    [
        ({"batch_size": 2}, [[0, 1], [2, 3], [4]]),
        ({"batch_size": 2, "drop_last": True}, [[0, 1], [2, 3]]),
        ({"batch_size": None, "collate_fn": gg.tensor}, [0, 1, 2, 3, 4]),
    ],
)
@pytest.mark.parametrize("dataset", [Stream(), range(5)], ids=["stream", "indexed"])
def test_batching(dataset, options, batches):
    assert listed(data.DataLoader(dataset, **options)) == batches


def test_collate_keeps_the_structure_of_samples():
    samples = [{"at": Point(i, i / 2), "row": np.ones(2, "f4"), "tag": ("a", True)} for i in (0, 1)]

    batch = data.default_collate(samples)

    assert (batch["at"].x.dtype, batch["at"].y.dtype) == (gg.int64, gg.float64)
    assert (batch["row"].shape, batch["row"].dtype) == ((2, 2), gg.float32)
    assert batch["tag"][0] == ("a", "a")
    assert batch["tag"][1].dtype is gg.bool


def test_joined_datasets():
    joined = data.ConcatDataset([[0, 1], [], [2]])

    assert [joined[i] for i in range(-3, 3)] == [0, 1, 2] * 2
    assert data.StackDataset(a=joined, b="xyz")[2] == {"a": 2, "b": "z"}
    assert list(Stream() + Stream()) == [0, 1, 2, 3, 4] * 2


def test_ranks_share_a_dataset_equally():
    shares = [list(data.DistributedSampler(range(10), 3, rank)) for rank in range(3)]

    assert [len(share) for share in shares] == [4, 4, 4]
    assert set(itertools.chain(*shares)) == set(range(10))


@pytest.mark.parametrize(
    ("mistake", "error", "phrase"),
    [
        (lambda: data.DataLoader([1], 0), ValueError, "batch_size=0"),
        (lambda: data.DataLoader([], shuffle=True), ValueError, "num_samples=0"),
        (lambda: data.DataLoader([1], shuffle=True, sampler=[0]), ValueError, "mutually exclusive"),
        (lambda: data.DataLoader(Stream(), shuffle=True), ValueError, "unspecified shuffle"),
        (lambda: data.DataLoader([1], num_workers=-1), ValueError, "non-negative"),
        (lambda: setattr(data.DataLoader([1]), "batch_size", 2), ValueError, "should not be set"),
        (lambda: data.TensorDataset(gg.ones(2), gg.ones(3)), AssertionError, r"\[2, 3\]"),
        (lambda: data.random_split(range(5), [2, 2]), ValueError, "4, not 5"),
        (lambda: data.default_collate([[1], [1, 2]]), RuntimeError, "equal size"),
        (lambda: data.default_collate([None]), TypeError, "NoneType"),
    ],
)
def test_mistakes_are_named(mistake, error, phrase):
    with pytest.raises(error, match=phrase):
        mistake()
