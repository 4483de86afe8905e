"""A PyTorch-compatible autograd engine that shows its work."""

import typing as _typing

from glassgrad import _api
from glassgrad._api import *  # noqa: F403
from glassgrad._core.errors import GradientWarning as GradientWarning
from glassgrad._core.errors import NanGradientWarning as NanGradientWarning
from glassgrad._core.errors import OverwrittenValueWarning as OverwrittenValueWarning
from glassgrad._core.errors import RecomputationWarning as RecomputationWarning
from glassgrad._core.errors import SingularPointWarning as SingularPointWarning
from glassgrad._core.errors import StaleGraphWarning as StaleGraphWarning
from glassgrad._core.errors import UntrainedParameterWarning as UntrainedParameterWarning
from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad._namespace import publish as _publish
from glassgrad._version import VERSION as _VERSION

__version__ = _VERSION

# These, and every subpackage, load when they are first used.
_LAZY = {
    "GradScaler": "compat.amp",
    "are_deterministic_algorithms_enabled": "compat.settings",
    "autocast": "compat.amp",
    "binary_cross_entropy_with_logits": "_algorithms.losses",
    "clear_autocast_cache": "compat.amp",
    "compile": "compat.compiler",
    "cond": "_algorithms.control_flow",
    "dsmm": "sparse._products",
    "get_autocast_cpu_dtype": "compat.amp",
    "get_autocast_dtype": "compat.amp",
    "get_autocast_gpu_dtype": "compat.amp",
    "get_deterministic_debug_mode": "compat.settings",
    "get_device_module": "compat._device_modules",
    "get_float32_matmul_precision": "compat.settings",
    "get_num_interop_threads": "compat.settings",
    "is_anomaly_check_nan_enabled": "autograd.anomaly_mode",
    "is_anomaly_enabled": "autograd.anomaly_mode",
    "is_autocast_cache_enabled": "compat.amp",
    "is_autocast_cpu_enabled": "compat.amp",
    "is_autocast_enabled": "compat.amp",
    "is_deterministic_algorithms_warn_only_enabled": "compat.settings",
    "is_warn_always_enabled": "compat.settings",
    "kl_div": "_algorithms.losses",
    "load": "serialization",
    "lobpcg": "_algorithms.eigenpairs",
    "pca_lowrank": "_algorithms.lowrank",
    "save": "serialization",
    "segment_reduce": "_algorithms.segments",
    "set_anomaly_enabled": "autograd.anomaly_mode",
    "set_autocast_cache_enabled": "compat.amp",
    "set_autocast_dtype": "compat.amp",
    "set_autocast_enabled": "compat.amp",
    "set_deterministic_debug_mode": "compat.settings",
    "set_float32_matmul_precision": "compat.settings",
    "set_flush_denormal": "compat.settings",
    "set_num_interop_threads": "compat.settings",
    "set_warn_always": "compat.settings",
    "sparse_compressed_tensor": "sparse",
    "sparse_coo_tensor": "sparse",
    "sparse_csc_tensor": "sparse",
    "sparse_csr_tensor": "sparse",
    "spmm": "sparse",
    "svd_lowrank": "_algorithms.lowrank",
    "use_deterministic_algorithms": "compat.settings",
    "vmap": "func",
    "while_loop": "_algorithms.control_flow",
}
# Private in PyTorch, but graph libraries call them.
_LAZY_PRIVATE = {
    "_assert": "_algorithms.assertions",
    "_assert_async": "_algorithms.assertions",
    "_check": "_algorithms.assertions",
    "_check_tensor_all": "_algorithms.assertions",
    "_check_tensor_all_with": "_algorithms.assertions",
    "_check_with": "_algorithms.assertions",
    "_convert_indices_from_coo_to_csr": "sparse._creation",
    "_convert_indices_from_csr_to_coo": "sparse._creation",
    "_log_softmax_backward_data": "_algorithms.private",
    "_softmax_backward_data": "_algorithms.private",
    "_sample_dirichlet": "_algorithms.private",
    "_shape_as_tensor": "_algorithms.private",
    "_segment_reduce": "_algorithms.segments",
}

