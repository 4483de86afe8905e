"""With one seed, loaders and samplers give PyTorch's order and leave its random stream."""

import random

import numpy as np
import pytest
import torch

import glassgrad as gg


def noisy(library):
    class Noisy(library.utils.data.Dataset):
        def __len__(self):
            return 7

        def __getitem__(self, index):
            seed = library.utils.data.get_worker_info().seed % 1000
            return np.array(
                [index, seed, random.random(), np.random.rand(), library.rand(()).item()]
            )

    return Noisy()


def distributed(data, **options):
    sampler = data.DistributedSampler(range(11), 4, 3, seed=5, **options)
    sampler.set_epoch(2)
    return sampler


WORKERS = {"shuffle": True, "num_workers": 2, "multiprocessing_context": "fork"}
CASES = {
    "sequential": lambda t, d, g: d.DataLoader(range(7), 3, generator=g),
    "shuffled": lambda t, d, g: d.DataLoader(range(7), 3, shuffle=True, generator=g),
    "workers": lambda t, d, g: d.DataLoader(noisy(t), 2, generator=g, **WORKERS),
    "persistent": lambda t, d, g: d.DataLoader(
        noisy(t), 2, generator=g, persistent_workers=True, **WORKERS
    ),
    "replacement": lambda t, d, g: d.RandomSampler(range(9), True, 70, generator=g),
    "oversampled": lambda t, d, g: d.RandomSampler(range(9), False, 20, generator=g),
    "subset": lambda t, d, g: d.SubsetRandomSampler([5, 7, 9, 11], generator=g),
    "weighted": lambda t, d, g: d.WeightedRandomSampler([1, 2, 3, 4], 9, generator=g),
    "weighted-once": lambda t, d, g: d.WeightedRandomSampler([1, 2, 3, 4], 3, False, generator=g),
    "split": lambda t, d, g: [s.indices for s in d.random_split(range(11), [0.3, 0.3, 0.4], g)],
    "padded-share": lambda t, d, g: distributed(d),
    "trimmed-share": lambda t, d, g: distributed(d, drop_last=True, shuffle=False),
}


@pytest.mark.parametrize("own_generator", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_two_epochs_match(case, own_generator):
    def epochs(library):
        library.manual_seed(3)
        generator = library.Generator().manual_seed(4) if own_generator else None
        source = CASES[case](library, library.utils.data, generator)
        items = [
            item.tolist() if library.is_tensor(item) else item for _ in "12" for item in source
        ]
        return len(source), items, library.rand(2).tolist()

    assert epochs(gg) == epochs(torch)
