"""Spectral normalisation as a forward pre-hook. `parametrizations` has the newer form."""

from __future__ import annotations

from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad.nn.modules.module import Module
from glassgrad.nn.parameter import Parameter
from glassgrad.nn.utils._derived import set_derived
from glassgrad.nn.utils._reparametrize import (
    M,
    as_matrix,
    check_iterations,
    largest_singular_value,
    output_dim,
    power_step,
    random_directions,
    take_hook,
    take_parameter,
)

__all__ = ["SpectralNorm", "remove_spectral_norm", "spectral_norm"]


class SpectralNorm:
    """The hook that divides a weight by an estimate of its largest singular value."""

    def __init__(
        self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        self.name = name
        self.dim = dim
        self.n_power_iterations = check_iterations(n_power_iterations)
        self.eps = eps

    def compute_weight(self, module: Module, do_power_iteration: bool) -> Tensor:
        weight: Tensor = getattr(module, f"{self.name}_orig")
        u, v = getattr(module, f"{self.name}_u"), getattr(module, f"{self.name}_v")
        matrix = as_matrix(weight, self.dim)
        for _ in range(self.n_power_iterations if do_power_iteration else 0):
            power_step(matrix.T, u, v, self.eps)
            power_step(matrix, v, u, self.eps)
        return weight / largest_singular_value(matrix, u, v)

    def __call__(self, module: Module, inputs: object) -> None:
        set_derived(module, self.name, self.compute_weight(module, module.training))

    def _derive_again(self, module: Module) -> None:
        if getattr(module, self.name).requires_grad:
            set_derived(module, self.name, self.compute_weight(module, do_power_iteration=False))


class SpectralNormStateDictHook:
    """Records the format's version. Without it, PyTorch reads a checkpoint as an older kind."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(
        self, module: Module, state_dict: object, prefix: str, metadata: dict[str, Any]
    ) -> None:
        metadata.setdefault("spectral_norm", {})[f"{self.fn.name}.version"] = 1


class SpectralNormLoadStateDictPreHook:
    """Converts the older kind of checkpoint, which has the normalised weight in place of v."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, state_dict: dict[str, Any], prefix: str, *_: object) -> None:
        key = prefix + self.fn.name
        if f"{key}_v" in state_dict or not {key, f"{key}_orig", f"{key}_u"} <= state_dict.keys():
            return
        # The shortest v for which u · (normalised weight) v = 1.
        v = as_matrix(state_dict.pop(key), self.fn.dim).T.mv(state_dict[f"{key}_u"])
        state_dict[f"{key}_v"] = v / v.dot(v)


def spectral_norm(
    module: M,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> M:
    """Train `weight_orig` in place of `weight`, which becomes it over its spectral norm.

    Each forward in training mode refines the estimate of the norm, by power iteration.
    """
    hook = SpectralNorm(name, n_power_iterations, output_dim(module, dim), eps)
    weight = take_parameter(module, SpectralNorm, name)
    u, v = random_directions(as_matrix(weight.detach(), hook.dim), eps)
    module.register_parameter(f"{name}_orig", weight)
    # Initialisers that run before the first forward write through this to the parameter.
    setattr(module, name, weight.data)
    module.register_buffer(f"{name}_u", u)
    module.register_buffer(f"{name}_v", v)
    module.register_forward_pre_hook(hook)
    module.register_state_dict_post_hook(SpectralNormStateDictHook(hook))
    module._register_load_state_dict_pre_hook(SpectralNormLoadStateDictPreHook(hook))
    return module


def remove_spectral_norm(module: M, name: str = "weight") -> M:
    """Make the current value of the weight an ordinary parameter again."""
    hook = take_hook(module, SpectralNorm, name)
    weight = hook.compute_weight(module, do_power_iteration=False)
    for table in (module._state_dict_hooks, module._load_state_dict_pre_hooks):
        for key, entry in list(table.items()):
            if getattr(getattr(entry, "hook", entry), "fn", None) is hook:
                del table[key]
    for suffix in ("", "_orig", "_u", "_v"):
        delattr(module, name + suffix)
    module.register_parameter(name, Parameter(weight))
    return module
