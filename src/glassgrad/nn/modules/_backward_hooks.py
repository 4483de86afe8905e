"""Backward hooks of modules: two marker nodes around the module's part of the graph.

Markers that return views, as PyTorch's do, vanish from the graph when something writes through
them. Ours return tensors with a history of their own, so in-place layers work on both sides.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor
from glassgrad.autograd.function import Function

Hook: TypeAlias = Callable[..., Any]
Gradients: TypeAlias = tuple[Tensor | None, ...]


class BackwardHookFunction(Function):
    """Passes tensors on, and their gradients through `callback`."""

    @staticmethod
    def forward(ctx: Any, callback: Hook, entering: bool, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.callback = callback
        ctx.set_materialize_grads(entering)
        # An input shares memory, and `HookedCall.leave` repairs the original's history after a
        # write. Nobody could do that for an output, so it is copied.
        return tuple(tensor.detach() if entering else tensor.clone() for tensor in tensors)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Gradients:
        return (None, None, *ctx.callback(grads))


class _Slots:
    """Which of a call's arguments, or of its results, take a gradient."""

    def __init__(self, values: Sequence[Any]) -> None:
        self.count = len(values)
        self.live = [
            position
            for position, value in enumerate(values)
            if isinstance(value, Tensor) and value.requires_grad
        ]

    def pick(self, values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(values[position] for position in self.live)

    def spread(self, picked: Sequence[Any], among: Sequence[Any] | None = None) -> tuple[Any, ...]:
        values = [None] * self.count if among is None else list(among)
        for position, value in zip(self.live, picked):
            values[position] = value
        return tuple(values)


class _Gradients:
    """What the markers of one call share. It holds no tensor of the graph, to avoid a cycle."""

    def __init__(self, module: object, pre_hooks: list[Hook], hooks: list[Hook]) -> None:
        self.module, self.pre_hooks, self.hooks = module, pre_hooks, hooks
        self.inputs = self.outputs = _Slots(())
        self.grad_output: Gradients | None = None

    def at_outputs(self, grads: Gradients) -> Gradients:
        grad_output = self.outputs.spread(grads)
        for hook in self.pre_hooks:
            grad_output = _replaced(grad_output, hook(self.module, grad_output), "grad_output")
        if self.inputs.live:
            self.grad_output = grad_output
        elif any(grad is not None for grad in self._run_hooks((), grad_output)):
            raise RuntimeError(
                "Backward hook for Modules where no input requires gradient should always "
                "return None or None for all gradients."
            )
        return self.outputs.pick(grad_output)

    def at_inputs(self, grads: Gradients) -> Gradients:
        # A second-order backward can reach the inputs without passing the outputs.
        grad_output, self.grad_output = self.grad_output, None
        if grad_output is None:
            return grads
        return self.inputs.pick(self._run_hooks(grads, grad_output))

    def _run_hooks(self, grads: Gradients, grad_output: Gradients) -> Gradients:
        grad_input = self.inputs.spread(grads)
        for hook in self.hooks:
            answer = hook(self.module, grad_input, grad_output)
            grad_input = _replaced(grad_input, answer, "grad_input")
        return grad_input


def _replaced(grads: Gradients, answer: Gradients | None, what: str) -> Gradients:
    if answer is None:
        return grads
    if len(answer) != len(grads):
        raise RuntimeError(
            f"Backward hook returned an invalid number of {what}, "
            f"got {len(answer)}, but expected {len(grads)}"
        )
    return tuple(answer)


class HookedCall:
    """One call of a module with full backward hooks. Call `forward` on `args`, then `leave`."""

    def __init__(
        self, module: object, pre_hooks: list[Hook], hooks: list[Hook], args: tuple[Any, ...]
    ) -> None:
        self.gradients = _Gradients(module, pre_hooks, hooks)
        self.gradients.inputs = inputs = _Slots(args)
        self.originals = inputs.pick(args)
        self.aliases: tuple[Tensor, ...] = ()
        if inputs.live:
            callback = self.gradients.at_inputs
            self.aliases = BackwardHookFunction.apply(callback, True, *self.originals)
        self.marker = self.aliases[0].grad_fn if self.aliases else None
        self.args = inputs.spread(self.aliases, args)

    def leave(self, result: Any) -> Any:
        if not isinstance(result, Tensor | tuple):
            warn_at_user(
                "For backward hooks to be called, module output should be a Tensor or a tuple "
                f"of Tensors but received {type(result)}",
                UserWarning,
            )
        results = result if isinstance(result, tuple) else (result,)
        self.gradients.outputs = outputs = _Slots(results)
        marked = results
        if outputs.live:
            callback = self.gradients.at_outputs
            copies = BackwardHookFunction.apply(callback, False, *outputs.pick(results))
            marked = outputs.spread(copies, results)
        marked = self._write_back(results, list(marked))
        if not isinstance(result, tuple):
            return marked[0]
        return marked if type(result) is tuple else type(result)(*marked)

    def _write_back(self, results: tuple[Any, ...], marked: list[Any]) -> tuple[Any, ...]:
        """Give each input that the module changed in place the history of its new values."""
        for original, alias in zip(self.originals, self.aliases):
            if alias.grad_fn is self.marker:
                continue
            position = next((i for i, value in enumerate(results) if value is alias), None)
            if position is None:
                original.copy_(alias)
            else:
                marked[position] = original.copy_(marked[position])
        return tuple(marked)


def hook_last_node(module: object, hooks: list[Hook], result: Any) -> None:
    """Attach hooks from `register_backward_hook`, which see only the module's last operation."""
    while not isinstance(result, Tensor):
        result = next(iter(result.values())) if isinstance(result, dict) else result[0]
    if result.grad_fn is not None:
        for hook in hooks:
            result.grad_fn.register_hook(lambda *grads, hook=hook: hook(module, *grads))
