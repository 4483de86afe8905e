"""Scaled dot-product attention."""

from __future__ import annotations

import math

import numpy as np

from glassgrad import _api as gg
from glassgrad._core.errors import broadcast_error, check_expands
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._dispatch.arguments import as_float, as_number
from glassgrad._dispatch.namespaces import TENSOR_OPS
from glassgrad._functions.nn.convolution import shape_of
from glassgrad._table.generated.sequences import attend
from glassgrad._table.sequences import attention_weights

__all__ = ["scaled_dot_product_attention"]


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`softmax(scale * query @ key.mT + attn_mask) @ value`, on `(..., position, feature)`.

    A boolean mask is True where a query may attend. A query that may attend nowhere gets zeros.
    With `enable_gqa`, each head of the key and the value serves several of the query's.
    """
    if (
        attn_mask is None
        and type(dropout_p) is float
        and not dropout_p
        and _are_heads(query, key, value)
    ):
        scale = 1 / math.sqrt(query._sizes[3] or 1) if scale is None else as_float(scale)
        return attend(query, key, value, None, bool(is_causal), scale)
    dropout_p, is_causal = as_number(dropout_p), bool(is_causal)
    _check_operands(query, key, value, dropout_p)
    if enable_gqa:
        key, value = _for_each_head(key, query), _for_each_head(value, query)
    leading = [tensor._sizes[:-2] for tensor in (query, key, value)]
    batch, aligned = leading[0], leading[0] == leading[1] == leading[2]
    if not aligned:
        if error := broadcast_error(leading):
            raise error
        batch = np.broadcast_shapes(*leading)
    queries, features = query._sizes[-2:]
    mask = None
    if attn_mask is not None:
        check_expands(shape_of(attn_mask, "attn_mask"), (*batch, queries, key._sizes[-2]))
        mask = _additive(attn_mask, query)
    scale = 1 / math.sqrt(features or 1) if scale is None else as_float(scale)

    if dropout_p:
        weights = attention_weights(TENSOR_OPS, query, key, mask, is_causal, scale)
        return gg.dropout(weights, dropout_p, True) @ value
    if aligned and len(batch) == 2:
        return attend(query, key, value, mask, is_causal, scale)
    if mask is not None and len(batch) > 2:
        mask = _as_heads(mask.view((1,) * (2 - mask.ndim) + mask.shape), batch)
    query, key, value = (_as_heads(x, batch) for x in (query, key, value))
    result = attend(query, key, value, mask, is_causal, scale)
    return result.reshape(*batch, *result.shape[2:])


def _are_heads(query: Tensor, key: Tensor, value: Tensor) -> bool:
    """Whether the operands are as `attend` takes them."""
    if not (isinstance(query, Tensor) and isinstance(key, Tensor) and isinstance(value, Tensor)):
        return False
    asking, keys, values = query._sizes, key._sizes, value._sizes
    return (
        len(asking) == len(keys) == len(values) == 4
        and keys[:3] == values[:3]
        and asking[:2] == keys[:2]
        and asking[3] == keys[3]
    )


def _check_operands(query: Tensor, key: Tensor, value: Tensor, dropout_p: float) -> None:
    shapes = shape_of(query, "query"), shape_of(key, "key"), shape_of(value, "value")
    if (
        min(map(len, shapes)) < 2
        or shapes[0][-1] != shapes[1][-1]
        or shapes[1][-2] != shapes[2][-2]
    ):
        raise RuntimeError(
            "Expected query, key, and value of sizes (..., L, E), (..., S, E) and (..., S, Ev), "
            f"but got {', '.join(str(list(shape)) for shape in shapes)}"
        )
    if not query.dtype == key.dtype == value.dtype:
        raise RuntimeError(
            "Expected query, key, and value to have the same dtype, but got query.dtype: "
            f"{query.dtype} key.dtype: {key.dtype} and value.dtype: {value.dtype} instead."
        )
    if not 0 <= dropout_p <= 1:
        raise RuntimeError(f"dropout probability has to be between 0 and 1, but got {dropout_p}")


def _for_each_head(shared: Tensor, query: Tensor) -> Tensor:
    heads, available = query.size(-3), shared.size(-3)
    if heads == available:
        return shared
    if not available or heads % available:
        raise RuntimeError(
            "Number of heads in key and value must divide the number of heads in query, "
            f"but got {available} and {heads}"
        )
    repeated = (*shared.shape[:-2], heads // available, *shared.shape[-2:])
    return shared.unsqueeze(-3).expand(repeated).flatten(-4, -3)


def _additive(mask: Tensor, query: Tensor) -> Tensor:
    if mask.dtype == gg.bool:
        return gg.where(mask, query.new_zeros(()), -math.inf)
    if mask.dtype not in (query.dtype, gg.float32):
        raise RuntimeError(
            "Expected attn_mask dtype to be bool or float or to match query dtype, but got "
            f"attn_mask.dtype: {mask.dtype} and query.dtype: {query.dtype} instead."
        )
    return mask.to(query.dtype)


def _as_heads(operand: Tensor, batch: Shape) -> Tensor:
    """`operand` broadcast to `batch`, with those dimensions made into two."""
    matrix, heads = operand.shape[-2:], batch[-1] if batch else 1
    return operand.expand(*batch, *matrix).reshape(math.prod(batch[:-1]), heads, *matrix)
