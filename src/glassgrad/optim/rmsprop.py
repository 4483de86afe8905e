"""RMSprop."""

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

__all__ = ["RMSprop"]


class RMSprop(ElementwiseOptimizer):
    """Divide the gradient by its running root mean square, or its deviation if `centered`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "alpha": alpha,
            "eps": eps,
            "centered": centered,
            "weight_decay": weight_decay,
            "capturable": capturable,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        velocity = ["momentum_buffer"] if group["momentum"] > 0 else []
        mean = ["grad_avg"] if group["centered"] else []
        return zero_state(param, "square_avg", *velocity, *mean)

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        grad = with_weight_decay(param, grad, group)
        square = blend(state["square_avg"], grad * grad, group["alpha"])
        if group["centered"]:
            mean = blend(state["grad_avg"], grad, group["alpha"])
            square = square - mean * mean
        change = grad / (square.sqrt() + group["eps"])
        if group["momentum"] > 0:
            change = state["momentum_buffer"].mul_(group["momentum"]).add_(change)
        param.sub_(group["lr"] * change)
