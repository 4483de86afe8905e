"""The functions that a checkpoint calls to make tensors. Their arguments come from the file."""

from __future__ import annotations

import math
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from glassgrad import _api as gg
from glassgrad._core import dtypes, layout
from glassgrad._core.layout import MAX_DIMENSIONS
from glassgrad._core.tensor import Tensor
from glassgrad._graph.memory import placed_on, whole_memory
from glassgrad._namespace import find
from glassgrad._tensor.memory import TypedStorage
from glassgrad.nn.parameter import Parameter

# Sizes and strides, in bytes, must fit in a signed 64-bit integer.
_MAX_COUNT = 1 << 59


@dataclass(frozen=True)
class StorageType:
    """Stands for a class such as `torch.FloatStorage`, which only says what a record holds."""

    module: str
    name: str
    dtype: dtypes.dtype


UNTYPED = StorageType("torch.storage", "UntypedStorage", dtypes.uint8)
STORAGE_TYPES = {
    dtype: StorageType("torch", f"{dtype._title}Storage", dtype)
    for dtype in dtypes.BY_NAME.values()
    if dtype not in (dtypes.uint16, dtypes.uint32, dtypes.uint64)
}


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise pickle.UnpicklingError(f"The checkpoint is corrupt: {complaint}.")


def are_counts(values: object) -> bool:
    """Whether `values` could be a shape or its strides."""
    return (
        isinstance(values, (tuple, list))
        and len(values) <= MAX_DIMENSIONS
        and all(type(value) is int and 0 <= value < _MAX_COUNT for value in values)
    )


def _rebuild_tensor(storage: Any, offset: Any, size: Any, stride: Any) -> Tensor:
    return _rebuild_tensor_v2(storage, offset, size, stride, False, None)


def _rebuild_tensor_v2(
    storage: Any,
    offset: Any,
    size: Any,
    stride: Any,
    requires_grad: Any,
    backward_hooks: Any,
    metadata: Any = None,
) -> Tensor:
    require(type(storage) is TypedStorage, "a tensor has no storage")
    return _rebuild_tensor_v3(
        storage, offset, size, stride, requires_grad, backward_hooks, storage.dtype, metadata
    )


def _rebuild_tensor_v3(
    storage: Any,
    offset: Any,
    size: Any,
    stride: Any,
    requires_grad: Any,
    backward_hooks: Any,
    dtype: Any,
    metadata: Any = None,
) -> Tensor:
    require(type(storage) is TypedStorage, "a tensor has no storage")
    require(type(dtype) is dtypes.dtype, "a tensor has no dtype")
    require(
        are_counts(size) and are_counts(stride) and are_counts([offset]),
        f"a size, stride or offset is not a count, or there are over {MAX_DIMENSIONS} dimensions",
    )
    require(len(size) == len(stride), f"size {size} does not match stride {stride}")
    require(math.prod(filter(None, size)) < _MAX_COUNT, f"size {size} overflows")
    elements = storage._vector
    require(
        dtype is elements.dtype or (dtype is not gg.bool and elements.nbytes % dtype.itemsize == 0),
        f"a storage of {elements.nbytes} bytes cannot hold {dtype}",
    )
    flat = whole_memory(elements, dtype)
    span = layout.span(size, stride)
    if span and offset + span > len(flat):
        raise RuntimeError(
            f"The checkpoint is corrupt: size {size}, stride {stride} and offset {offset} are out "
            f"of bounds for a storage of {len(flat)} elements."
        )
    tensor = placed_on(flat, tuple(size), tuple(stride), offset)
    if metadata:
        tensor = _resolved(tensor, metadata, len(flat))
    return tensor.requires_grad_() if requires_grad is True else tensor


def _rebuild_meta_tensor_no_storage(
    dtype: Any, size: Any, stride: Any, requires_grad: Any
) -> Tensor:
    require(type(dtype) is dtypes.dtype, "a tensor has no dtype")
    require(are_counts(size) and are_counts(stride), "a size or stride is not a count")
    require(len(size) == len(stride), f"size {size} does not match stride {stride}")
    tensor = gg.empty_strided(size, stride, dtype=dtype, device="meta")
    return tensor.requires_grad_(requires_grad is True)