if _typing.TYPE_CHECKING:
    from glassgrad import autograd as autograd
    from glassgrad import bridge as bridge
    from glassgrad import compat as compat
    from glassgrad import cuda as cuda
    from glassgrad import debug as debug
    from glassgrad import distributed as distributed
    from glassgrad import distributions as distributions
    from glassgrad import fft as fft
    from glassgrad import func as func
    from glassgrad import hub as hub
    from glassgrad import library as library
    from glassgrad import linalg as linalg
    from glassgrad import nn as nn
    from glassgrad import ops as ops
    from glassgrad import optim as optim
    from glassgrad import overrides as overrides
    from glassgrad import quasirandom as quasirandom
    from glassgrad import random as random
    from glassgrad import serialization as serialization
    from glassgrad import signal as signal
    from glassgrad import sparse as sparse
    from glassgrad import special as special
    from glassgrad import testing as testing
    from glassgrad import utils as utils
    from glassgrad._algorithms.control_flow import cond as cond
    from glassgrad._algorithms.control_flow import while_loop as while_loop
    from glassgrad._algorithms.eigenpairs import lobpcg as lobpcg
    from glassgrad._algorithms.losses import (
        binary_cross_entropy_with_logits as binary_cross_entropy_with_logits,
    )
    from glassgrad._algorithms.losses import kl_div as kl_div
    from glassgrad._algorithms.lowrank import pca_lowrank as pca_lowrank
    from glassgrad._algorithms.lowrank import svd_lowrank as svd_lowrank
    from glassgrad._algorithms.segments import segment_reduce as segment_reduce
    from glassgrad._api.generated.functions import *  # noqa: F403
    from glassgrad.autograd.anomaly_mode import (
        is_anomaly_check_nan_enabled as is_anomaly_check_nan_enabled,
    )
    from glassgrad.autograd.anomaly_mode import is_anomaly_enabled as is_anomaly_enabled
    from glassgrad.autograd.anomaly_mode import set_anomaly_enabled as set_anomaly_enabled
    from glassgrad.compat import accelerator as accelerator
    from glassgrad.compat import amp as amp
    from glassgrad.compat import backends as backends
    from glassgrad.compat import compiler as compiler
    from glassgrad.compat import cpu as cpu
    from glassgrad.compat import jit as jit
    from glassgrad.compat import mps as mps
    from glassgrad.compat import multiprocessing as multiprocessing
    from glassgrad.compat import onnx as onnx
    from glassgrad.compat import profiler as profiler
    from glassgrad.compat import version as version
    from glassgrad.compat._device_modules import get_device_module as get_device_module
    from glassgrad.compat.amp import GradScaler as GradScaler
    from glassgrad.compat.amp import autocast as autocast
    from glassgrad.compat.amp import clear_autocast_cache as clear_autocast_cache
    from glassgrad.compat.amp import get_autocast_cpu_dtype as get_autocast_cpu_dtype
    from glassgrad.compat.amp import get_autocast_dtype as get_autocast_dtype
    from glassgrad.compat.amp import get_autocast_gpu_dtype as get_autocast_gpu_dtype
    from glassgrad.compat.amp import is_autocast_cache_enabled as is_autocast_cache_enabled
    from glassgrad.compat.amp import is_autocast_cpu_enabled as is_autocast_cpu_enabled
    from glassgrad.compat.amp import is_autocast_enabled as is_autocast_enabled
    from glassgrad.compat.amp import set_autocast_cache_enabled as set_autocast_cache_enabled
    from glassgrad.compat.amp import set_autocast_dtype as set_autocast_dtype
    from glassgrad.compat.amp import set_autocast_enabled as set_autocast_enabled
    from glassgrad.compat.compiler import compile as compile
    from glassgrad.compat.settings import *  # noqa: F403
    from glassgrad.func import vmap as vmap
    from glassgrad.serialization import load as load
    from glassgrad.serialization import save as save
    from glassgrad.sparse import sparse_compressed_tensor as sparse_compressed_tensor
    from glassgrad.sparse import sparse_coo_tensor as sparse_coo_tensor
    from glassgrad.sparse import sparse_csc_tensor as sparse_csc_tensor
    from glassgrad.sparse import sparse_csr_tensor as sparse_csr_tensor
    from glassgrad.sparse import spmm as spmm
    from glassgrad.sparse._products import dsmm as dsmm
else:
    # Type checkers cannot follow a computed `__all__`, and would take it for a short one.
    __all__ = [
        "GradientWarning",
        "NanGradientWarning",
        "OverwrittenValueWarning",
        "SingularPointWarning",
        "StaleGraphWarning",
        "UntrainedParameterWarning",
        *_api.__all__,
        *_LAZY,
    ]
    __getattr__ = _lazy_attributes(__name__, _LAZY | _LAZY_PRIVATE)
    _publish(globals())
