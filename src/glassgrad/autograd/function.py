"""Custom ops: a `forward` and a `backward` written by the user."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar, cast

from glassgrad._core.batched import innermost_level
from glassgrad._core.errors import warn_at_user
from glassgrad._core.grad_mode import no_grad
from glassgrad._core.modes import is_strict
from glassgrad._core.state import State, local
from glassgrad._core.tensor import Tensor, twin
from glassgrad._dispatch.writing import record_write
from glassgrad._graph.node import AccumulateGrad, announce, set_edge
from glassgrad._graph.views import IN_FUNCTION, IN_NO_GRAD, edge_of
from glassgrad._graph.writes import check_writable, report_write
from glassgrad._namespace import publish as _publish
from glassgrad._table.generated.views import alias
from glassgrad.autograd._attributes import Dependence, Watch
from glassgrad.autograd._context import BackwardCFunction, FunctionCtx
from glassgrad.autograd._second_order import ONCE
from glassgrad.autograd._tangents import carry_tangents

__all__ = ["BackwardCFunction", "Function", "FunctionCtx", "InplaceFunction", "once_differentiable"]

F = TypeVar("F", bound=Callable[..., Any])


class Function:
    """Subclass it with static `forward` and `backward` methods, and call `apply`."""

    generate_vmap_rule = False
    clear_saved_tensors_on_access = False
    _backward_cls: ClassVar[type[BackwardCFunction]]
    # Following the values in `forward` costs time, so it stops once it has found nothing.
    _may_keep_intermediates: ClassVar[bool]
    # Whether it says for itself that its backward cannot be differentiated.
    _warns_at_second_order: ClassVar[bool] = False
    # Whether it is there for what it saves, and no backward pass runs it.
    _only_saves: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        members = {"_forward_cls": cls, "__module__": cls.__module__}
        cls._backward_cls = type(f"{cls.__name__}Backward", (BackwardCFunction,), members)
        cls._may_keep_intermediates = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        warn_at_user(
            f"{type(self)} should not be instantiated. Methods on autograd functions are "
            "all static: call apply on the class.",
            DeprecationWarning,
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError(
            "Legacy autograd function with non-static forward method is deprecated. Make forward "
            "and backward static methods, and call apply."
        )

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Compute the outputs. It takes `ctx` first, unless the class has a `setup_context`."""
        raise NotImplementedError(
            "You must implement the forward function for custom autograd.Function."
        )

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """Fill in `ctx`, for a `forward` that does not take it."""
        raise NotImplementedError("setup_context is not implemented.")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Return a gradient, or None, for each input, given one for each output."""
        raise NotImplementedError(
            "You must implement either the backward or vjp method for your custom "
            "autograd.Function to use it with backward mode AD."
        )

    vjp = backward

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        """Return a tangent for each output, given one for each input."""
        raise NotImplementedError(
            "You must implement the jvp function for custom autograd.Function to use it with "
            "forward mode AD."
        )

    @staticmethod
    def vmap(info: Any, in_dims: tuple[Any, ...], *args: Any) -> Any:
        """Return the outputs for all the slices of `args` at once, and the dimension of each."""
        raise NotImplementedError(
            "To use autograd.Function with vmap, you must either override the vmap staticmethod "
            "or set generate_vmap_rule=True."
        )

    @classmethod
    def _has_setup_context(cls) -> bool:
        return cls.setup_context is not Function.setup_context

    @classmethod
    def _has_vmap_rule(cls) -> bool:
        return cls.vmap is not Function.vmap

    @classmethod
    def _backward_method(cls) -> Callable[..., Any]:
        if cls.vjp is Function.vjp:
            return cls.backward
        if cls.backward is not Function.backward:
            raise RuntimeError(
                "Implementing both 'backward' and 'vjp' for a custom Function is not allowed. "
                "You should only implement one of them."
            )
        return cls.vjp

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and record `backward` as the history of its outputs."""
        state = local.state
        takes_ctx = cls.setup_context is Function.setup_context
        if kwargs or not takes_ctx:
            args = _positional(cls.forward, takes_ctx, args, kwargs)
        level = innermost_level(args) if state.interceptors else None
        by_rule = NotImplemented if level is None else level.apply_function(cls, args)
        inputs = [arg for arg in args if isinstance(arg, Tensor)]
        edges = tuple([edge_of(tensor) for tensor in inputs])
        versions = {id(tensor): tensor._storage.version for tensor in inputs}
        recorded = state.recording and any(edges)
        ctx = cls._backward_cls()
        ctx.needs_input_grad = tuple([edge_of(arg) is not None for arg in args])
        dependence = None
        if recorded and cls._may_keep_intermediates and not is_strict():
            dependence = Dependence([tensor for tensor in inputs if tensor._edge is not None])

        modes = state.recording, state.forward_grad, state.in_function, state.interceptors
        state.in_function = state.in_function or state.recording
        state.recording = state.forward_grad = False
        state.interceptors += (dependence,) if dependence else ()
        try:
            if takes_ctx:
                result = cls.forward(ctx, *args)
            else:
                result = cls.forward(*args) if by_rule is NotImplemented else by_rule
                cls.setup_context(ctx, args, result)
        finally:
            state.recording, state.forward_grad, state.in_function, state.interceptors = modes

        outputs = list(result) if isinstance(result, tuple) else [result]
        _count_writes(ctx, outputs, versions)
        if recorded:
            ctx._is_tensor_input = tuple([isinstance(arg, Tensor) for arg in args])
            _connect(ctx, inputs, edges, outputs, state)
            watch = Watch(ctx, dependence, inputs, outputs)
            if dependence is not None:
                cls._may_keep_intermediates = bool(watch.intermediates or watch.kept_outside)
            ctx._keep(inputs, outputs, watch or None)
            announce(ctx)
            if state.examiner is not None:
                state.examiner.applied(ctx, args)
        else:
            outputs = [_untracked(ctx, output, versions) for output in outputs]
        if level is not None and recorded and by_rule is NotImplemented and not cls._only_saves:
            level.link_function(ctx, inputs, outputs)
        if state.dual_level >= 0 and state.forward_grad:
            carry_tangents(ctx, args, outputs)
        # These would keep the outputs alive, and so form a cycle.
        ctx.to_save = ctx.dirty_tensors = ctx.non_differentiable = None
        ctx.saved_for_forward = ()
        return tuple(outputs) if isinstance(result, tuple) else outputs[0]


