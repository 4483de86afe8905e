"""What weight and spectral normalisation share, in their hook and parametrization forms."""

from __future__ import annotations

from typing import Any, TypeVar

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad.nn import functional as F
from glassgrad.nn.modules.conv import _ConvTransposeNd
from glassgrad.nn.modules.module import Module
from glassgrad.nn.parameter import Parameter, is_lazy

M = TypeVar("M", bound=Module)


def norm_except(weight: Tensor, dim: int) -> Tensor:
    """The norm of each slice along `dim`, or with -1 of the whole tensor."""
    if dim == -1:
        return weight.norm()
    others = [other for other in range(weight.ndim) if other != dim % weight.ndim]
    return weight.norm(2, others, True) if others else weight.abs()


def with_norm(magnitude: Tensor, direction: Tensor, dim: int) -> Tensor:
    return direction * (magnitude / norm_except(direction, dim))


def output_dim(module: Module, dim: int | None) -> int:
    return int(isinstance(module, _ConvTransposeNd)) if dim is None else dim


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    return weight.movedim(dim, 0).reshape(weight.shape[dim], -1)


def random_directions(matrix: Tensor, eps: float) -> list[Tensor]:
    """Starting guesses for the left and right singular vectors."""
    return [F.normalize(matrix.new_empty(size).normal_(), dim=0, eps=eps) for size in matrix.shape]


def power_step(matrix: Tensor, source: Tensor, target: Tensor, eps: float) -> None:
    with gg.no_grad():
        target.copy_(F.normalize(matrix.mv(source), dim=0, eps=eps))


def largest_singular_value(matrix: Tensor, u: Tensor, v: Tensor) -> Tensor:
    # Copies, because the next forward updates the vectors before this one's backward may run.
    return u.clone().dot(matrix.mv(v.clone()))


def check_iterations(count: int) -> int:
    if count <= 0:
        raise ValueError(
            f"Expected n_power_iterations to be positive, but got n_power_iterations={count}"
        )
    return count


def hook_key(module: Module, kind: type[Any], name: str) -> int | None:
    """The id of the forward pre-hook of class `kind` that computes `name`."""
    hooks: dict[int, Any] = module._forward_pre_hooks
    return next(
        (key for key, hook in hooks.items() if isinstance(hook, kind) and hook.name == name), None
    )


def take_parameter(module: Module, kind: type[Any], name: str) -> Parameter:
    """Remove the parameter that a hook of class `kind` is about to compute."""
    if hook_key(module, kind, name) is not None:
        raise RuntimeError(
            f"Cannot register two {kind.__name__} hooks on the same parameter {name}"
        )
    parameter = module.get_parameter(name)
    if is_lazy(parameter):
        raise ValueError(f"'{name}' has no shape yet: call the module on a batch first")
    delattr(module, name)
    return parameter


def take_hook(module: Module, kind: type[Any], name: str) -> Any:
    key = hook_key(module, kind, name)
    if key is None:
        raise ValueError(f"{kind.__name__} of '{name}' not found in {module}")
    return module._forward_pre_hooks.pop(key)
