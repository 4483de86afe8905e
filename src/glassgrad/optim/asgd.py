"""Averaged stochastic gradient descent."""

from __future__ import annotations

from glassgrad._core.tensor import Tensor
from glassgrad.optim._rule import (
    ElementwiseOptimizer,
    Group,
    State,
    blend,
    scalar,
    with_weight_decay,
    zero_state,
)
from glassgrad.optim.optimizer import ParamsT

__all__ = ["ASGD"]


class ASGD(ElementwiseOptimizer):
    """Descend at a decaying rate, and average the parameters after step `t0` in `state["ax"]`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "lambd": lambd,
            "alpha": alpha,
            "t0": t0,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        return zero_state(param, "ax") | {"eta": scalar(group["lr"]), "mu": scalar(1)}

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        step, rate, weight = (state[name].item() for name in ("step", "eta", "mu"))
        lr, lambd = group["lr"], group["lambd"]
        grad = with_weight_decay(param, grad, group)
        param.mul_(1 - lambd * rate).sub_(rate * grad)
        blend(state["ax"], param, 1 - weight)
        state["eta"].fill_(float(lr / (1 + lambd * lr * step) ** group["alpha"]))
        state["mu"].fill_(1 / max(1, step - group["t0"]))
