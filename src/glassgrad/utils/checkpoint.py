"""Trading compute for memory: run part of a model again in backward, and keep none of it."""

from __future__ import annotations

import contextlib
import enum
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.errors import warn_at_user
from glassgrad._core.overriding import under_present_overrides
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import running_pass
from glassgrad._graph.op import Op
from glassgrad._namespace import find as _find
from glassgrad._namespace import publish as _publish
from glassgrad.autograd import Function
from glassgrad.utils._aten import aten_name
from glassgrad.utils._recompute import CheckpointError, Segment, options
from glassgrad.utils._reentrant import Call
from glassgrad.utils._selective import Run, Selection
from glassgrad.utils._surroundings import Surroundings

__all__ = [
    "CheckpointError",
    "CheckpointFunction",
    "CheckpointPolicy",
    "SelectiveCheckpointContext",
    "check_backward_validity",
    "checkpoint",
    "checkpoint_sequential",
    "create_selective_checkpoint_contexts",
    "detach_variable",
    "noop_context_fn",
    "set_checkpoint_debug_enabled",
    "set_checkpoint_early_stop",
]

Context = contextlib.AbstractContextManager[Any]


def noop_context_fn() -> tuple[Context, Context]:
    """The default `context_fn`: nothing around the forward pass, nothing around its repeat."""
    return contextlib.nullcontext(), contextlib.nullcontext()


class CheckpointPolicy(enum.Enum):
    """What a policy of selective checkpointing asks for an op's result."""

    MUST_SAVE = 0
    PREFER_SAVE = 1
    MUST_RECOMPUTE = 2
    PREFER_RECOMPUTE = 3
    MUST_CPU_OFFLOAD = 4
    PREFER_CPU_OFFLOAD = 5


_RECOMPUTES = (CheckpointPolicy.MUST_RECOMPUTE, CheckpointPolicy.PREFER_RECOMPUTE)
_ON_TENSORS = ("add", "sub", "mul", "div")  # whose usual overload is not `default`


class SelectiveCheckpointContext:
    """The first argument of a policy."""

    def __init__(self, *, is_recompute: bool, op_output: Any = None) -> None:
        self.is_recompute, self.op_output = is_recompute, op_output


def create_selective_checkpoint_contexts(
    policy_fn_or_list: Callable[..., Any] | list[Any], allow_cache_entry_mutation: bool = False
) -> tuple[Context, Context]:
    """Return contexts for `context_fn`, which keep the results of some ops for the repeat.

    Give a list such as `[torch.ops.aten.mm.default]`, or `policy(ctx, op, *args)`, which returns a
    `CheckpointPolicy`. A kept result that is later written to is computed again, so it is safe
    with either value of `allow_cache_entry_mutation`.
    """
    if not callable(policy_fn_or_list) and not isinstance(policy_fn_or_list, list):
        raise TypeError("policy_fn_or_list must be either a function or a list of ops.")

    def keeps(op: Op, args: tuple[Any, ...], result: Any) -> bool:
        name = aten_name(op)
        packet = getattr(_find("", "ops").aten, name)
        overload = packet.Tensor if name in _ON_TENSORS else packet.default
        if isinstance(policy_fn_or_list, list):
            return overload in policy_fn_or_list or packet in policy_fn_or_list
        context = SelectiveCheckpointContext(is_recompute=False, op_output=result)
        policy = policy_fn_or_list(context, overload, *args)
        return policy not in _RECOMPUTES if isinstance(policy, CheckpointPolicy) else bool(policy)

    selection = Selection(keeps)
    return Run(selection, is_repeat=False), Run(selection, is_repeat=True)


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], tuple[Context, Context]] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Return `function(*args, **kwargs)`, keeping only its arguments for backward.

    Pass `use_reentrant=False`: the graph is recorded as usual, and its saved values are computed
    again when first needed. The reentrant form records no graph until backward, and works with
    neither `autograd.grad` nor keyword arguments.

    The second run finds tensors, generators and modules as the first did, and its writes to them
    are dropped. If it computes other values all the same, backward warns.
    """
    function = under_present_overrides(function)
    if _is_reentrant(use_reentrant, "checkpoint"):
        if kwargs:
            raise ValueError(f"Unexpected keyword arguments: {','.join(kwargs)}")
        if context_fn is not noop_context_fn or debug:
            raise ValueError(
                "Passing `context_fn` or `debug` is only supported when use_reentrant=False."
            )
        return CheckpointFunction.apply(function, preserve_rng_state, *args)
    if determinism_check not in ("default", "none"):
        raise ValueError(
            f"determinism_check should be one of ['default', 'none'], but got {determinism_check}"
        )
    debug = debug if options.debug is None else options.debug
    if debug and context_fn is not noop_context_fn:
        raise ValueError("debug=True is incompatible with non-default context_fn")
    forward_context, repeat_context = context_fn()
    if not gg.is_grad_enabled():
        with forward_context:
            return function(*args, **kwargs)
    segment = Segment(
        functools.partial(function, **kwargs),
        repeat_context,
        Surroundings(preserve_rng_state),
        early_stop=early_stop if options.early_stop is None else options.early_stop,
        checked=determinism_check == "default",
        debug=debug,
    )
    with forward_context:
        return segment.run(args)


def checkpoint_sequential(
    functions: Any,
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    *,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Run a `Sequential` or a list of functions in parts, and checkpoint all but the last."""
    reentrant = _is_reentrant(use_reentrant, "checkpoint_sequential")
    if kwargs:
        raise ValueError(f"Unexpected keyword arguments: {','.join(kwargs)}")
    steps = list(functions)
    if not 1 <= segments <= len(steps):
        raise ValueError(f"cannot split {len(steps)} functions into {segments} segments")
    size = len(steps) // segments
    last = size * (segments - 1)
    for start in range(0, last, size):
        part = functools.partial(_in_turn, steps[start : start + size])
        input = checkpoint(
            part, input, use_reentrant=reentrant, preserve_rng_state=preserve_rng_state
        )
    return _in_turn(steps[last:], input)


