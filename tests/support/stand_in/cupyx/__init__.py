"""The part of the stand-in for CuPy that mirrors SciPy."""

import contextlib
import importlib

from cupy._api import submodule
from cupy._special_cases import errors


@contextlib.contextmanager
def errstate(*, linalg):
    before, errors["linalg"] = errors["linalg"], linalg
    try:
        yield
    finally:
        errors["linalg"] = before


scipy = submodule("cupyx.scipy", None)
scipy.__path__ = []
scipy.special = submodule("cupyx.scipy.special", importlib.import_module("scipy.special"))
