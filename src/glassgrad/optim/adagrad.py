"""Adagrad."""

from __future__ import annotations

from glassgrad._core.tensor import Tensor
from glassgrad.optim._rule import (
    ElementwiseOptimizer,
    Group,
    State,
    as_real,
    entries_of,
    filled_like,
    with_weight_decay,
    zero_state,
)
from glassgrad.optim.optimizer import ParamsT

__all__ = ["Adagrad"]


class Adagrad(ElementwiseOptimizer):
    """Divide the gradient by the root of the sum of all its squares so far."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "lr_decay": lr_decay,
            "eps": eps,
            "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)
        for group in self.param_groups:
            for param in group["params"]:
                self.state[param] = self._fresh_state(param, group)

    def share_memory(self) -> None:
        """Move the accumulated squares to memory that forked processes share."""
        for state in self.state.values():
            state["sum"].share_memory_()

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        start = self.defaults["initial_accumulator_value"]
        return zero_state(param) | {"sum": filled_like(param, start)}

    def _step_sparse(self, param: Tensor, grad: Tensor, group: Group) -> None:
        index, values = entries_of(grad, group)
        state = self.state[param]
        state.update(state or self._fresh_state(param, group))
        lr = group["lr"] / (1 + (state["step"].add_(1).item() - 1) * group["lr_decay"])
        total = state["sum"]
        if param.is_complex():
            param, values, total = map(as_real, (param, values, total))
        total[index] = squares = total[index] + values * values
        param[index] -= lr * values / (squares.sqrt() + group["eps"])

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        grad = with_weight_decay(param, grad, group)
        lr = group["lr"] / (1 + (state["step"].item() - 1) * group["lr_decay"])
        total = state["sum"].addcmul_(grad, grad)
        # PyTorch's fused steps leave the parameter's version alone.
        target = param.data if group["fused"] else param
        target.sub_(lr * grad / (total.sqrt() + group["eps"]))
