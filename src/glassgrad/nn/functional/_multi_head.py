"""Multi-head attention, projections included."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_number
from glassgrad.nn.functional._attention import scaled_dot_product_attention
from glassgrad.nn.functional._dropout import dropout
from glassgrad.nn.functional._linear import linear
from glassgrad.nn.functional._softmax import softmax


def _additive(mask: Tensor, name: str, like: Tensor) -> Tensor:
    """A mask to add to the scores: True becomes -inf."""
    if mask.dtype.is_floating_point:
        return mask
    if mask.dtype != gg.bool:
        raise AssertionError(
            f"only bool and floating types of {name} are supported, got {mask.dtype}"
        )
    return like.new_zeros(mask.shape).masked_fill_(mask, -math.inf)


def _merged_mask(
    attn_mask: Tensor | None, key_padding_mask: Tensor | None, query: Tensor, keys: int, heads: int
) -> Tensor | None:
    """One additive mask that broadcasts to (N, heads, L, S)."""
    queries, batch, _ = query.shape
    mask = None
    if attn_mask is not None:
        mask = _additive(attn_mask, "attn_mask", query)
        expected = (queries, keys) if mask.ndim == 2 else (batch * heads, queries, keys)
        if mask.shape != expected:
            raise RuntimeError(
                f"The shape of the {mask.ndim}D attn_mask is {mask.shape}, "
                f"but should be {expected}."
            )
        mask = mask if mask.ndim == 2 else mask.reshape(batch, heads, queries, keys)
    if key_padding_mask is not None:
        if key_padding_mask.shape != (batch, keys):
            raise AssertionError(
                f"Expected key_padding_mask of shape {(batch, keys)}, "
                f"but got {tuple(key_padding_mask.shape)}"
            )
        padding = _additive(key_padding_mask, "key_padding_mask", query)[:, None, None, :]
        mask = padding if mask is None else mask + padding
    return mask


def _check_shapes(query: Tensor, key: Tensor, value: Tensor, width: int, heads: int) -> None:
    shapes = f"query {tuple(query.shape)}, key {tuple(key.shape)} and value {tuple(value.shape)}"
    if query.ndim not in (2, 3) or not query.ndim == key.ndim == value.ndim:
        raise AssertionError(
            f"Expected all unbatched 2D or all batched 3D tensors, but got {shapes}"
        )
    if query.shape[-1] != width:
        raise AssertionError(
            f"was expecting embedding dimension of {width}, but got {query.shape[-1]}"
        )
    if width % heads:
        raise AssertionError(f"embed_dim {width} not divisible by num_heads {heads}")
    if key.shape[:-1] != value.shape[:-1]:
        raise AssertionError(f"key's sequence and batch dims do not match value's: got {shapes}")
    if query.shape[1:-1] != key.shape[1:-1]:
        raise RuntimeError(
            f"query's batch size does not match key's: got {shapes}. Is batch_first right?"
        )


def _project(inputs: Sequence[Tensor], weights: Sequence[Any], bias: Tensor | None) -> list[Tensor]:
    """Queries, keys and values, from one weight that stacks all three or from a weight for each."""
    query, key, value = inputs
    if any(weight is None for weight in weights):
        raise AssertionError("multi-head attention lacks a weight for its input projection")
    if len(weights) == 1:
        if query is key is value:
            return list(linear(query, weights[0], bias).chunk(3, -1))
        weights = weights[0].chunk(3)
    biases: Sequence[Tensor | None] = (None,) * 3 if bias is None else bias.chunk(3)
    return [linear(*operands) for operands in zip(inputs, weights, biases)]


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """The computation of `nn.MultiheadAttention`, on (L, N, E) or unbatched (L, E).

    `is_causal` promises that `attn_mask` is the causal mask. `static_k` and `static_v`, of shape
    (N · heads, S, E / heads), replace the projected keys and values.
    """
    dropout_p = as_number(dropout_p)
    _check_shapes(query, key, value, embed_dim_to_check, num_heads)
    if is_causal and attn_mask is None:
        raise RuntimeError(
            "Need attn_mask if specifying the is_causal hint. "
            "Transformer.generate_square_subsequent_mask makes one."
        )
    if (bias_k is None) != (bias_v is None):
        raise AssertionError("bias_k and bias_v must be given together")
    if bias_k is not None and not (static_k is None and static_v is None):
        raise AssertionError("bias cannot be added to static key or value.")

    separate = (q_proj_weight, k_proj_weight, v_proj_weight)
    projections = separate if use_separate_proj_weight else (in_proj_weight,)
    q, k, v = _project((query, key, value), projections, in_proj_bias)
    batched = query.ndim == 3
    if not batched:
        q, k, v = q.unsqueeze(1), k.unsqueeze(1), v.unsqueeze(1)
        key_padding_mask = None if key_padding_mask is None else key_padding_mask.unsqueeze(0)
    length, batch, width = q.shape
    head_width = width // num_heads

    def split_heads(sequence: Tensor) -> Tensor:
        return sequence.reshape(*sequence.shape[:2], num_heads, head_width).permute(1, 2, 0, 3)

    def attended(projected: Tensor, static: Tensor | None, extra: Tensor | None) -> Tensor:
        parts = [
            split_heads(projected) if static is None else static.unflatten(0, (batch, num_heads))
        ]
        if extra is not None:
            parts.append(split_heads(extra).expand(batch, -1, -1, -1))
        if add_zero_attn:
            parts.append(projected.new_zeros(batch, num_heads, 1, head_width))
        return gg.cat(parts, 2) if len(parts) > 1 else parts[0]

    keys = len(k) if static_k is None else static_k.shape[1]
    causal = is_causal and key_padding_mask is None and not need_weights
    mask = None if causal else _merged_mask(attn_mask, key_padding_mask, q, keys, num_heads)
    q, k, v = split_heads(q), attended(k, static_k, bias_k), attended(v, static_v, bias_v)
    if mask is not None and k.shape[2] > keys:
        mask = gg.constant_pad_nd(mask, (0, k.shape[2] - keys))

    dropout_p = dropout_p if training else 0.0
    weights = None
    if need_weights:
        scores = (q * math.sqrt(1 / head_width)) @ k.mT
        weights = softmax(scores if mask is None else scores + mask, -1)
        weights = dropout(weights, dropout_p) if dropout_p else weights
        mixed = weights @ v
        weights = weights.mean(1) if average_attn_weights else weights
    else:
        mixed = scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal=causal)
    merged = mixed.permute(2, 0, 1, 3).reshape(length, batch, width)
    output = linear(merged, out_proj_weight, out_proj_bias)
    if batched:
        return output, weights
    return output.squeeze(1), None if weights is None else weights.squeeze(0)
