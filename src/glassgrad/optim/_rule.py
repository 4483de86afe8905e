"""The loop, the state and the option checks shared by optimizers that treat elements alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from glassgrad import _api as gg
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._graph.journal import HIDDEN
from glassgrad._graph.sparse import is_sparse
from glassgrad.nn.parameter import is_lazy
from glassgrad.optim._resuming import check_shape
from glassgrad.optim.optimizer import Optimizer, ParamsT

Group: TypeAlias = dict[str, Any]
State: TypeAlias = dict[str, Any]

# The options that may not be negative, and what an error calls each.
_NON_NEGATIVE = {
    "lr": "learning rate",
    "eps": "epsilon value",
    "weight_decay": "weight_decay value",
    "momentum": "momentum value",
    "momentum_decay": "momentum_decay value",
    "lr_decay": "lr_decay value",
    "initial_accumulator_value": "initial_accumulator_value value",
    "alpha": "alpha value",
    "rho": "rho value",
}
# The state that has one number for each element of its parameter.
_LIKE_THE_PARAMETER = (
    "acc_delta", "ax", "exp_avg", "exp_avg_sq", "exp_inf", "grad_avg", "max_exp_avg_sq",
    "momentum_buffer", "prev", "square_avg", "step_size", "sum",
)  # fmt: skip


class ElementwiseOptimizer(Optimizer):
    """An optimizer given by a rule for one parameter: `_fresh_state` and `_apply_rule`.

    `foreach` and `capturable` choose among PyTorch's kernels and change no value, so they are
    only carried along for checkpoints.
    """

    def __init__(self, params: ParamsT, defaults: Group) -> None:
        check_options(defaults)
        super().__init__(params, defaults)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # Older checkpoints lack the newer options, and hold plain numbers for scalars.
        for group in self.param_groups:
            for name, default in self.defaults.items():
                group.setdefault(name, default)
        for entry in self.state.values():
            for name in ("step", "mu_product", "eta", "mu"):
                if name in entry and not isinstance(entry[name], Tensor):
                    entry[name] = scalar(entry[name])

    def _check_loaded_state(self, position: int, param: Tensor, state: Any) -> None:
        if not is_lazy(param):
            for name in _LIKE_THE_PARAMETER:
                check_shape(position, name, state.get(name), param._sizes)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient, and return what `closure` returns."""
        loss = None
        if closure is not None:
            with gg.enable_grad():
                loss = closure()
        # Not a `with` block: a Ctrl-C inside its `__exit__` would leave grad mode off.
        modes = local.state
        recording = modes.recording
        try:
            modes.recording = bool(self.defaults.get("differentiable")) and not modes.inference
            for group in self.param_groups:
                self._step_group(group)
        finally:
            modes.recording = recording
        return loss

    def _step_group(self, group: Group) -> None:
        for param in group["params"]:
            if (grad := param.grad) is None:
                continue
            if is_sparse(grad):
                self._step_sparse(param, grad, group)
                continue
            state = self.state[param]
            if not state:
                state.update(self._fresh_state(param, group))
            if "step" in state:
                state["step"].add_(1)
            if param.is_complex():  # the two parts are trained as separate real numbers
                param, grad = gg.view_as_real(param), gg.view_as_real(grad)
                state = {name: as_real(value) for name, value in state.items()}
            self._apply_rule(param, -grad if group["maximize"] else grad, state, group)

    def _step_sparse(self, param: Tensor, grad: Tensor, group: Group) -> None:
        """The whole step of a parameter whose gradient is sparse."""
        name = type(self).__name__
        advice = ", please consider SparseAdam instead" if name in ("Adam", "AdamW") else ""
        raise RuntimeError(f"{name} does not support sparse gradients{advice}")

    def _fresh_state(self, param: Tensor, group: Group) -> State:
        raise NotImplementedError

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        """Update `param` and the tensors of `state` in place. `state["step"]` counts this step."""
        raise NotImplementedError


def check_options(options: Group) -> None:
    """Refuse hyperparameters that are out of range."""
    if isinstance(options["lr"], Tensor) and options["lr"].numel() != 1:
        raise ValueError("Tensor lr must be 1-element")
    for name, label in _NON_NEGATIVE.items():
        if name in options and not options[name] >= 0:
            raise ValueError(f"Invalid {label}: {options[name]}")
    for index, beta in enumerate(options.get("betas", ())):
        if not 0 <= beta < 1:
            raise ValueError(f"Invalid beta parameter at index {index}: {beta}")
    if options.get("fused") and options["differentiable"]:
        raise RuntimeError("`fused` does not support `differentiable`")
    if options.get("fused") and options["foreach"]:
        raise RuntimeError("`fused` and `foreach` cannot be `True` together.")


def scalar(value: float) -> Tensor:
    """A number of an optimizer's state, as PyTorch stores it."""
    wide = gg.get_default_dtype() is gg.float64
    return gg.tensor(float(value), dtype=gg.float64 if wide else gg.float32, device="cpu")


def zero_state(param: Tensor, *names: str) -> State:
    """A step count and, under each name, a buffer like the parameter, all zero."""
    return {"step": scalar(0)} | {name: gg.zeros_like(param) for name in names}


def filled_like(param: Tensor, value: float) -> Tensor:
    """A buffer like the parameter with `value` in each element, or in both of its parts."""
    return gg.full_like(param, complex(value, value) if param.is_complex() else value)


def with_weight_decay(param: Tensor, grad: Tensor, group: Group) -> Tensor:
    """Apply weight decay, to the gradient or, if decoupled, to the parameter itself."""
    decay: float = group["weight_decay"]
    if decay == 0:
        return grad
    if group.get("decoupled_weight_decay"):
        param.mul_(1 - group["lr"] * decay)
        return grad
    return grad + decay * param


def entries_of(grad: Tensor, group: Group) -> tuple[tuple[Tensor, ...], Tensor]:
    """The subscript of a sparse gradient's distinct entries, and the values to descend along."""
    if group.get("weight_decay"):
        raise RuntimeError("weight_decay option is not compatible with sparse gradients")
    grad = grad.to_sparse().coalesce()
    return tuple(grad.indices()), -grad.values() if group["maximize"] else grad.values()


def blend(average: Tensor, value: Tensor, keep: float | Tensor) -> Tensor:
    """Move a running average towards `value`, in place."""
    return average.mul_(keep).add_((1 - keep) * value)


def as_real(value: Any) -> Any:
    """View a complex tensor as pairs of real numbers; leave anything else alone."""
    return gg.view_as_real(value) if isinstance(value, Tensor) and value.is_complex() else value


def kind_of_write(group: Group) -> int | None:
    """PyTorch's fused steps leave the version counters alone."""
    return HIDDEN if group["fused"] else None
