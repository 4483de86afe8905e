"""Tensors, dtypes and every op: what `glassgrad` exports, and what the layers above build on."""

from math import e, inf, nan, pi

from glassgrad._api import binding as _binding
from glassgrad._api.generated import functions as _api
from glassgrad._api.generated.functions import *  # noqa: F403
from glassgrad._core.devices import OutOfMemoryError, device
from glassgrad._core.dtypes import (
    bfloat16,
    can_cast,
    complex64,
    complex128,
    dtype,
    float16,
    float32,
    float64,
    get_default_dtype,
    int8,
    int16,
    int32,
    int64,
    promote_types,
    set_default_dtype,
    uint8,
    uint16,
    uint32,
    uint64,
)
from glassgrad._core.dtypes import bool_ as bool
from glassgrad._core.grad_mode import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    is_inference_mode_enabled,
    no_grad,
    set_grad_enabled,
)
from glassgrad._core.layout import (
    channels_last,
    channels_last_3d,
    contiguous_format,
    layout,
    memory_format,
    preserve_format,
    sparse_coo,
    sparse_csc,
    sparse_csr,
)
from glassgrad._core.layout import strided_layout as strided
from glassgrad._core.size import Size
from glassgrad._core.tensor import Tensor
from glassgrad._functions.random.generators import Generator, default_generator
from glassgrad._kernels.threads import get_num_threads, set_num_threads
from glassgrad._namespace import publish

half, float, double, cfloat, cdouble = float16, float32, float64, complex64, complex128
short, int, long = int16, int32, int64
legacy_contiguous_format = contiguous_format
newaxis = None

__all__ = [
    "Generator",
    "OutOfMemoryError",
    "Size",
    "Tensor",
    "bfloat16",
    "bool",
    "can_cast",
    "cdouble",
    "cfloat",
    "channels_last",
    "channels_last_3d",
    "complex64",
    "complex128",
    "contiguous_format",
    "default_generator",
    "device",
    "double",
    "dtype",
    "e",
    "enable_grad",
    "float",
    "float16",
    "float32",
    "float64",
    "get_default_dtype",
    "get_num_threads",
    "half",
    "inf",
    "inference_mode",
    "int",
    "int8",
    "int16",
    "int32",
    "int64",
    "is_grad_enabled",
    "is_inference_mode_enabled",
    "layout",
    "legacy_contiguous_format",
    "long",
    "memory_format",
    "nan",
    "newaxis",
    "no_grad",
    "pi",
    "preserve_format",
    "promote_types",
    "set_default_dtype",
    "set_grad_enabled",
    "set_num_threads",
    "short",
    "sparse_coo",
    "sparse_csc",
    "sparse_csr",
    "strided",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]
__all__ += _api.__all__


publish(globals(), "glassgrad")
_binding.name_methods()
