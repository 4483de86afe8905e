"""The older home of `func.functional_call`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor
from glassgrad._namespace import find
from glassgrad.nn.modules.module import Module

__all__ = ["functional_call"]


def functional_call(
    module: Module,
    parameters_and_buffers: Mapping[str, Tensor],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call `module` with the given tensors in place of its own."""
    warn_at_user(
        "`stateless.functional_call` is deprecated: use `torch.func.functional_call`",
        FutureWarning,
    )
    call = find("func", "functional_call")
    return call(
        module, parameters_and_buffers, args, kwargs, tie_weights=tie_weights, strict=strict
    )