def _positional(
    forward: Callable[..., Any], takes_ctx: bool, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, ...]:
    bound = _signature(forward).bind(*[None] * takes_ctx, *args, **kwargs)
    bound.apply_defaults()
    if bound.kwargs:
        raise TypeError(f"apply() takes no keyword-only arguments, but got {list(bound.kwargs)}")
    return bound.args[takes_ctx:]


# Weak, because a `forward` may be a closure over tensors of any size.
_signatures: weakref.WeakKeyDictionary[Any, inspect.Signature] = weakref.WeakKeyDictionary()


def _signature(forward: Any) -> inspect.Signature:
    if (known := _signatures.get(forward)) is None:
        known = _signatures[forward] = inspect.signature(forward)
    return known


def _among(tensor: Any, tensors: Sequence[Any] | None) -> bool:
    return any(tensor is other for other in tensors or ())


def _count_writes(ctx: BackwardCFunction, outputs: list[Any], versions: dict[int, int]) -> None:
    for position, tensor in enumerate(ctx.dirty_tensors or ()):
        if not isinstance(tensor, Tensor):
            raise RuntimeError(
                f"mark_dirty can only accept variables, but argument {position} is of type "
                f"{type(tensor).__name__}"
            )
        if not _among(tensor, outputs):
            raise RuntimeError(
                "Some elements marked as dirty during the forward method were not returned as "
                "output. The inputs that are modified inplace must all be outputs of the Function."
            )
        if id(tensor) not in versions:
            warn_at_user(
                "ctx.mark_dirty() received a tensor that was not an input. Pass it only the "
                "inputs that forward has written to."
            )
        if tensor._storage.version == versions.get(id(tensor)):
            report_write(tensor)  # it went through NumPy or `.data`
        else:
            tensor._storage.version += 1


