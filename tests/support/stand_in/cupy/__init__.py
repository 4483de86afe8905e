"""A stand-in for CuPy, so that the CUDA path can be tested without a GPU.

It computes with NumPy, but has only the names, signatures and ufunc types in `api.json`, refuses
NumPy arrays where CuPy does, and copies the habits in which CuPy differs: reductions give 0-d
arrays, results are C-ordered, indices wrap around, and of repeated indices any may win.
`traffic` counts what would cross the bus or wait for the device.
"""

import sys

import numpy as np

from cupy import _kernels, cuda
from cupy._api import API, fill_module, submodule
from cupy._array import ndarray, traffic, ufunc
from cupy._special_cases import SOLVERS, SPECIAL_CASES
from cupy.cuda import get_default_memory_pool

__all__ = ["cuda", "get_default_memory_pool", "ndarray", "traffic", "ufunc"]
__version__ = API["version"]

cuda.compiler, cuda.Module = _kernels, _kernels.Module
fill_module(sys.modules[__name__], np, SPECIAL_CASES)
linalg = submodule("cupy.linalg", np.linalg, SOLVERS)
fft = submodule("cupy.fft", np.fft)
lib = submodule("cupy.lib", None)
lib.stride_tricks = submodule("cupy.lib.stride_tricks", np.lib.stride_tricks, SPECIAL_CASES)
