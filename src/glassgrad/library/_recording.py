"""The history of an operator's results, as an `autograd.Function`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad._core.trees import aligned, leaves, map_leaves
from glassgrad.autograd.function import Function

Kernel = Callable[..., Any]
_SLOT = object()


@dataclass(frozen=True)
class Formula:
    backward: Kernel
    setup_context: Kernel | None = None


def tensors_in(tree: Any) -> list[Tensor]:
    return [leaf for leaf in leaves(tree) if isinstance(leaf, Tensor)]


def _hollow(tree: Any) -> Any:
    """`tree` with slots for its tensors, so that a node which keeps it keeps none alive."""
    if not tensors_in(tree):
        return tree
    if isinstance(tree, list | tuple):
        return [*map(_hollow, tree)] if isinstance(tree, list) else (*map(_hollow, tree),)
    return map_leaves(lambda leaf: _SLOT if isinstance(leaf, Tensor) else leaf, tree)


def _filled(hollow: Any, values: Iterator[Any], others: Kernel = lambda other: other) -> Any:
    if not any(leaf is _SLOT for leaf in leaves(hollow)):
        return others(hollow)
    if hollow is _SLOT:
        return next(values)
    if isinstance(hollow, dict):
        return {key: _filled(part, values, others) for key, part in hollow.items()}
    return type(hollow)(_filled(part, values, others) for part in hollow)


@dataclass
class _Call:
    """One call of an operator, without its tensors."""

    name: str
    formula: Formula
    kernel: Kernel | None
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    # Which of the tensors it writes to.
    written: list[int]
    result: Any = None


@contextlib.contextmanager
def _by_argument(ctx: Any, call: _Call) -> Iterator[None]:
    """Let `needs_input_grad` follow the operator's arguments, and not their flattened tensors."""
    flat = ctx.needs_input_grad
    needs = iter(flat[1:])
    ctx.needs_input_grad = tuple(_filled(arg, needs, lambda _: False) for arg in call.args)
    try:
        yield
    finally:
        ctx.needs_input_grad = flat


def _forward(ctx: Any, call: _Call, *tensors: Tensor) -> tuple[Tensor, ...]:
    args, kwargs = _filled((call.args, call.kwargs), iter(tensors))
    assert call.kernel is not None
    result, call.kernel = call.kernel(*args, **kwargs), None
    call.result, outputs = _hollow(result), tensors_in(result)
    _set_up(ctx, (call, *tensors), outputs)
    if written := [tensors[position] for position in call.written]:
        ctx.mark_dirty(*written)
    return (*outputs, *[t for t in written if not any(t is output for output in outputs)])


def _set_up(ctx: Any, inputs: tuple[Any, ...], outputs: Sequence[Tensor]) -> None:
    call = ctx._operator_call = inputs[0]
    if call.formula.setup_context is not None:
        args, kwargs = _filled((call.args, call.kwargs), iter(inputs[1:]))
        keywords = {"keyword_only_inputs": kwargs} if kwargs else {}
        result = _filled(call.result, iter(outputs))
        with _by_argument(ctx, call):
            call.formula.setup_context(ctx=ctx, inputs=args, output=result, **keywords)


def _vmap(info: Any, in_dims: tuple[Any, ...], call: _Call, *tensors: Tensor) -> Any:
    """Call the operator's rule, which stands in `call` for its kernel."""
    args, kwargs = _filled((call.args, call.kwargs), iter(tensors))
    given = iter(in_dims[1:])
    assert call.kernel is not None
    dims = tuple(_filled(arg, given, lambda _: None) for arg in call.args)
    if any(dim is not None for dim in given):
        raise NotImplementedError(f"{call.name} cannot be mapped over a keyword-only argument.")
    result, out_dims = call.kernel(info, dims, *args, **kwargs)
    call.result, spread = _hollow(result), aligned(out_dims, result, spread=True)
    if spread is None:
        raise RuntimeError(f"The vmap rule of {call.name} gave out_dims unlike its output.")
    kept = [dim for dim, leaf in zip(spread, leaves(result)) if isinstance(leaf, Tensor)]
    return tuple(tensors_in(result)), tuple(kept)


def _backward(ctx: Any, *grads: Tensor | None) -> tuple[Any, ...]:
    call: _Call = ctx._operator_call
    given = _filled(call.result, iter(grads), lambda _: None)
    with _by_argument(ctx, call):
        found = call.formula.backward(ctx, *(given if isinstance(given, tuple) else [given]))
    found = found if isinstance(found, tuple) else (found,)
    flat: list[Any] = []
    for position, arg in enumerate(call.args):
        slots = [leaf is _SLOT for leaf in leaves(arg)]
        if not any(slots):
            continue
        if len(found) > len(call.args) or position >= len(found):
            raise RuntimeError(
                f"The backward of {call.name} returned an incorrect number of gradients "
                f"(expected {len(call.args)}, got {len(found)})"
            )
        parts = [None] * len(slots) if found[position] is None else leaves(found[position])
        if len(parts) != len(slots):
            raise RuntimeError(
                f"The backward of {call.name} returned {len(parts)} gradients for argument "
                f"{position}, which holds {len(slots)} values"
            )
        flat += [part for part, is_tensor in zip(parts, slots) if is_tensor]
    if any(ctx.needs_input_grad[1 + len(flat) :]):
        raise RuntimeError(f"{call.name} cannot give a gradient to a keyword-only argument.")
    return (None, *flat, *[None] * (len(ctx.needs_input_grad) - 1 - len(flat)))


class Recorder:
    """Runs the kernels of one operator with grad mode off, and gives their results its node."""

    def __init__(self, name: str) -> None:
        self._name = name
        members = {"forward": staticmethod(_forward), "backward": staticmethod(_backward)}
        title = f"GeneratedBackwardFor_{name.replace('.', '_')}"
        self._function: Any = type(title, (Function,), members)
        members |= {"setup_context": staticmethod(_set_up), "vmap": staticmethod(_vmap)}
        members["forward"] = staticmethod(lambda *args: None)  # `vmap` runs in its place.
        self._mapped: Any = type(title, (Function,), members)

    def mapped(
        self, formula: Formula, rule: Kernel, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Run the operator on batched tensors, by its own rule."""
        call = _Call(self._name, formula, rule, _hollow(args), _hollow(kwargs), [])
        outputs = self._mapped.apply(call, *tensors_in((args, kwargs)))
        return _filled(call.result, iter(outputs))

    def __call__(
        self,
        formula: Formula,
        kernel: Kernel,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        written: list[Tensor],
    ) -> Any:
        tensors = tensors_in((args, kwargs))
        # A tensor with a history would otherwise keep it, though its values no longer follow.
        stale = {id(tensor) for tensor in written if tensor.grad_fn is not None}
        places = {id(tensor): at for at, tensor in enumerate(tensors) if id(tensor) in stale}
        call = _Call(
            self._name, formula, kernel, _hollow(args), _hollow(kwargs), [*places.values()]
        )
        outputs = self._function.apply(call, *tensors)
        return _filled(call.result, iter(outputs))
