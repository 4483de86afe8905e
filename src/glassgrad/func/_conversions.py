"""Making functions and modules fit for other uses."""

from __future__ import annotations

import functools
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.trees import aligned, leaves, map_leaves
from glassgrad.func._arguments import Func
from glassgrad.func._reverse import vjp
from glassgrad.nn.modules.batchnorm import _BatchNorm
from glassgrad.nn.modules.module import Module


def linearize(func: Func, *primals: Any) -> tuple[Any, Func]:
    """Return `func(*primals)`, and a function from tangents to its derivative along them.

    `func` runs once, however many tangents follow. Its backward must be differentiable.
    """
    output, pull_back = vjp(func, *map_leaves(gg.clone, primals))
    # Pulling back is linear, so to pull back through it is to push forward.
    _, push_forward = vjp(pull_back, map_leaves(gg.zeros_like, output))

    def along(*tangents: Any) -> Any:
        given = aligned(tangents, primals)
        if given is None:
            raise RuntimeError("Expected the tangents to have the same structure as the primals")
        for primal, tangent in zip(leaves(primals), given):
            if (tangent.shape, tangent.dtype) != (primal.shape, primal.dtype):
                raise RuntimeError(
                    f"Expected a tangent of {primal.shape} and {primal.dtype}, like its primal, "
                    f"but got {tangent.shape} and {tangent.dtype}"
                )
        return push_forward(tangents)[0]

    return map_leaves(gg.clone, output), along


def functionalize(func: Func, *, remove: str = "mutations") -> Func:
    """Return a function that does what `func` does.

    In PyTorch it spares a tracer the writes and views. Every transform here accepts those.
    """
    if remove not in ("mutations", "mutations_and_views"):
        raise RuntimeError(
            f"functionalize(f, remove='mutations'): received invalid argument for remove={remove}."
            " Valid options are 'mutations' and 'mutations_and_views'"
        )

    @functools.wraps(func)
    def same(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **kwargs)

    return same


def replace_all_batch_norm_modules_(root: Module) -> Module:
    """Make each batch norm drop its running statistics, which `vmap` could not update."""
    for module in root.modules():
        if isinstance(module, _BatchNorm) and module.track_running_stats:
            for name in ("running_mean", "running_var", "num_batches_tracked"):
                setattr(module, name, None)
            module.track_running_stats = False
    return root
