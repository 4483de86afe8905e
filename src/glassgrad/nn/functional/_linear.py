"""Linear and bilinear maps."""

from __future__ import annotations

from glassgrad._core.errors import check_expands
from glassgrad._core.tensor import Tensor
from glassgrad._functions.nn.convolution import shape_of
from glassgrad._table.generated.linear import linear_with_bias, linear_without_bias

__all__ = ["bilinear", "linear"]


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
