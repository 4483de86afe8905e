"""Limited-memory BFGS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._table.generated.updates import inverse_hessian_product
from glassgrad.optim._line_search import Trial, strong_wolfe
from glassgrad.optim._resuming import check_shape
from glassgrad.optim._rule import State, as_real, check_options
from glassgrad.optim.optimizer import Optimizer, ParamsT

__all__ = ["LBFGS"]


class LBFGS(Optimizer):
    """A quasi-Newton method that estimates curvature from its last `history_size` steps.

    One `step` runs up to `max_iter` iterations and calls its closure for each. With
    `line_search_fn="strong_wolfe"` it searches for each step length, starting from `lr`.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        check_options(defaults)
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS doesn't support per-parameter options (parameter groups)")

    @property
    def _params(self) -> list[Tensor]:
        params: list[Tensor] = self.param_groups[0]["params"]
        return params

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """Iterate until a limit or a tolerance is reached, and return the loss from before."""
        (group,) = self.param_groups
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError(f"only 'strong_wolfe' is supported, got {group['line_search_fn']!r}")
        state = self.state[self._params[0]]
        state.setdefault("func_evals", 0)
        state.setdefault("n_iter", 0)
        last_evaluation = state["func_evals"] + group["max_eval"]

        def evaluate() -> tuple[Any, Tensor]:
            with gg.enable_grad():
                loss = closure()
            state["func_evals"] += 1
            return loss, self._gradient_vector()

        with gg.no_grad():
            first_loss, grad = evaluate()
            loss = float(first_loss)
            for iteration in range(1, group["max_iter"] + 1):
                if _largest(grad) <= group["tolerance_grad"]:
                    break
                direction, length = self._plan(state, grad, loss)
                start = Trial(0.0, loss, grad, float(grad.dot(direction)))
                if start.slope > -group["tolerance_change"]:
                    break
                if group["line_search_fn"] is None:
                    self._move_along(length, direction)
                    if iteration == group["max_iter"]:
                        break
                    new_loss, grad = evaluate()
                    loss = float(new_loss)
                else:
                    retries = last_evaluation - state["func_evals"]
                    length, loss, grad, _ = self._search(
                        evaluate, start, direction, length, retries
                    )
                    state["t"] = length
                if (
                    state["func_evals"] >= last_evaluation
                    or _largest(direction) * abs(length) <= group["tolerance_change"]
                    or abs(loss - start.loss) < group["tolerance_change"]
                ):
                    break
        return first_loss

    def _check_loaded_state(self, position: int, param: Tensor, state: Any) -> None:
        size = sum(each.numel() * (1 + each.is_complex()) for each in self._params)
        for name in ("d", "prev_flat_grad"):
            check_shape(position, name, state.get(name), (size,))

    def _plan(self, state: State, grad: Tensor, loss: float) -> tuple[Tensor, float]:
        """Learn from the last move, and choose the next one's direction and length."""
        (group,) = self.param_groups
        length = float(group["lr"])
        if state["n_iter"] == 0:
            state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
            length *= min(1.0, 1 / float(grad.abs().sum()))
        else:
            move, change = state["d"] * state["t"], grad - state["prev_flat_grad"]
            _remember(state, move, change, group["history_size"])
        direction = _apply_inverse_hessian(state, -grad)
        state["n_iter"] += 1
        state.update(d=direction, t=length, prev_flat_grad=grad, prev_loss=loss)
        return direction, length

    def _search(
        self,
        evaluate: Callable[[], tuple[Any, Tensor]],
        start: Trial,
        direction: Tensor,
        length: float,
        retries: int,
    ) -> Trial:
        origin = [param.clone() for param in self._params]

        def attempt(length: float) -> Trial:
            self._move_along(length, direction)
            try:
                loss, grad = evaluate()
                return Trial(length, float(loss), grad, float(grad.dot(direction)))
            finally:
                for param, value in zip(self._params, origin):
                    param.copy_(value)

        found = strong_wolfe(attempt, start, length, _largest(direction), retries)
        self._move_along(found.length, direction)
        return found

    def _gradient_vector(self) -> Tensor:
        grads = (gg.zeros_like(p) if p.grad is None else p.grad for p in self._params)
        return gg.cat([as_real(grad).reshape(-1) for grad in grads])

    def _move_along(self, length: float, direction: Tensor) -> None:
        start = 0
        for param in map(as_real, self._params):
            stop = start + param.numel()
            param.add_(direction[start:stop].view(param.shape), alpha=length)
            start = stop


def _remember(state: State, move: Tensor, change: Tensor, history_size: int) -> None:
    curvature = change.dot(move)
    if curvature > 1e-10:  # otherwise the estimate would stop being positive definite
        for name, value in (("old_stps", move), ("old_dirs", change), ("ro", 1 / curvature)):
            history = state[name]
            history.append(value)
            del history[: max(0, len(history) - history_size)]
        state["H_diag"] = curvature / change.dot(change)


def _apply_inverse_hessian(state: State, vector: Tensor) -> Tensor:
    def as_tensor(value: Any) -> Tensor:
        return gg.as_tensor(value, vector.dtype, vector.device)

    history = state["old_stps"], state["old_dirs"], list(map(as_tensor, state["ro"]))
    return inverse_hessian_product(vector, *history, as_tensor(state["H_diag"]))


def _largest(vector: Tensor) -> float:
    return float(vector.abs().amax())
