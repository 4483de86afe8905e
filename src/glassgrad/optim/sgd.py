"""Stochastic gradient descent."""

from __future__ import annotations

from glassgrad import _ops as gg
from glassgrad._core.tensor import Tensor
from glassgrad._graph.writes import announce_write
from glassgrad._kernels.optimizers import sgd_step
from glassgrad.optim._rule import ElementwiseOptimizer, Group, real_arrays, with_weight_decay
from glassgrad.optim.optimizer import ParamsT

__all__ = ["SGD"]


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
                self._step_with_graph(param, group)
            return
        announce_write(*params, hidden=bool(group["fused"]))
        buffers, first_step = None, [False] * len(params)
        if group["momentum"] != 0:
            states = [self.state[param] for param in params]
            for index, state in enumerate(states):
                if state.get("momentum_buffer") is None:
                    state["momentum_buffer"] = gg.zeros_like(params[index])
                    first_step[index] = True
            buffers = real_arrays([state["momentum_buffer"] for state in states])
        sgd_step(
            real_arrays(params),
            real_arrays([param._grad for param in params]),
            buffers,
            first_step,
            lr=float(group["lr"]),
            momentum=float(group["momentum"]),
            dampening=float(group["dampening"]),
            weight_decay=float(group["weight_decay"]),
            nesterov=group["nesterov"],
            maximize=group["maximize"],
        )

    def _step_with_graph(self, param: Tensor, group: Group) -> None:
        assert param.grad is not None
        change = with_weight_decay(param, -param.grad if group["maximize"] else param.grad, group)
        if (momentum := group["momentum"]) != 0:
            state = self.state[param]
            if (velocity := state.get("momentum_buffer")) is None:
                velocity = state["momentum_buffer"] = change.clone()
            else:
                velocity.mul_(momentum).add_((1 - group["dampening"]) * change)
            change = change + momentum * velocity if group["nesterov"] else velocity
        param.sub_(group["lr"] * change)
