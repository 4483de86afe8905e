"""The tangents of a custom Function's outputs, from its `jvp`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._graph.memory import is_twin
from glassgrad._graph.tangents import levels_in_force
from glassgrad._transforms.forward.levels import Level, check_shape
from glassgrad.autograd._attributes import is_inexact
from glassgrad.autograd._context import BackwardCFunction


def carry_tangents(ctx: BackwardCFunction, args: Sequence[Any], outputs: Sequence[Any]) -> None:
    """Call `jvp` for each level at which an input has a tangent, outermost first."""
    for level in levels_in_force():
        with level.outside():
            given = [level.of(arg) for arg in args]
            if any(tangent is not None for tangent in given):
                _apply_jvp(level, ctx, args, outputs, given)
            for index, tensor in enumerate(ctx.to_save or () if ctx._saved else ()):
                level.keep(ctx, index, tensor)


def _apply_jvp(
    level: Level,
    ctx: BackwardCFunction,
    args: Sequence[Any],
    outputs: Sequence[Any],
    given: list[Any],
) -> None:
    # `jvp` may write into its zeros, and must return the very tensors that it was given.
    passed = [
        gg.zeros_like(arg)
        if tangent is None and ctx.materialize_grads and is_inexact(arg)
        else tangent
        for arg, tangent in zip(args, given)
    ]
    versions = [None if tangent is None else tangent._storage.version for tangent in passed]
    result = ctx.apply_jvp(*passed)
    tangents = result if isinstance(result, tuple) else (result,)
    if len(tangents) != len(outputs):
        raise RuntimeError(
            "Function's jvp returned an invalid number of forward gradients "
            f"(expected {len(outputs)} but got {len(tangents)})"
        )
    taken = [tangent for tangent in passed if tangent is not None]
    for position, (output, tangent) in enumerate(zip(outputs, tangents)):
        if not _is_differentiable(ctx, output):
            if tangent is not None:
                raise RuntimeError(
                    f"Function's jvp returned a gradient at position {position}, but the "
                    "corresponding forward output is not a differentiable Tensor. "
                    "You should return None at that position instead."
                )
            if isinstance(output, Tensor):
                level.make_root(output, None)
            continue
        if tangent is not None:
            if not isinstance(tangent, Tensor):
                raise TypeError(
                    f"jvp must return Tensors or None, but got {type(tangent).__name__}"
                )
            check_shape(output, tangent)
        source = _source_of(level, output, args)
        if source is None:
            level.adopt([output], [tangent], taken)
        elif given[source] is None:
            level.write(output, tangent)
        elif output is args[source]:
            if tangent is not passed[source] or tangent._storage.version == versions[source]:
                raise RuntimeError(
                    "An inplace custom Function is not modifying the forward mode gradients "
                    "inplace. Its jvp must write into the tangent that it is given, and return it."
                )
        elif (
            tangent is None
            or tangent._storage is not passed[source]._storage
            or tangent._storage.version != versions[source]
        ):
            raise RuntimeError(_not_the_same_view(tangent, passed[source]))


def _not_the_same_view(returned: Tensor | None, given: Tensor) -> str:
    of_what = ""
    if returned is not None and returned._is_view():
        of_what = (
            " of the same base as the given grad input"
            if given._is_view()
            else " of the given grad input"
        )
    return (
        "A custom Function's forward is returning a view (or an input as-is) but the jvp is not "
        f"returning a view{of_what}. Return a clone from forward, or the same view from jvp."
    )


def _is_differentiable(ctx: BackwardCFunction, output: Any) -> bool:
    if not is_inexact(output):
        return False
    # By its array, as `apply` may have put a new tensor in place of the one that was marked.
    return not any(is_twin(output, marked) for marked in ctx.non_differentiable or ())


def _source_of(level: Level, output: Tensor, args: Sequence[Any]) -> int | None:
    """The position of the input that this output is, or else of one that it is a view of."""
    root = level.locate(output)[0]
    related = [
        i for i, arg in enumerate(args) if isinstance(arg, Tensor) and level.locate(arg)[0] is root
    ]
    return min(related, key=lambda i: args[i] is not output, default=None)
