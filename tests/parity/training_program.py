"""The jobs in `training/`. LIBRARY names all of one library's, and LIBRARY.JOB names one."""

import contextlib
import functools
import importlib
import random
import sys
import tempfile

import numpy as np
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


if "glassgrad" not in torch.__version__:
    # TorchMetrics imports torchvision, whose compiled part does not load beside a CPU PyTorch.
    for operator in ("torchvision::nms", "torchvision::qnms"):
        torch.library.define(operator, "(Tensor dets, Tensor scores, float threshold) -> Tensor")

report({f"use_{name}": functools.partial(run, name) for name in sys.argv[1:]})