def _in_turn(steps: Sequence[Callable[[Any], Any]], value: Any) -> Any:
    for step in steps:
        value = step(value)
    return value


def _is_reentrant(choice: bool | None, api: str) -> bool:
    if choice is None:
        warn_at_user(
            f"{api}: the use_reentrant parameter should be passed explicitly. It defaults to "
            "True, but use_reentrant=False is recommended."
        )
    return choice is None or choice


def set_checkpoint_early_stop(enable: bool) -> Context:
    """Override `early_stop`, which ends a repeat once it has every value, for a `with` block."""
    return _option("early_stop", enable)


def set_checkpoint_debug_enabled(enabled: bool | None) -> Context:
    """Override `debug`, which lists the ops of both runs if they differ, for a `with` block."""
    return _option("debug", enabled)


@contextlib.contextmanager
def _option(name: str, value: bool | None) -> Iterator[None]:
    previous = getattr(options, name)
    setattr(options, name, value)
    try:
        yield
    finally:
        setattr(options, name, previous)


def detach_variable(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Turn each tensor into a leaf that requires grad if the tensor did."""
    if not isinstance(inputs, tuple):
        raise RuntimeError(
            f"Only tuple of tensors is supported. "
            f"Got Unsupported input type: {type(inputs).__name__}"
        )
    return tuple(
        x.detach().requires_grad_(x.requires_grad) if isinstance(x, Tensor) else x for x in inputs
    )


def check_backward_validity(inputs: Iterable[Any]) -> None:
    """Warn if backward can never reach a reentrant checkpoint of these inputs."""
    if not any(isinstance(x, Tensor) and x.requires_grad for x in inputs):
        warn_at_user("None of the inputs have requires_grad=True. Gradients will be None")


class CheckpointFunction(Function):
    """The reentrant checkpoint: its backward repeats the function and runs another backward."""

    _warns_at_second_order = True

    @staticmethod
    def forward(
        ctx: Any, function: Callable[..., Any], preserve_rng_state: bool, *args: Any
    ) -> Any:
        # In another's first run nothing requires grad, and yet its repeat will bring gradients.
        if not options.in_reentrant_forward:
            check_backward_validity(args)
        if not local.state.in_function or not any(ctx.needs_input_grad):
            return function(*args)
        ctx.call = Call(function, Surroundings(preserve_rng_state), args)
        ctx.backward_of = under_present_overrides(Call.backward)
        ctx.save_for_backward(*(x if isinstance(x, Tensor) else None for x in args))
        with _option("in_reentrant_forward", True):
            return ctx.call.run(args)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Tensor | None, ...]:
        if running_pass().wanted is not None:
            raise RuntimeError(
                "When use_reentrant=True, torch.utils.checkpoint is incompatible with .grad() or "
                "passing an `inputs` parameter to .backward(). Pass use_reentrant=False."
            )
        saved, call = ctx.saved_tensors, ctx.call
        if running_pass().freed is not None:
            del ctx.call  # or the next optimizer step would keep the old weights for it
        return None, None, *ctx.backward_of(call, saved, grads)


_publish(globals())
