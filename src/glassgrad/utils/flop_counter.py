"""Counting the floating-point operations of matrix products, convolutions and attention."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from glassgrad._dispatch.interceptors import watching, watching_outermost
from glassgrad._graph.node import Node
from glassgrad._graph.op import Op
from glassgrad.nn.modules import _hooks
from glassgrad.nn.modules.module import Module
from glassgrad.utils._aten import aten_name

__all__ = ["FlopCounterMode"]


def _attention(query: Any, key: Any, value: Any) -> int:
    pairs: int = math.prod(query.shape[:-1]) * key.shape[-2]
    return pairs * int(query.shape[-1] + value.shape[-1])


def _given(*factors: Any) -> list[Any]:
    return [factor for factor in factors if factor is not None]


# The number of multiplications, from an op's result and its arguments.
_PRODUCTS: dict[str, Callable[..., int]] = {
    "mm": lambda out, x, *_: out.numel() * x.shape[-1],
    "bmm": lambda out, x, *_: out.numel() * x.shape[-1],
    "matmul": lambda out, x, *_: out.numel() * x.shape[-1],
    "addmm": lambda out, bias, x, *_: out.numel() * x.shape[-1],
    "linear_with_bias": lambda out, bias, x, *_: out.numel() * x.shape[-1],
    "linear_without_bias": lambda out, x, *_: out.numel() * x.shape[-1],
    "linear_backward": lambda out, grad, x, weight, *_: sum(
        grad.numel() * factor.shape[-1] for factor in _given(x, weight)
    ),
    "convolve": lambda out, x, weight, *_: out.numel() * math.prod(weight.shape[1:]),
    "convolve_transposed": lambda out, x, weight, *_: x.numel() * math.prod(weight.shape[1:]),
    "convolve_for_weight": lambda out, x, grad, *_: grad.numel() * math.prod(out.shape[1:]),
    "convolve_backward": lambda out, grad, x, weight, x_shape, filters, *_: (
        len(_given(x, weight)) * grad.numel() * math.prod(filters[1:])
    ),
    "attend": lambda out, query, key, value, *_: _attention(query, key, value),
    # Backward computes the scores again, and two products for each of forward's.
    "attend_backward": lambda out, grad, query, key, value, *_: (
        2 * _attention(query, key, value) + _attention(query, key, key) // 2
    ),
    "lstm_steps": lambda out, shares, hidden, *_: shares.numel() * hidden.shape[-1],
    "lstm_backward": lambda out, grad, *rest: (1 + rest[-1]) * out[0].numel() * grad.shape[-1],
}


class FlopCounterMode:
    """Counts two operations for each multiply-add in its block, in all and for each module.

    With `display`, leaving the block prints the modules down to `depth`. `mods` is not needed.

    >>> import glassgrad as gg
    >>> with FlopCounterMode(display=False) as counter:
    ...     _ = gg.ones(2, 3) @ gg.ones(3, 4)
    >>> counter.get_total_flops()
    48
    """

    def __init__(
        self,
        mods: object = None,
        depth: int | None = 2,
        display: bool = True,
        custom_mapping: dict[Any, Any] | None = None,
    ) -> None:
        if custom_mapping:
            raise NotImplementedError("glassgrad's FlopCounterMode takes no custom_mapping")
        self.depth, self.display = depth, display
        self.flop_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def get_total_flops(self) -> int:
        """Return the count for the whole block."""
        return sum(self.flop_counts.get("Global", {}).values())

    def get_flop_counts(self) -> dict[str, dict[str, int]]:
        """Return the count of each op, for "Global" and for each module's path."""
        return {path: dict(counts) for path, counts in self.flop_counts.items()}

    def get_table(self, depth: int | None = None) -> str:
        """Return a line for each module whose path has at most `depth` parts."""
        depth = self.depth if depth is None else depth
        paths = [path for path in self.flop_counts if depth is None or path.count(".") < depth]
        width, total = max(map(len, ["Module", *paths])), self.get_total_flops() or 1
        lines = [f"{'Module':{width}}  {'FLOP':>19}  % Total"]
        for path in paths:
            count = self.flop_counts[path].total()
            lines.append(f"{path:{width}}  {count:19,}  {count / total:7.2%}")
        return "\n".join(lines)

    def __enter__(self) -> Self:
        self.flop_counts.clear()
        self._paths: dict[Module, str] = {}
        self._scope: tuple[str, ...] = ("Global",)
        # By `id`, which keeps no graph alive. A new node overwrites a dead one's entry.
        self._scope_of_node: dict[int, tuple[str, ...]] = {}
        self._exit = ExitStack()
        self._exit.enter_context(watching_outermost(self._count))
        self._exit.enter_context(watching("recorders", self._note_node))
        self._exit.enter_context(watching("node_observers", self._run_node))
        self._exit.enter_context(_hooks.register_module_forward_pre_hook(self._enter_module))
        self._exit.enter_context(
            _hooks.register_module_forward_hook(self._leave_module, always_call=True)
        )
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()
        self._paths.clear()
        if self.display:
            print(self.get_table())

    def _count(self, op: Op, args: tuple[Any, ...]) -> Any:
        result = op.function(*args)
        if op.name in _PRODUCTS:
            flops = 2 * _PRODUCTS[op.name](result, *args)
            for path in dict.fromkeys(self._scope):
                self.flop_counts[path][f"aten.{aten_name(op)}"] += flops
        return result

    def _enter_module(self, module: Module, args: object) -> None:
        if module not in self._paths:
            for path, part in module.named_modules(prefix=type(module).__name__):
                self._paths.setdefault(part, path)
        self._scope += (self._paths[module],)

    def _leave_module(self, module: Module, args: object, output: object) -> None:
        if self._scope[-1] == self._paths.get(module):
            self._scope = self._scope[:-1]

    def _note_node(self, node: Node) -> None:
        self._scope_of_node[id(node)] = self._scope

    def _run_node(self, node: Node, grad: object, compute: Callable[[], Any]) -> Any:
        outer, self._scope = self._scope, self._scope_of_node.get(id(node), self._scope)
        try:
            return compute()
        finally:
            self._scope = outer
