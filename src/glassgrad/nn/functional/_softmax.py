"""Softmax and its relatives."""

from glassgrad import _api as gg
from glassgrad._core import dtypes
from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor
from glassgrad._table.generated.softmax import log_softmax_along, softmax_along

__all__ = ["gumbel_softmax", "log_softmax", "softmax", "softmin"]


def _chosen_dim(name: str, input: Tensor, dim: int | None) -> int:
    if dim is not None:
        return dim
    warn_at_user(
        f"Implicit dimension choice for {name} has been deprecated. "
        "Change the call to include dim=X as an argument."
    )
    return 0 if input.ndim in (0, 1, 3) else 1


def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return exp(input), scaled to add up to 1 along `dim`. With `dtype`, cast the input first."""
    if dtype is None and type(dim) is int and type(input) is Tensor:
        if -(ndim := len(input._sizes)) <= dim < ndim:
            return softmax_along(input, dim % ndim)
    return input.softmax(_chosen_dim("softmax", input, dim), dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the logarithm of `softmax`, without its underflow."""
    if dtype is None and type(dim) is int and type(input) is Tensor:
        if -(ndim := len(input._sizes)) <= dim < ndim:
            return log_softmax_along(input, dim % ndim)
    return input.log_softmax(_chosen_dim("log_softmax", input, dim), dtype)


def softmin(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return softmax(-input)."""
    return (-input).softmax(_chosen_dim("softmin", input, dim), dtype)


def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """Draw a relaxed one-hot sample. A `hard` one is one-hot, with the relaxed one's gradient."""
    if eps != 1e-10:
        warn_at_user("`eps` parameter is deprecated and has no effect.")
    noise = -logits.new_empty(logits.shape).exponential_().log()
    relaxed = ((logits + noise) / tau).softmax(dim)
    if not hard:
        return relaxed
    chosen = gg.zeros_like(relaxed).scatter_(dim, relaxed.argmax(dim, keepdim=True), 1.0)
    return chosen - relaxed.detach() + relaxed
