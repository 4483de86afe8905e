"""Adafactor (Shazeer and Stern, 2018)."""

from __future__ import annotations

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad.optim._rule import (
    ElementwiseOptimizer,
    Group,
    State,
    check_options,
    scalar,
    zero_state,
)
from glassgrad.optim.optimizer import Optimizer, ParamsT

__all__ = ["Adafactor"]


class Adafactor(ElementwiseOptimizer):
    """Keeps a matrix's mean squared gradient by rows and by columns, and steps by relative size."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        check_options({"lr": lr, "weight_decay": weight_decay, "eps": min(eps[0] or 0, eps[1])})
        if not beta2_decay <= 0:
            raise ValueError(f"beta2_decay should be <= 0 but is: {beta2_decay}")
        if not d >= 1:
            raise ValueError(f"Clipping threshold d should be >= 1 but is: {d}")
        defaults = {
            "lr": lr,
            "beta2_decay": beta2_decay,
            "eps": eps,
            "d": d,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
        }
        Optimizer.__init__(self, params, defaults)  # The shared check takes `eps` for one number.

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        if param.is_complex():
            raise RuntimeError("Adafactor does not support complex parameters")
        if param.ndim < 2:
            return zero_state(param, "variance")
        *batch, rows, columns = param.shape
        return {
            "step": scalar(0),
            "row_var": param.new_zeros((*batch, rows, 1)),
            "col_var": param.new_zeros((*batch, 1, columns)),
        }

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        step, lr = state["step"].item(), float(group["lr"])
        floor, least_size = group["eps"]
        floor = gg.finfo(param.dtype).eps if floor is None else floor
        rate = _rms(param).clamp(min=least_size) * min(lr, step**-0.5)
        if group["weight_decay"]:
            param.mul_(1 - lr * group["weight_decay"])
        weight, squares = step ** group["beta2_decay"], grad * grad
        if param.ndim < 2:
            variance = state["variance"].lerp_(squares, weight)
        else:
            rows = state["row_var"].lerp_(squares.mean(-1, keepdim=True), weight)
            columns = state["col_var"].lerp_(squares.mean(-2, keepdim=True), weight)
            variance = rows * columns / rows.mean(-2, keepdim=True).clamp(min=floor)
        update = grad * variance.clamp(min=floor * floor).rsqrt()
        param.sub_(update * (rate / (_rms(update) / group["d"]).clamp(min=1)))


def _rms(values: Tensor) -> Tensor:
    size: Tensor = values.norm() / max(values.numel(), 1) ** 0.5
    return size
