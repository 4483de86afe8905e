"""Stochastic gradient descent."""

from __future__ import annotations

from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._graph.sparse import is_sparse
from glassgrad._table.generated.updates import sgd_step
from glassgrad.optim._rule import ElementwiseOptimizer, Group, kind_of_write, with_weight_decay
from glassgrad.optim.optimizer import ParamsT

__all__ = ["SGD"]

_NUMBERS = ("lr", "momentum", "dampening", "weight_decay")


class SGD(ElementwiseOptimizer):
    """Step against the gradient, optionally with plain or Nesterov momentum."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum requires a momentum and zero dampening")
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
            "foreach": foreach,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)

    def _step_group(self, group: Group) -> None:
        params = [param for param in group["params"] if param._grad is not None]
        if self.defaults.get("differentiable"):
            for param in params:
                self._step_by_ops(param, group)
            return
        if sparse := [param for param in params if is_sparse(param._grad)]:
            params = [param for param in params if not is_sparse(param._grad)]
            for param in sparse:
                self._step_by_ops(param, group)
        velocities, first_step = [], [False] * len(params)
        for index, param in enumerate(params) if group["momentum"] != 0 else ():
            state = self.state[param]
            if state.get("momentum_buffer") is None:
                state["momentum_buffer"], first_step[index] = gg.zeros_like(param), True
            velocities.append(state["momentum_buffer"])
        settings = {name: float(group[name]) for name in _NUMBERS}
        settings |= {"nesterov": group["nesterov"], "maximize": group["maximize"]}
        grads: list[Any] = [param._grad for param in params]
        sgd_step(params, grads, velocities, first_step, settings, kind_of_write(group))

    def _step_by_ops(self, param: Tensor, group: Group) -> None:
        """The step for what the fused one cannot take: a graph, or a sparse gradient."""
        assert param.grad is not None
        if group["weight_decay"] != 0 and is_sparse(param.grad) and not is_sparse(param):
            raise RuntimeError("weight_decay option is not compatible with sparse gradients")
        change = with_weight_decay(param, -param.grad if group["maximize"] else param.grad, group)
        if (momentum := group["momentum"]) != 0:
            state = self.state[param]
            if (velocity := state.get("momentum_buffer")) is None:
                velocity = state["momentum_buffer"] = change.clone()
            else:
                velocity.mul_(momentum).add_((1 - group["dampening"]) * change)
            change = change + momentum * velocity if group["nesterov"] else velocity
        param.sub_(group["lr"] * change)
