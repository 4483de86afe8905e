"""Dropout of elements and of whole channels."""

from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor
from glassgrad._functions.nn.dropout import drop

__all__ = [
    "alpha_dropout",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "feature_alpha_dropout",
]


def _checked(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")
    return p


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zero each element with the probability `p` and scale the others up to match."""
    return drop(input, _checked(p), training, inplace=inplace)


def alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """The dropout that goes with `selu`: it preserves mean 0 and variance 1."""
    return drop(input, _checked(p), training, alpha=True, inplace=inplace)


def feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """`alpha_dropout` of whole channels."""
    return drop(input, _checked(p), training, by_channel=True, alpha=True, inplace=inplace)


def _drop_channels(input: Tensor, p: float, training: bool, inplace: bool, batched: bool) -> Tensor:
    result = drop(
        input if batched else input.unsqueeze(0), p, training, by_channel=True, inplace=inplace
    )
    if inplace:
        return input
    return result if batched else result.squeeze(0)


def _warn_of_rank(name: str, ndim: int, expected: str) -> None:
    warn_at_user(
        f"{name}: Received a {ndim}-D input to {name}, which is deprecated. It drops whole "
        f"channels of {expected} inputs; use dropout to drop single elements."
    )


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels of an (N, C, L) or a (C, L)."""
    _checked(p)
    if input.ndim not in (2, 3):
        raise RuntimeError(
            f"dropout1d: Expected 2D or 3D input, but received a {input.ndim}D input."
        )
    return _drop_channels(input, p, training, inplace, batched=input.ndim == 3)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels of an (N, C, H, W)."""
    _checked(p)
    if input.ndim == 3:
        warn_at_user(
            "dropout2d: Received a 3D input to dropout2d and assuming that channel-wise 1D dropout "
            "behavior is desired: it is read as (N, C, L). Use dropout1d to say so."
        )
    elif input.ndim != 4:
        _warn_of_rank("dropout2d", input.ndim, "4D")
    return _drop_channels(input, p, training, inplace, batched=True)


def dropout3d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels of an (N, C, D, H, W) or a (C, D, H, W)."""
    _checked(p)
    if input.ndim not in (4, 5):
        _warn_of_rank("dropout3d", input.ndim, "4D or 5D")
    return _drop_channels(input, p, training, inplace, batched=input.ndim == 5)
