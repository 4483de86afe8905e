"""Muon (Jordan and others, 2024)."""

from __future__ import annotations

import math

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._graph.sparse import is_sparse
from glassgrad.optim._rule import ElementwiseOptimizer, Group
from glassgrad.optim.optimizer import ParamsT

__all__ = ["Muon"]


class Muon(ElementwiseOptimizer):
    """Steps each matrix along its momentum, made nearly orthogonal."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        if adjust_lr_fn not in (None, "original", "match_rms_adamw"):
            raise ValueError(f"Adjust learning rate function {adjust_lr_fn} is not supported")
        defaults = {
            "lr": lr,
            "weight_decay": weight_decay,
            "momentum": momentum,
            "nesterov": nesterov,
            "ns_coefficients": ns_coefficients,
            "eps": eps,
            "ns_steps": ns_steps,
            "adjust_lr_fn": adjust_lr_fn,
        }
        super().__init__(params, defaults)
        for group in self.param_groups:
            for param in group["params"]:
                _check_matrix(param)

    def _step_group(self, group: Group) -> None:
        lr, momentum = float(group["lr"]), group["momentum"]
        for param in group["params"]:
            if (grad := param.grad) is None:
                continue
            _check_matrix(param)
            if param.is_complex() or is_sparse(grad):
                raise RuntimeError("Muon does not support complex parameters or sparse gradients")
            state = self.state[param]
            if not state:
                state["momentum_buffer"] = gg.zeros_like(param)
            average = state["momentum_buffer"].lerp_(grad, 1 - momentum)
            direction = grad.lerp(average, momentum) if group["nesterov"] else average
            rows, columns = param.shape
            if group["adjust_lr_fn"] == "match_rms_adamw":
                gain = 0.2 * math.sqrt(max(rows, columns))
            else:
                gain = math.sqrt(max(1, rows / columns))
            param.mul_(1 - lr * group["weight_decay"])
            param.add_(_orthogonalized(direction, group).to(param.dtype), alpha=-lr * gain)


def _check_matrix(param: Tensor) -> None:
    if param.ndim != 2:
        raise ValueError(
            f"Muon only supports 2D parameters whereas we found a parameter with size: "
            f"{param.shape}. Give the others to another optimizer, such as AdamW."
        )


def _orthogonalized(matrix: Tensor, group: Group) -> Tensor:
    """Newton-Schulz steps, in bfloat16, which push every singular value towards 1."""
    a, b, c = group["ns_coefficients"]
    is_tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if is_tall else matrix).bfloat16()
    x = x / x.norm().clamp(min=group["eps"])
    for _ in range(group["ns_steps"]):
        gram = x @ x.T
        x = gg.addmm(x, gg.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.T if is_tall else x
