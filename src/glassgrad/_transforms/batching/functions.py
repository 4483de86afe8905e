"""A custom Function on batched tensors: by its own `vmap`, by a generated rule, or by the loop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from glassgrad._core.batched import Unbatchable, batch_of
from glassgrad._core.grad_mode import Mode
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, twin
from glassgrad._core.trees import aligned, leaves, map_leaves, rebuild
from glassgrad._dispatch.namespaces import TENSOR_OPS
from glassgrad._graph.batched import batched, batched_alias, take_memory
from glassgrad._graph.node import Edges, Node, Unpack, announce
from glassgrad._graph.op import Ops
from glassgrad._graph.tangents import has_tangent
from glassgrad._graph.views import edge_of
from glassgrad._transforms.batching.rules import Args, in_rows

OWN_HOOK = -1  # the key of a hook that is not the user's


class VmapInfo(NamedTuple):
    """The first argument of `Function.vmap`."""

    batch_size: int
    randomness: str


def forward(level: Any, function: Any, args: Args) -> Any:
    """The outputs by the Function's own rule, or `NotImplemented` if `forward` is to run."""
    state = local.state
    if level not in state.interceptors:
        level.give_up("a Function is called where the batch cannot be followed")
    has_own_rule = function._has_vmap_rule()
    if has_own_rule and function.generate_vmap_rule:
        message = (
            f"You tried to vmap over {function.__name__}, but it has both generate_vmap_rule=True "
            "and an overridden vmap staticmethod. Please set generate_vmap_rule=False or delete "
            "the overridden vmap staticmethod to avoid ambiguity."
        )
        level.fail(RuntimeError(message))
    if level.dual_level >= 0 and any(map(has_tangent, args)):
        level.give_up("a Function has tangents from outside")
    if has_own_rule and not function._has_setup_context():
        level.give_up(f"{function.__name__} has no setup_context")
    if not has_own_rule:
        if not function.generate_vmap_rule:
            level.give_up(f"{function.__name__} has no vmap rule")
        return NotImplemented
    matters = state.recording and level.matters_outside(args)
    values = leaves(args)
    wholes = [level.whole_of(value) for value in values]
    in_dims = rebuild(args, [None if whole is None else 0 for whole in wholes])
    given = rebuild(args, [x if whole is None else whole for x, whole in zip(values, wholes)])
    outside = state.interceptors[: state.interceptors.index(level)]
    with Mode(interceptors=outside, recording=matters, dual_level=level.dual_level):
        returned = function.vmap(VmapInfo(level.size, level.randomness), in_dims, *given)
        if not isinstance(returned, tuple) or len(returned) != 2:
            message = (
                "Expected the vmap staticmethod to have two returns, an output and out_dims with "
                f"pytree structure compatible with the output. Got a {type(returned)} instead."
            )
            level.fail(RuntimeError(message))
        outputs, out_dims = returned
        if (dims := aligned(out_dims, outputs, spread=True)) is None:
            message = "vmap staticmethod returned an incompatible (output, out_dims) tuple"
            level.fail(RuntimeError(message))
        return rebuild(
            outputs, [_entered(level, *pair) for pair in zip(leaves(outputs), dims or ())]
        )


def _entered(level: Any, output: Any, dim: int | None) -> Any:
    if not isinstance(output, Tensor):
        return output
    whole = level.lift(output) if dim is None else output.movedim(dim, 0)
    return level._fresh(batched(in_rows(whole), level))


class GeneratedVmapBackward(Node):
    """Runs a Function's `backward` once for all the slices, in a pass outside `vmap`."""

    _runs_user_code = True
    _ctx: Any
    _level: Any
    _kept: dict[int, Any]  # the outputs' arrays, as `ctx` knows them
    _is_mapped: list[bool]  # for each input

    def _backward(self, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        level, ctx = self._level, self._ctx
        grads = [None if whole is None else level.adopt(whole) for whole in grad]
        # A second derivative passes through the outputs that `ctx` has saved.
        for position, array in self._kept.items():
            array.whole = twin(array.whole, self._output(position))
        try:
            with level.reopened():
                found = ctx._backward(ops, tuple(grads), ctx._edges, unpack)
        except Unbatchable as stop:
            if stop.level is not level:
                raise
            level.undo_writes()
            wholes = self._each_slice(ops, grad, unpack)
        else:
            wholes = [None if each is None else level.lift(each) for each in found]
        finally:
            for array in self._kept.values():
                array.whole = twin(array.whole)
        return [
            whole if whole is None or is_mapped else whole.sum(0)
            for whole, is_mapped in zip(wholes, self._is_mapped)
        ]

    def _each_slice(self, ops: Ops, grad: Any, unpack: Unpack) -> list[Any]:
        """Run a `backward` that cannot be batched in a loop, with one slice at a time in `ctx`."""
        level, ctx = self._level, self._ctx
        with level.reopened():
            saved = ctx.saved_tensors
        mapped = {name: value for name, value in vars(ctx).items() if level.has(*leaves(value))}
        before = {**mapped, "_in_jvp": False, "saved_for_forward": ()}
        rows = []
        try:
            for index in range(level.size):

                def sliced(value: Any, index: int = index) -> Any:
                    return level.whole_of(value)[index] if level.has(value) else value

                vars(ctx).update(map_leaves(sliced, mapped))
                # As for `jvp`, this makes `saved_tensors` give other tensors.
                ctx._in_jvp, ctx.saved_for_forward = True, map_leaves(sliced, saved)
                grads = tuple([None if whole is None else whole[index] for whole in grad])
                rows.append(ctx._backward(ops, grads, ctx._edges, unpack))
        finally:
            vars(ctx).update(before)
        return [_stacked(column) for column in zip(*rows)]


def _stacked(grads: Sequence[Tensor | None]) -> Any:
    given = next((grad for grad in grads if grad is not None), None)
    if given is None:
        return None
    return TENSOR_OPS.stack([given.new_zeros(given.shape) if g is None else g for g in grads], 0)


def link_outside(level: Any, ctx: Any, inputs: list[Tensor], outputs: list[Any]) -> None:
    """Give all the slices of a Function's outputs a history, as `ctx` is that of one slice."""
    if not level.matters_outside(inputs):
        return
    sources = [level.whole_of(x) if level.has(x) else x for x in inputs]
    results = [y for y in outputs if edge_of(y) is not None]
    is_nested = any(map(batch_of, sources)) or level.dual_level >= 0
    if is_nested or ctx.dirty_tensors or any(y._view or not level.has(y) for y in results):
        level.give_up("an outer backward pass needs the backward of a Function")
    if not results:
        return
    node = GeneratedVmapBackward()
    node._link(tuple(map(edge_of, sources)), level.lift(results[0]))
    node._ctx, node._level, node._is_mapped = ctx, level, [level.has(x) for x in inputs]
    if len(outputs) > 1:
        node._outputs = [(None, (level.size, *shape), dtype) for _, shape, dtype in ctx._outputs]
    node._kept = {}
    for position, output in enumerate(outputs):
        if edge_of(output) is not None:
            level.bypassed.append(output._edge)
            # Another object, since `ctx` may hold the first, and the node holds `ctx`.
            whole = twin(level.lift(output), node._output(position))
            node._kept[position] = batch_of(
                take_memory(output, batched_alias(whole, output, level))
            )
    # A pass inside `vmap` would find that the saved outputs lack their outer history.
    ctx._hook_table().before[OWN_HOOK] = lambda _: level.give_up(
        "a Function is differentiated at two levels"
    )
    announce(node)
