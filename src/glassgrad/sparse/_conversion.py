"""A sparse tensor's parts, and the same elements in another layout, dtype or place."""

from __future__ import annotations

import copy
import functools
from typing import Any

from glassgrad import _api as gg
from glassgrad._core import layout as layouts
from glassgrad._core.layout import sparse_coo, sparse_csc, sparse_csr
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, twin
from glassgrad._functions.creation.placement import finished
from glassgrad._graph.node import set_edge
from glassgrad._graph.sparse import is_sparse, parts_of, refuse_sparse
from glassgrad._table.generated.views import alias
from glassgrad._tensor.printing import describe, with_details
from glassgrad.sparse._creation import sparse_compressed_tensor, sparse_coo_tensor
from glassgrad.sparse._entries import (
    add_into,
    assemble,
    in_sparse_form,
    is_recorded,
    linear_map,
    merged,
    stored,
    terms,
    values_at,
    whole,
    with_history,
)
from glassgrad.sparse._pattern import Pattern
from glassgrad.sparse._routes import handles

_TITLES = {sparse_coo: "Sparse", sparse_csr: "SparseCsr", sparse_csc: "SparseCsc"}
_KINDS = {sparse_coo: "coordinate", sparse_csr: "row compressed", sparse_csc: "column compressed"}
_NODES = {
    sparse_coo: "ToSparseBackward1",
    sparse_csr: "ToSparseCsrBackward0",
    sparse_csc: "ToSparseCscBackward0",
}


def pattern_in(layout: layouts.layout, tensor: Tensor, caller: str) -> Pattern:
    """The pattern of a tensor that has to have this layout."""
    if tensor.layout is not layout:
        raise RuntimeError(
            f"{caller} expected sparse {_KINDS[layout]} tensor layout but got "
            f"{_TITLES.get(tensor.layout, 'Strided')}"
        )
    return stored(tensor)[0]


def require_coalesced(pattern: Pattern, part: str) -> None:
    if not pattern.is_coalesced:
        raise RuntimeError(
            f"Cannot get {part} on an uncoalesced tensor, please call .coalesce() first"
        )


def values(tensor: Tensor) -> Tensor:
    pattern, found = stored(tensor)
    require_coalesced(pattern, "values")
    if is_recorded(tensor) and pattern.merged()[0].count != pattern.count:
        raise RuntimeError(
            "values() cannot be differentiated, because this tensor has an index twice. Build it "
            "with sparse_coo_tensor(), and call coalesce()."
        )
    # A write to these values would not enter the history of `tensor`. A view that is made with
    # grad mode off refuses the writes that need recording.
    with gg.no_grad():
        found = alias(found)
    return with_history(tensor, pattern, found)


def coalesce(tensor: Tensor) -> Tensor:
    pattern = pattern_in(sparse_coo, tensor, "coalesce")
    if pattern.is_coalesced and pattern.merged()[0] is pattern:
        return tensor
    return linear_map(tensor, "CoalesceBackward0", merged)


def to_sparse(tensor: Tensor, layout: layouts.layout, sparse_dim: int | None) -> Tensor:
    if layout not in _NODES:
        raise RuntimeError(f"to_sparse: expected a sparse layout, but got {layout}")
    own = tensor.sparse_dim() if is_sparse(tensor) else tensor.ndim
    dims = own if sparse_dim is None else sparse_dim
    if layout is not sparse_coo and dims != 2:
        raise NotImplementedError(f"{layout} takes two sparse dimensions, but this has {dims}")
    if is_sparse(tensor):
        if dims != own:
            refuse_sparse("Changing sparse_dim()")
        if tensor.layout is layout:
            return tensor
        return linear_map(tensor, _NODES[layout], functools.partial(merged, layout=layout))
    if not min(1, own) <= dims <= own:
        raise RuntimeError(f"to_sparse: sparse_dim argument must be in [1, {own}], but got {dims}")
    present = tensor != 0
    present = present.flatten(dims).any(-1) if dims < own else present
    indices = present.nonzero().t().contiguous()
    pattern = Pattern(indices, tensor._sizes[:dims], is_coalesced=True).merged(layout)[0]
    return in_sparse_form(tensor, pattern, _NODES[layout])


def to_dense(tensor: Tensor, masked_grad: bool) -> Tensor:
    if not masked_grad:
        return whole(tensor)
    pattern, found = terms(tensor)
    return add_into(found.new_zeros(tensor._sizes), pattern, found)


def sparse_mask(tensor: Tensor, mask: Tensor) -> Tensor:
    pattern = stored(mask)[0].merged()[0]
    if tensor.shape != mask.shape:
        raise RuntimeError(
            f"sparse_mask(): operands have incompatible sizes; self has size {list(tensor.shape)} "
            f"but mask has size {list(mask.shape)}"
        )
    return assemble(pattern, values_at(tensor, pattern), "SparseMaskBackward0")


handles("__dlpack__")(lambda *args, **kwargs: refuse_sparse("DLPack"))


@handles("layout")
def _layout(tensor: Tensor) -> Any:
    return parts_of(tensor).pattern.layout


@handles("device")
def _device(tensor: Tensor) -> Any:
    return parts_of(tensor).values.device


@handles("detach", "data")
def _detach(input: Tensor) -> Tensor:
    if local.state.dual_level < 0:
        return twin(input)
    pattern, found = stored(input)
    return assemble(pattern, found.detach())


@handles("detach_")
def _detach_(input: Tensor) -> Tensor:
    set_edge(input, None)
    return input


