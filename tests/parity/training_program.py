"""The jobs in `training/`. LIBRARY names all of one library's, and LIBRARY.JOB names one."""

import contextlib
import functools
import importlib
import random
import sys
import tempfile

import numpy as np
import support.oracle_torchvision  # noqa: F401
import torch
from support.comparisons import report


def run(name):
    library, _, only = name.partition(".")
    jobs = importlib.import_module(f"parity.training.with_{library}").CASES
    results = {}
    for job in [only] if only else jobs:
        for seed in (torch.manual_seed, np.random.seed, random.seed):
            seed(0)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            results[job] = jobs[job]()
    return results


report({f"use_{name}": functools.partial(run, name) for name in sys.argv[1:]})
