"""The jobs in `tutorials/`, which use the libraries together. Name a file, or FILE.JOB."""

import contextlib
import functools
import importlib
import os
import random
import sys
import tempfile

os.environ["USE_HUB_KERNELS"] = "0"

import numpy as np
import support.oracle_torchvision  # noqa: F401
import torch
from support.comparisons import report


def run(job):
    for seed in (torch.manual_seed, np.random.seed, random.seed):
        seed(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return job()


def jobs_of(name):
    file, _, only = name.partition(".")
    jobs = importlib.import_module(f"libraries.tutorials.{file}").JOBS
    return {f"{file}.{job}": jobs[job] for job in ([only] if only else jobs)}


if __name__ == "__main__":
    jobs = {key: job for name in sys.argv[1:] for key, job in jobs_of(name).items()}
    del sys.argv[1:]
    report({f"use_{key}": functools.partial(run, job) for key, job in jobs.items()})
