"""Adam for sparse gradients."""

from __future__ import annotations

import math

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad.optim._rule import ElementwiseOptimizer, Group, State, entries_of
from glassgrad.optim.optimizer import ParamsT

__all__ = ["SparseAdam"]


class SparseAdam(ElementwiseOptimizer):
    """Adam, in which only the elements that the sparse gradient has move or are averaged."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps, "maximize": maximize})
        for name, label in (("lr", "learning rate"), ("eps", "epsilon value")):
            if not self.defaults[name] > 0:
                raise ValueError(f"Invalid {label}: {self.defaults[name]}")
        for param in (param for group in self.param_groups for param in group["params"]):
            if param.layout is not gg.strided:
                raise ValueError("SparseAdam requires dense parameter tensors")
            if param.is_complex():
                raise ValueError("SparseAdam does not support complex parameters")

    def _step_group(self, group: Group) -> None:
        if any(param._grad is not None and not param._grad.is_sparse for param in group["params"]):
            raise RuntimeError(
                "SparseAdam does not support dense gradients, please consider Adam instead"
            )
        super()._step_group(group)

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        return {"step": 0, "exp_avg": gg.zeros_like(param), "exp_avg_sq": gg.zeros_like(param)}

    def _step_sparse(self, param: Tensor, grad: Tensor, group: Group) -> None:
        state = self.state[param]
        state.update(state or self._fresh_state(param, group))
        step = state["step"] = int(state["step"]) + 1
        (index, values), (beta1, beta2) = entries_of(grad, group), group["betas"]
        mean = state["exp_avg"][index].lerp_(values, 1 - beta1)
        square = state["exp_avg_sq"][index].lerp_(values * values, 1 - beta2)
        state["exp_avg"][index], state["exp_avg_sq"][index] = mean, square
        size = group["lr"] * math.sqrt(1 - beta2**step) / (1 - beta1**step)
        param[index] -= size * mean / (square.sqrt() + group["eps"])