@handles("clone")
def _clone(input: Tensor, *, memory_format: Any = None) -> Tensor:
    if memory_format not in (None, layouts.preserve_format):
        raise RuntimeError(f"unsupported memory format option {memory_format}")
    return linear_map(input, "CloneBackward0", lambda *parts: parts)


@handles("to")
def _to(tensor: Tensor, *args: Any, **options: Any) -> Tensor:
    args = tuple(stored(arg)[1] if is_sparse(arg) else arg for arg in args)
    if not is_sparse(tensor):
        return tensor.to(*args, **options)
    probe = stored(tensor)[1][:0]
    if (converted := probe.to(*args, **options)) is probe:
        return tensor
    if converted.is_meta:
        refuse_sparse("The meta device")

    def convert(pattern: Pattern, found: Tensor) -> tuple[Pattern, Tensor]:
        if converted.dtype._category < found.dtype._category:  # Rounding is not linear.
            pattern, found = merged(pattern, found)
        if converted.device != found.device:
            pattern = pattern.with_indices(
                pattern.indices.to(converted.device), pattern.is_coalesced
            )
        return pattern, found.to(*args, **options)

    return linear_map(tensor, "ToCopyBackward0", convert, lambda x: x.to(*args, **options))


@handles("zeros_like", "empty_like")
def _zeros_like(
    input: Tensor, *, requires_grad: bool = False, layout: Any = None, **options: Any
) -> Tensor:
    pattern, found = stored(input)
    found = gg.zeros_like(found[:0], **options)
    if layout is layouts.strided_layout:
        return found.new_zeros(input.shape, requires_grad=requires_grad)
    indices = pattern.indices[:, :0].to(found.device, copy=True)
    empty = assemble(pattern.with_indices(indices), found)
    return finished(to_sparse(empty, layout or pattern.layout, None), requires_grad)


def as_saved(tensor: Tensor) -> tuple[layouts.layout, tuple[Any, ...]]:
    """The layout and the parts, as a checkpoint of PyTorch's has them."""
    pattern, found = stored(tensor)
    if pattern.layout is sparse_coo:
        return sparse_coo, (pattern.indices, found, tensor.shape, pattern.is_coalesced)
    found.requires_grad_(tensor.requires_grad)
    return pattern.layout, (*pattern.compressed(), found, tensor.shape)


def from_saved(layout: layouts.layout, parts: tuple[Any, ...]) -> Tensor:
    if layout is sparse_coo:
        is_coalesced = len(parts) > 3 and parts[3] is True
        return sparse_coo_tensor(parts[0], parts[1], parts[2], is_coalesced=is_coalesced)
    starts, plain, found, size = parts
    return sparse_compressed_tensor(
        starts, plain, found.detach(), size, layout=layout, requires_grad=found.requires_grad
    )


def rebuild_sparse_tensor(cls: type[Tensor], saved: tuple[Any, Any], requires_grad: bool) -> Tensor:
    """Make the sparse tensor that a plain pickle describes."""
    return Tensor._make_subclass(cls, from_saved(*saved), requires_grad)


rebuild_sparse_tensor.__module__ = "glassgrad.serialization"


@handles("__reduce_ex__")
def _reduce(tensor: Tensor, protocol: Any) -> tuple[Any, ...]:
    parts = (type(tensor), as_saved(tensor), tensor.requires_grad)
    return rebuild_sparse_tensor, parts, vars(tensor) or None


@handles("__deepcopy__")
def _deepcopy(tensor: Tensor, memo: dict[Any, Any]) -> Tensor:
    if not tensor.is_leaf:
        raise RuntimeError(
            "Only Tensors created explicitly by the user (graph leaves) support the deepcopy "
            "protocol at the moment. Call detach() first."
        )
    result = Tensor._make_subclass(type(tensor), tensor.detach().clone(), tensor.requires_grad)
    memo[id(tensor)] = result
    result._grad = copy.deepcopy(tensor._grad, memo)
    vars(result).update(copy.deepcopy(vars(tensor), memo))
    return result


@handles("__repr__")
def _repr(tensor: Tensor) -> str:
    pattern, found = stored(tensor)
    parts = {"indices": pattern.indices}
    if pattern.layout is not sparse_coo:
        major, minor = ("row", "col") if pattern.layout is sparse_csr else ("col", "row")
        parts = dict(zip((f"c{major}_indices", f"{minor}_indices"), pattern.compressed()))
    lines, indent = [], len("tensor(")
    for name, part in (parts | {"values": found}).items():
        head = f"{name}=tensor("
        size = "" if part.numel() else f", size={tuple(part.shape)}"
        lines.append(f"{head}{describe(part, indent + len(head))}{size})")
    details = [] if found.is_cpu else [f"device='{found.device}'"]
    details += [f"size={tuple(tensor.shape)}", f"nnz={pattern.count}"]
    default = gg.get_default_dtype()
    complex_default = gg.complex128 if default is gg.float64 else gg.complex64
    if tensor.dtype not in (default, complex_default, gg.int64, gg.bool):
        details.append(f"dtype={tensor.dtype}")
    details.append(f"layout={pattern.layout}")
    if tensor.grad_fn is not None:
        details.append(f"grad_fn=<{type(tensor.grad_fn).__name__}>")
    elif tensor.requires_grad:
        details.append("requires_grad=True")
    text = "tensor(" + f",\n{' ' * indent}".join(lines)
    return with_details(text, details, indent, on_new_line=pattern.layout is sparse_coo)
