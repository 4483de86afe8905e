"""The text of a tensor, character for character as PyTorch prints it."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.devices import NUMPY, moved
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._dispatch.exports import method, public
from glassgrad._dispatch.outside import way_out
from glassgrad._graph.tangents import levels_in_force
from glassgrad._graph.views import edge_of


@dataclasses.dataclass
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {
    "default": _Options(),
    "short": _Options(precision=2, edgeitems=2),
    "full": _Options(threshold=math.inf),
}
_options = _Options()


@public
def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Set how tensors print. Above `threshold` elements, only `edgeitems` at each end are shown.

    `profile` is "default", "short" or "full". `sci_mode=None` chooses the notation by the values.
    """
    if profile is not None:
        if profile not in _PROFILES:
            raise ValueError(f"profile must be one of {', '.join(_PROFILES)}, but got {profile!r}")
        vars(_options).update(vars(_PROFILES[profile]))
    given = {
        "precision": precision,
        "threshold": threshold,
        "edgeitems": edgeitems,
        "linewidth": linewidth,
    }
    vars(_options).update({name: value for name, value in given.items() if value is not None})
    _options.sci_mode = sci_mode


class _RealFormat:
    """One notation and one width for all of `values`."""

    def __init__(self, values: Array) -> None:
        self.pattern, self.point = "", ""
        if values.dtype.kind == "f":
            values = values[np.isfinite(values) & (values != 0)]
            self.pattern, self.point = self._notation(values)
        self.width = max((len(self.bare(value)) for value in values.ravel().tolist()), default=1)

    @staticmethod
    def _notation(values: Array) -> tuple[str, str]:
        scientific = _options.sci_mode if values.size else False
        if scientific is None:
            least, most = float(np.abs(values).min()), float(np.abs(values).max())
            scientific = most / least > 1000 or most > 1e8 or least < 1e-4
        if scientific:
            return f".{_options.precision}e", ""
        return (
            (".0f", ".") if (values == np.ceil(values)).all() else (f".{_options.precision}f", "")
        )

    def bare(self, value: Any) -> str:
        return format(value, self.pattern) + (self.point if math.isfinite(value) else "")

    def __call__(self, value: Any) -> str:
        return self.bare(value).rjust(self.width)


class _ComplexFormat:
    def __init__(self, values: Array) -> None:
        self.real, self.imag = _RealFormat(values.real), _RealFormat(values.imag)
        self.width = self.real.width + self.imag.width + 1

    def __call__(self, value: complex) -> str:
        imag = self.imag.bare(value.imag)
        return f"{self.real(value.real)}{'' if imag.startswith('-') else '+'}{imag}j"


def _edges(array: Array, cut: Sequence[bool]) -> Array:
    """The elements that are shown, on the host and in a dtype that Python's numbers match."""
    edge = _options.edgeitems
    for dim, size in enumerate(array.shape):
        if cut[dim]:
            array = array[(slice(None),) * dim + (np.r_[:edge, size - edge : size],)]
    array = moved(array, NUMPY)
    return (
        array
        if array.dtype.kind in "biu"
        else array.astype(complex if array.dtype.kind == "c" else float)
    )


def _nested(
    values: Any, cut: Sequence[bool], text: _RealFormat | _ComplexFormat, indent: int
) -> str:
    if not cut:
        return text(values)
    items = [_nested(value, cut[1:], text, indent + 1) for value in values]
    if cut[0]:
        items.insert(_options.edgeitems, " ..." if len(cut) == 1 and items else "...")
    if len(cut) == 1:
        per_line = max((_options.linewidth - indent) // (text.width + 2), 1)
        items = [", ".join(items[i : i + per_line]) for i in range(0, len(items), per_line)]
    return "[" + ("," + "\n" * max(len(cut) - 1, 1) + " " * (indent + 1)).join(items) + "]"


def _details(tensor: Tensor) -> list[str]:
    """What the elements alone do not tell."""
    details = [] if tensor.device.type == "cpu" else [f"device='{tensor.device}'"]
    default = dtypes.get_default_dtype()
    implied = [default]
    if tensor.is_meta:
        details.append(f"size={tuple(tensor.shape)}")
    elif tensor.numel():
        implied += [
            dtypes.int64,
            dtypes.bool_,
            dtypes.complex128 if default is dtypes.float64 else dtypes.complex64,
        ]
    elif tensor.ndim != 1:
        details.append(f"size={tuple(tensor.shape)}")
    if tensor.dtype not in implied:
        details.append(f"dtype={tensor.dtype}")
    if _has_invalid_history(tensor):
        details.append("grad_fn=<Invalid>")
    elif tensor.grad_fn is not None:
        details.append(f"grad_fn=<{type(tensor.grad_fn).__name__}>")
    elif tensor.requires_grad:
        details.append("requires_grad=True")
    for level in levels_in_force()[-1:]:
        if (tangent := level.of(tensor)) is not None:
            details.append(f"tangent={tangent}")
    return details


def _has_invalid_history(tensor: Tensor) -> bool:
    """Whether it is a view that can no longer be used in a graph, as its base was written to."""
    try:
        edge_of(tensor)
    except RuntimeError:
        return True
    return False


@method(name="__repr__")
def tensor_repr(self: Tensor) -> str:
    """Return the elements and, where they are not the defaults, the dtype, device and history."""
    name = type(self).__name__
    result = "tensor(" if name in ("Tensor", "Parameter") else f"{name}("
    indent = len(result)
    return with_details(result + describe(self, indent), _details(self), indent)


def describe(tensor: Tensor, indent: int) -> str:
    """The elements in brackets, for text that starts at the column `indent`."""
    if tensor.is_meta:
        return "..."
    if not tensor.numel():
        return "[]"
    cut = [
        tensor.numel() > _options.threshold and size > 2 * _options.edgeitems
        for size in tensor.shape
    ]
    shown = _edges(way_out(tensor, "printing"), cut)
    text = _ComplexFormat(shown) if tensor.dtype.is_complex else _RealFormat(shown)
    return _nested(shown.tolist(), cut, text, indent)


def with_details(text: str, details: list[str], indent: int, on_new_line: bool = False) -> str:
    """`text`, then the details on as few lines as they fit, and the closing parenthesis."""
    column = _options.linewidth if on_new_line else len(text) - text.rfind("\n") + 1
    for detail in details:
        if column + len(detail) + 2 > _options.linewidth:
            text, column = f"{text},\n{' ' * indent}{detail}", indent + len(detail)
        else:
            text, column = f"{text}, {detail}", column + len(detail) + 2
    return text + ")"