def _resolved(tensor: Tensor, metadata: Any, stored: int) -> Tensor:
    """Apply the conjugation or negation that PyTorch keeps as a flag."""
    require(type(metadata) is dict, "a tensor's metadata is not a dict")
    require(math.prod(tensor.shape) <= stored, "a conjugated or negated tensor is expanded")
    tensor = tensor.conj() if metadata.get("conj") is True else tensor
    return -tensor if metadata.get("neg") is True else tensor


def _rebuild_parameter(data: Any, requires_grad: Any, backward_hooks: Any) -> Parameter:
    require(isinstance(data, Tensor), "a parameter has no data")
    return Parameter(data, requires_grad is True)


def _rebuild_parameter_with_state(
    data: Any, requires_grad: Any, backward_hooks: Any, state: Any
) -> Parameter:
    parameter = _rebuild_parameter(data, requires_grad, backward_hooks)
    set_state(parameter, state)
    return parameter


def _rebuild_from_type_v2(rebuild: Any, cls: Any, arguments: Any, state: Any) -> Tensor:
    makers = (
        _rebuild_tensor_v2,
        _rebuild_tensor_v3,
        _rebuild_meta_tensor_no_storage,
        _rebuild_sparse_tensor,
    )
    require(any(rebuild is maker for maker in makers), "a tensor has no data")
    require(isinstance(cls, type) and issubclass(cls, Tensor), "a tensor's class is no Tensor")
    require(type(arguments) is tuple, "a tensor's arguments are not a tuple")
    data = rebuild(*arguments)
    tensor: Tensor = Tensor._make_subclass(cls, data, data.requires_grad)
    set_state(tensor, state)
    return tensor


def _get_layout(name: Any) -> layout.layout:
    require(type(name) is str, "a layout has no name")
    for known in (layout.strided_layout, layout.sparse_coo, layout.sparse_csr, layout.sparse_csc):
        if name == str(known):
            return known
    raise RuntimeError(f"glassgrad lacks the layout {name[:40]!r}, which this checkpoint holds.")


def _rebuild_sparse_tensor(kind: Any, parts: Any) -> Tensor:
    require(type(kind) is layout.layout and type(parts) is tuple, "a sparse tensor has no layout")
    count = 2 if kind is layout.sparse_coo else 3
    require(
        count < len(parts) < 5
        and all(type(part) is Tensor and part.layout is gg.strided for part in parts[:count])
        and are_counts(parts[count]),
        "a sparse tensor lacks its indices, values or size",
    )
    # The indices are copied, so a few bytes must not stand for gigabytes of them.
    require(
        all(part.nbytes <= part.untyped_storage().nbytes() for part in parts[: count - 1]),
        "a sparse tensor's indices are expanded",
    )
    tensor: Tensor = find("sparse._conversion", "from_saved")(kind, parts)
    return tensor


def _get_thnn_function_backend() -> None:
    """Until PyTorch 1.3, every module held a backend, which nothing reads."""


def set_state(target: Any, state: Any) -> None:
    """Restore attributes as pickle does, except that a tensor's own fields stay out of reach."""
    if hasattr(type(target), "__setstate__"):
        target.__setstate__(state)
        return
    attributes, slots = state if type(state) is tuple else (state, None)
    for fields in (attributes, slots):
        require(fields is None or isinstance(fields, dict), "an object's attributes are not a dict")
    if attributes:
        vars(target).update(attributes)
    for name, value in (slots or {}).items():
        require(
            not hasattr(Tensor, name) or not isinstance(target, Tensor), "it sets tensor fields"
        )
        setattr(target, name, value)


FUNCTIONS: dict[tuple[str, str], Callable[..., Any]] = {
    ("torch._utils", "_rebuild_tensor"): _rebuild_tensor,
    ("torch._utils", "_rebuild_tensor_v2"): _rebuild_tensor_v2,
    ("torch._utils", "_rebuild_tensor_v3"): _rebuild_tensor_v3,
    ("torch._utils", "_rebuild_meta_tensor_no_storage"): _rebuild_meta_tensor_no_storage,
    ("torch._utils", "_rebuild_sparse_tensor"): _rebuild_sparse_tensor,
    ("torch._utils", "_rebuild_parameter"): _rebuild_parameter,
    ("torch._utils", "_rebuild_parameter_with_state"): _rebuild_parameter_with_state,
    ("torch._tensor", "_rebuild_from_type_v2"): _rebuild_from_type_v2,
    ("torch.serialization", "_get_layout"): _get_layout,
    ("torch.nn.backends.thnn", "_get_thnn_function_backend"): _get_thnn_function_backend,
}