def _untracked(ctx: BackwardCFunction, output: Any, inputs: dict[int, int]) -> Any:
    if not isinstance(output, Tensor) or _among(output, ctx.dirty_tensors):
        return output
    if output._edge is not None:
        return output.detach()
    if id(output) in inputs:
        return alias(output)
    view = output._view
    if view is not None and view.origin == IN_NO_GRAD and local.state.recording:
        if view.base._edge is None:  # It was `apply` that turned grad mode off, not the user.
            view.restrict(IN_FUNCTION)
    return output


def _connect(
    ctx: BackwardCFunction,
    inputs: list[Tensor],
    edges: tuple[Any, ...],
    outputs: list[Any],
    state: State,
) -> None:
    """Make `ctx` the history of the outputs, replacing those that have another to keep."""
    tensors = [output if isinstance(output, Tensor) else None for output in outputs]
    ctx._link(edges, next((t for t in tensors if t is not None), inputs[0]))
    ctx._blank_outputs = [t if t is None else (t.device, t._sizes, t.dtype._numpy) for t in tensors]
    if len(outputs) != 1:
        ctx._outputs = [(None, *(blank or (None, (), None))[1:]) for blank in ctx._blank_outputs]
    for position, output in enumerate(outputs):
        if not isinstance(output, Tensor):
            continue
        has_gradient = output.dtype._category >= 2 and not _among(output, ctx.non_differentiable)
        edge = ctx._output(position) if has_gradient else None
        if _among(output, ctx.dirty_tensors):
            _rewrite_history(output, edge, len(outputs), state)
        elif edge is None:
            outputs[position] = _untracked(ctx, output, {id(tensor): 0 for tensor in inputs})
            if outputs[position]._view is not None:
                outputs[position] = outputs[position].detach()
        else:
            outputs[position] = _with_history(output, edge, inputs, outputs)


def _rewrite_history(tensor: Tensor, edge: Any, count: int, state: State) -> None:
    if type(tensor._edge) is AccumulateGrad:
        raise RuntimeError(
            "a leaf Variable that requires grad has been used in an in-place operation."
        )
    if tensor._view is not None and count > 1 and is_strict():
        raise RuntimeError(
            "If your Function modifies inplace an input that is a view of another Tensor, your "
            "Function cannot return more than one Tensor."
        )
    check_writable(tensor, state, edge is not None)
    if edge is None and tensor._view is None:
        set_edge(tensor, None)
        return
    record_write(tensor, edge)


def _with_history(output: Tensor, edge: Any, inputs: list[Tensor], outputs: list[Any]) -> Tensor:
    if _among(output, inputs):
        with no_grad():
            output = alias(output)
    elif output._edge is not None and output._view is None:
        return twin(output, edge)
    view = output._view
    if view is not None:
        others = [t for t in (*inputs, *outputs) if isinstance(t, Tensor) and t is not output]
        if is_strict() or view.base._edge or any(t._storage is output._storage for t in others):
            view.base_edge = view.base._edge
            view.restrict(IN_FUNCTION)
        else:
            output._view = None  # a view of a temporary is as good as a tensor of its own
    output._edge = edge
    return output


class InplaceFunction(Function):
    """The base that old programs give a Function with an `inplace` flag."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace


class Error(Function):
    """Follows a `once_differentiable` backward in strict mode, or that is called by hand."""

    @staticmethod
    def forward(ctx: Any, *grads: Any) -> Any:
        return grads

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        raise RuntimeError(ONCE)


def once_differentiable(fn: F) -> F:
    """Mark a `backward` that cannot itself be differentiated, so that trying raises."""

    @functools.wraps(fn)
    def wrapper(ctx: Any, *grads: Any) -> Any:
        with no_grad():
            result = fn(ctx, *grads)
        if (cuts := getattr(ctx, "_second_order_cuts", None)) is not None:
            cuts.is_once = True
            return result
        if not local.state.recording or not any(map(edge_of, grads)):
            return result
        results = result if isinstance(result, tuple) else (result,)
        leaves = [r if r is None else r.detach().requires_grad_() for r in results]
        guarded = Error.apply(*leaves)
        return guarded if isinstance(result, tuple) else guarded[0]

    return cast(F, wrapper)


_publish(globals())
