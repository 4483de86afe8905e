"""Adadelta."""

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

__all__ = ["Adadelta"]


class Adadelta(ElementwiseOptimizer):
    """Scale the gradient by the size of recent steps over the size of recent gradients."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if rho > 1:
            raise ValueError(f"Invalid rho value: {rho}")
        defaults = {
            "lr": lr,
            "rho": rho,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "capturable": capturable,
            "foreach": foreach,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        return zero_state(param, "square_avg", "acc_delta")

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        rho, eps = group["rho"], group["eps"]
        grad = with_weight_decay(param, grad, group)
        square = blend(state["square_avg"], grad * grad, rho)
        change = (state["acc_delta"] + eps).sqrt() / (square + eps).sqrt() * grad
        blend(state["acc_delta"], change * change, rho)
        param.sub_(group["lr"] * change)
