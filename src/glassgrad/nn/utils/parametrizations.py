"""Ready-made parametrizations."""

from __future__ import annotations

import functools
from typing import Any

from glassgrad._core.layout import wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad.nn import functional as F
from glassgrad.nn.modules.module import Module
from glassgrad.nn.utils._reparametrize import (
    M,
    as_matrix,
    check_iterations,
    largest_singular_value,
    norm_except,
    output_dim,
    power_step,
    random_directions,
    with_norm,
)
from glassgrad.nn.utils.parametrize import register_parametrization

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]

_WARM_UP_ITERATIONS = 15


def _tensor_named(module: Module, name: str) -> Tensor:
    tensor = getattr(module, name, None)
    if not isinstance(tensor, Tensor):
        raise ValueError(f"Module '{module}' has no parameter or buffer with name '{name}'")
    return tensor


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return with_norm(weight_g, weight_v, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return norm_except(weight, self.dim), weight


def _rename_hook_form_keys(name: str, state_dict: dict[str, Any], prefix: str, *_: object) -> None:
    for index, suffix in enumerate(("_g", "_v")):
        if (key := prefix + name + suffix) in state_dict:
            state_dict[f"{prefix}parametrizations.{name}.original{index}"] = state_dict.pop(key)


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Train a weight's magnitude and direction separately.

    The module also loads checkpoints that were made with `nn.utils.weight_norm`.
    """
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(functools.partial(_rename_hook_form_keys, name))
    return module


class _SpectralNorm(Module):
    def __init__(
        self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        super().__init__()
        self.n_power_iterations = check_iterations(n_power_iterations)
        self.dim = wrap_dim(dim, weight.ndim)
        self.eps = eps
        if weight.ndim > 1:
            matrix = as_matrix(weight.detach(), self.dim)
            for name, vector in zip(("_u", "_v"), random_directions(matrix, eps)):
                self.register_buffer(name, vector)
            self._iterate(matrix, _WARM_UP_ITERATIONS)

    def _iterate(self, matrix: Tensor, count: int) -> None:
        for _ in range(count):
            power_step(matrix, self._v, self._u, self.eps)
            power_step(matrix.T, self._u, self._v, self.eps)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return F.normalize(weight, dim=0, eps=self.eps)
        matrix = as_matrix(weight, self.dim)
        if self.training:
            self._iterate(matrix, self.n_power_iterations)
        return weight / largest_singular_value(matrix, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: M,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> M:
    """Divide a weight by its largest singular value, which each access in training refines."""
    scaling = _SpectralNorm(
        _tensor_named(module, name), n_power_iterations, output_dim(module, dim), eps
    )
    return register_parametrization(module, name, scaling)


def orthogonal(
    module: M,
    name: str = "weight",
    orthogonal_map: str | None = None,
    *,
    use_trivialization: bool = True,
) -> M:
    """Keep a weight's columns orthonormal, or its rows if it is wide.

    `orthogonal_map` is "matrix_exp", "cayley" or "householder". With `use_trivialization`, the
    trained rotation starts from a stored matrix, so any value can be assigned to the weight.
    """
    from glassgrad.nn.utils._orthogonal import _Orthogonal

    rotation = _Orthogonal(_tensor_named(module, name), orthogonal_map, use_trivialization)
    return register_parametrization(module, name, rotation, unsafe=True)
