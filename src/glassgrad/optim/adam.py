"""Adam, and its AMSGrad variant."""

from __future__ import annotations

from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._graph.sparse import is_sparse
from glassgrad._table.generated.updates import adam_step
from glassgrad.optim._rule import (
    ElementwiseOptimizer,
    Group,
    State,
    blend,
    kind_of_write,
    with_weight_decay,
    zero_state,
)
from glassgrad.optim.optimizer import ParamsT

__all__ = ["Adam"]


class Adam(ElementwiseOptimizer):
    """Step by the gradient's running mean over the root of its running mean square."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
            "fused": fused,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        peak = ["max_exp_avg_sq"] if group["amsgrad"] else []
        return zero_state(param, "exp_avg", "exp_avg_sq", *peak)

    def _step_group(self, group: Group) -> None:
        params = [param for param in group["params"] if param._grad is not None]
        if self.defaults.get("differentiable") or any(is_sparse(p._grad) for p in params):
            super()._step_group(group)
            return
        states = [self.state[param] for param in params]
        for param, state in zip(params, states):
            if not state:
                state.update(self._fresh_state(param, group))
        beta1, beta2 = group["betas"]
        settings = {
            "lr": float(group["lr"]),
            "beta1": float(beta1),
            "beta2": float(beta2),
            "eps": float(group["eps"]),
            "weight_decay": float(group["weight_decay"]),
            "decoupled": group["decoupled_weight_decay"],
            "maximize": group["maximize"],
        }
        grads: list[Any] = [param._grad for param in params]
        adam_step(
            params,
            grads,
            [state["exp_avg"] for state in states],
            [state["exp_avg_sq"] for state in states],
            [state["max_exp_avg_sq"] for state in states] if group["amsgrad"] else [],
            [state["step"] for state in states],
            settings,
            kind_of_write(group),
        )

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        step, (beta1, beta2) = state["step"].item(), group["betas"]
        grad = with_weight_decay(param, grad, group)
        mean = blend(state["exp_avg"], grad, beta1)
        square = blend(state["exp_avg_sq"], grad * grad, beta2)
        if group["amsgrad"]:
            square = state["max_exp_avg_sq"].copy_(gg.maximum(state["max_exp_avg_sq"], square))
        spread = (square / (1 - beta2**step)).sqrt() + group["eps"]
        param.sub_(group["lr"] / (1 - beta1**step) * mean / spread)
