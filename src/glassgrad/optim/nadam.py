"""NAdam."""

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

__all__ = ["NAdam"]


class NAdam(ElementwiseOptimizer):
    """Adam with Nesterov momentum, which warms up at the rate `momentum_decay`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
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
            "momentum_decay": momentum_decay,
            "decoupled_weight_decay": decoupled_weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        return zero_state(param, "exp_avg", "exp_avg_sq") | {"mu_product": scalar(1)}

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        step, (beta1, beta2) = state["step"].item(), group["betas"]
        grad = with_weight_decay(param, grad, group)
        momentum, next_momentum = (
            beta1 * (1 - 0.5 * 0.96 ** (at * group["momentum_decay"])) for at in (step, step + 1)
        )
        product = state["mu_product"].mul_(momentum).item()
        mean = blend(state["exp_avg"], grad, beta1)
        square = blend(state["exp_avg_sq"], grad * grad, beta2)
        look_ahead = (1 - momentum) / (1 - product) * grad
        look_ahead += next_momentum / (1 - product * next_momentum) * mean
        param.sub_(group["lr"] * look_ahead / ((square / (1 - beta2**step)).sqrt() + group["eps"]))
