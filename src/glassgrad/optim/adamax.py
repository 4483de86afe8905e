"""Adamax."""

from __future__ import annotations

from glassgrad import _api as gg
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

__all__ = ["Adamax"]


class Adamax(ElementwiseOptimizer):
    """Adam with a decaying maximum of the gradient in place of its root mean square."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        return zero_state(param, "exp_avg", "exp_inf")

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        beta1, beta2 = group["betas"]
        grad = with_weight_decay(param, grad, group)
        mean = blend(state["exp_avg"], grad, beta1)
        peak = state["exp_inf"]
        peak.copy_(gg.maximum(peak * beta2, grad.abs() + group["eps"]))
        param.sub_(group["lr"] / (1 - beta1 ** state["step"].item()) * mean / peak)
