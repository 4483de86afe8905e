"""Resilient backpropagation."""

from __future__ import annotations

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad.optim._rule import ElementwiseOptimizer, Group, State, filled_like, zero_state
from glassgrad.optim.optimizer import ParamsT

__all__ = ["Rprop"]


class Rprop(ElementwiseOptimizer):
    """Step by the gradient's sign; a step grows while the sign holds and shrinks when it flips."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"Invalid eta values: {etas[0]}, {etas[1]}")
        defaults = {
            "lr": lr,
            "etas": etas,
            "step_sizes": step_sizes,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        return zero_state(param, "prev") | {"step_size": filled_like(param, float(group["lr"]))}

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        shrink, grow = group["etas"]
        agreement = grad * state["prev"]
        flipped, size = agreement < 0, state["step_size"]
        resized = gg.where(flipped, size * shrink, gg.where(agreement > 0, size * grow, size))
        size.copy_(resized.clamp(*group["step_sizes"]))
        grad = gg.where(flipped, 0, grad)
        param.sub_(grad.sign() * size)
        state["prev"].copy_(grad)
