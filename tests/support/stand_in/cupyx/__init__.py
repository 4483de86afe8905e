"""The part of the stand-in for CuPy that mirrors SciPy."""

import importlib

from cupy._api import submodule

scipy = submodule("cupyx.scipy", None)
scipy.__path__ = []
scipy.special = submodule("cupyx.scipy.special", importlib.import_module("scipy.special"))
