"""What a checkpoint calls our classes and functions: always by PyTorch's paths."""

from __future__ import annotations

from types import FunctionType
from typing import Any

from glassgrad import linalg as _linalg  # noqa: F401  (it defines named results too)
from glassgrad._core import dtypes, layout
from glassgrad._core.devices import device
from glassgrad._core.size import Size
from glassgrad._core.tensor import Tensor
from glassgrad._functions.returns import result_classes
from glassgrad._namespace import find, lacks
from glassgrad.nn.parameter import Parameter
from glassgrad.serialization._rebuild import FUNCTIONS, STORAGE_TYPES, UNTYPED

Name = tuple[str, str]

_FORMATS = ("contiguous_format", "preserve_format", "channels_last", "channels_last_3d")

NAMED_RESULTS = {("torch.return_types", name): kind for name, kind in result_classes().items()}

# The parts of the format itself.
BUILT_IN: dict[Name, Any] = {
    **FUNCTIONS,
    # PyTorch has a second class for the results of a call with `out=`.
    **{(module, f"{name}_out"): kind for (module, name), kind in NAMED_RESULTS.items()},
    **NAMED_RESULTS,
    **{(kind.module, kind.name): kind for kind in [UNTYPED, *STORAGE_TYPES.values()]},
    **{("torch", name): dtype for name, dtype in dtypes.BY_NAME.items()},
    **{("torch", name): getattr(layout, name) for name in _FORMATS},
    ("torch", "Size"): Size,
    ("torch", "device"): device,
    ("torch", "Tensor"): Tensor,
    ("torch.nn.parameter", "Parameter"): Parameter,
}
_BUILT_IN_NAMES = {id(value): name for name, value in BUILT_IN.items()}


def torch_name(value: object) -> Name | None:
    """PyTorch's module and name for `value`, if it is one of our classes, functions or dtypes."""
    if id(value) in _BUILT_IN_NAMES:
        return _BUILT_IN_NAMES[id(value)]
    if not isinstance(value, (type, FunctionType)):
        return None
    package, _, path = (value.__module__ or "").partition(".")
    is_public = "._" not in value.__module__ and "." not in value.__qualname__
    if package != "glassgrad" or not is_public or path.partition(".")[0] == "compat":
        return None
    return f"torch.{path}".rstrip("."), value.__qualname__


def is_torch_module(module: str) -> bool:
    return module.partition(".")[0] == "torch"


def resolve(module: str, name: str) -> Any:
    """Our counterpart of a name in one of PyTorch's modules."""
    if (module, name) in BUILT_IN:
        return BUILT_IN[module, name]
    # PyTorch's compiled functions are pickled by these private paths.
    if (module, name) == ("torch._C", "_VariableFunctionsClass"):
        return find("", "")
    path = "nn.functional" if module == "torch._C._nn" else module.partition(".")[2]
    try:
        return find(path, name)
    except (ImportError, AttributeError):
        raise RuntimeError(f"Cannot load this checkpoint: {lacks(f'{module}.{name}')}") from None
