"""Linear and bilinear maps."""

from __future__ import annotations

from glassgrad import _api as gg
from glassgrad._core.errors import check_expands
from glassgrad._core.tensor import Tensor
from glassgrad._functions.nn.convolution import shape_of
from glassgrad._table.generated.linear import linear_with_bias, linear_without_bias

__all__ = ["bilinear", "grouped_mm", "linear"]


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`, for an input of `(..., in)` and a weight of `(out, in)`."""
    try:
        if len(matrix := weight._sizes) == 2 and input._sizes:
            if bias is None:
                return linear_without_bias(input, weight)
            if bias._sizes == matrix[:1]:
                return linear_with_bias(bias, input, weight)
    except AttributeError:
        for name, given in (("input", input), ("weight", weight), ("bias", bias)):
            if given is not None or name != "bias":
                shape_of(given, name)
        raise
    return _any_linear(input, weight, bias)


def _any_linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    given, matrix = shape_of(input, "input"), shape_of(weight, "weight")
    if not given or not matrix:
        raise RuntimeError(
            "both arguments to linear need to be at least 1D, but they are "
            f"{len(given)}D and {len(matrix)}D"
        )
    product = linear_without_bias(input, weight) if len(matrix) == 2 else input @ weight.t()
    if bias is None:
        return product
    check_expands(shape_of(bias, "bias"), product._sizes)
    return product + bias


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input1 @ weight[k] @ input2 + bias[k]` for each `k`, with a weight of `(out, in1, in2)`."""
    first, second = shape_of(input1, "input1"), shape_of(input2, "input2")
    if not first or not second or first[:-1] != second[:-1]:
        raise RuntimeError(
            f"bilinear(): input batch dimensions do not match: got {list(first)} and {list(second)}"
        )
    if shape_of(weight, "weight")[1:] != (first[-1], second[-1]):
        raise RuntimeError(
            f"bilinear(): input size does not match weight size: got {first[-1]} and {second[-1]} "
            f"for a weight of {list(weight.shape)}"
        )
    if bias is not None and shape_of(bias, "bias") != weight.shape[:1]:
        raise RuntimeError(
            f"bilinear(): bias size does not match weight size: got {list(bias.shape)} "
            f"but expected {len(weight)}"
        )
    halfway = linear(input2, weight.flatten(0, 1)).view(*first[:-1], *weight.shape[:2])
    result = (halfway @ input1.unsqueeze(-1)).squeeze(-1)
    return result.clone() if bias is None else result + bias


def grouped_mm(
    mat_a: Tensor,
    mat_b: Tensor,
    *,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: gg.dtype | None = None,
) -> Tensor:
    """One product for each group, as in a mixture of experts.

    A 3-D operand has a matrix for each group. A 2-D one is cut where `offs` says that each group
    ends: by the rows of `mat_a`, the columns of `mat_b`, or the inner dimension if both are 2-D.
    Rows or columns past the last group are zeros.
    """
    if bias is not None:
        raise RuntimeError("Bias not supported yet: add it to the result of grouped_mm")
    if out_dtype not in (None, mat_a.dtype):
        raise RuntimeError("Grouped gemm output dtype must match `mat_a` dtype")
    if not {mat_a.ndim, mat_b.ndim} <= {2, 3}:
        raise RuntimeError(f"mat_a and mat_b must be 2d or 3d, not {mat_a.ndim}d and {mat_b.ndim}d")
    if (offs is None) != (mat_a.ndim == mat_b.ndim == 3):
        raise RuntimeError("Have to provide offsets if there is a 2d matrix, and otherwise none")
    if offs is None:
        return gg.bmm(mat_a, mat_b)
    if offs.dtype is not gg.int32 or offs.ndim != 1:
        raise RuntimeError(f"Offsets have to be int32 and 1d, not {offs.dtype} and {offs.ndim}d")
    ends = offs.tolist()
    if mat_a.ndim == mat_b.ndim:
        pairs = zip(_groups(mat_a, 1, ends), _groups(mat_b, 0, ends))
        return gg.stack([a @ b for a, b in pairs])
    dim, cut, each = (0, mat_a, mat_b) if mat_a.ndim == 2 else (1, mat_b, mat_a)
    if len(each) != len(ends):
        raise RuntimeError(f"matrix batch sizes have to match: {len(each)} and {len(ends)} offsets")
    parts = [m @ part if dim else part @ m for part, m in zip(_groups(cut, dim, ends), each)]
    rest = [mat_a.shape[-2], mat_b.shape[-1]]
    rest[dim] -= ends[-1] if ends else 0
    return gg.cat([*parts, mat_a.new_zeros(rest)], dim)


def _groups(matrix: Tensor, dim: int, ends: list[int]) -> tuple[Tensor, ...]:
    sizes = [end - start for start, end in zip([0, *ends], [*ends, matrix.shape[dim]])]
    if min(sizes) < 0:
        raise RuntimeError(f"Offsets must rise to at most {matrix.shape[dim]}, but are {ends}")
    return tuple(matrix.split(sizes, dim)[:-1])
