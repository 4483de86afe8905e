import itertools
import math

import numpy as np
import pytest
import torch

import glassgrad as gg

SHAPES = [(), (0,), (2, 0), (3,), (40,), (2, 17), (2, 2, 3), (1100,), (7, 160), (12, 2, 50)]
DTYPES = ["float32", "float64", "float16", "bfloat16", "int64", "int32", "bool", "complex64"]
OPTIONS = [
    {},
    {"precision": 2, "linewidth": 40},
    {"sci_mode": True},
    {"sci_mode": False},
    {"profile": "short", "threshold": 5},
]


def values_of(rng, shape):
    normal = np.asarray(rng.standard_normal(shape))
    yield normal
    yield np.round(normal * 30)
    yield np.round(normal * 1e4)
    yield normal * 1e-6
    yield np.where(
        normal > 0.5, rng.choice([0, math.nan, math.inf, -math.inf], shape), np.round(normal)
    )


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_tensors_print_character_for_character(options):
    rng = np.random.default_rng(0)
    try:
        for library in (torch, gg):
            library.set_printoptions(**options)
        for shape, dtype in itertools.product(SHAPES, DTYPES):
            for values in values_of(rng, shape):
                if dtype.startswith("int") and not np.isfinite(values).all():
                    continue
                values = np.asarray(values * (1 - 0.5j) if dtype == "complex64" else values)
                want, got = (lib.tensor(values).to(getattr(lib, dtype)) for lib in (torch, gg))
                if dtype == "float64":
                    want, got = want.requires_grad_().clone(), got.requires_grad_().clone()
                assert repr(got) == repr(want)
    finally:
        for library in (torch, gg):
            library.set_printoptions(profile="default")


@pytest.mark.parametrize(
    "name", ["float16", "bfloat16", "float32", "float64", "complex64", "int8", "uint8", "int64"]
)
def test_the_limits_of_dtypes_agree(name):
    info = "iinfo" if "int" in name else "finfo"
    want, got = (getattr(lib, info)(getattr(lib, name)) for lib in (torch, gg))

    assert (repr(got), got.bits, got.min, got.max) == (repr(want), want.bits, want.min, want.max)
