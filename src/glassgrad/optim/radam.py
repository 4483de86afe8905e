"""Rectified Adam."""

from __future__ import annotations

from glassgrad._core.tensor import Tensor
from glassgrad.optim._rule import (
    ElementwiseOptimizer,
    Group,
    State,
    blend,
    with_weight_decay,
    zero_state,
)
from glassgrad.optim.optimizer import ParamsT

__all__ = ["RAdam"]


class RAdam(ElementwiseOptimizer):
    """Adam that uses plain momentum until its estimate of the variance can be trusted."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "decoupled_weight_decay": decoupled_weight_decay,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        return zero_state(param, "exp_avg", "exp_avg_sq")

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        step, (beta1, beta2) = state["step"].item(), group["betas"]
        grad = with_weight_decay(param, grad, group)
        change = blend(state["exp_avg"], grad, beta1) / (1 - beta1**step)
        square = blend(state["exp_avg_sq"], grad * grad, beta2)
        # The length of the plain average that the exponential one amounts to, in the limit and now.
        limit = 2 / (1 - beta2) - 1
        length = limit - 2 * step * beta2**step / (1 - beta2**step)
        if length > 5:
            trust = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
            change = change * (trust * (1 - beta2**step)) ** 0.5 / (square.sqrt() + group["eps"])
        param.sub_(group["lr"] * change)
