"""Runs a program's `check_` functions on every rank, and has rank 0 print those that pass."""

import os
import sys
import warnings
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist


def next_line(offset=1):
    frame = sys._getframe(1)
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno + offset}"


def warning_about(*phrases):
    return pytest.warns(torch.GradientWarning, match="(?s)" + ".*".join(phrases))


def run_checks(namespace):
    warnings.simplefilter("error", torch.GradientWarning)
    dist.init_process_group("gloo", timeout=timedelta(seconds=60))
    for name, check in namespace.items():
        if name.startswith("check_"):
            check(dist.get_rank(), dist.get_world_size())
            dist.barrier()
            if dist.get_rank() == 0:
                print(name, flush=True)
    dist.destroy_process_group()
