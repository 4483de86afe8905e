"""Weight normalisation as a forward pre-hook. `parametrizations` has the newer form."""

from __future__ import annotations

from glassgrad._core.tensor import Tensor
from glassgrad.nn.modules.module import Module
from glassgrad.nn.parameter import Parameter
from glassgrad.nn.utils._derived import set_derived
from glassgrad.nn.utils._reparametrize import M, norm_except, take_hook, take_parameter, with_norm

__all__ = ["WeightNorm", "remove_weight_norm", "weight_norm"]


class WeightNorm:
    """The hook that computes a weight from its magnitude and its direction."""

    def __init__(self, name: str, dim: int | None) -> None:
        self.name = name
        self.dim = -1 if dim is None else dim

    def compute_weight(self, module: Module) -> Tensor:
        return with_norm(
            getattr(module, f"{self.name}_g"), getattr(module, f"{self.name}_v"), self.dim
        )

    def __call__(self, module: Module, inputs: object) -> None:
        set_derived(module, self.name, self.compute_weight(module))

    def _derive_again(self, module: Module) -> None:
        self(module, ())


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Train `weight_g` and `weight_v` in place of `weight`, which becomes g · v / ‖v‖.

    Each slice along `dim` has its own norm. With None, the whole tensor has one.
    """
    hook = WeightNorm(name, dim)
    weight = take_parameter(module, WeightNorm, name).detach()
    module.register_parameter(f"{name}_g", Parameter(norm_except(weight, hook.dim)))
    module.register_parameter(f"{name}_v", Parameter(weight))
    hook(module, ())
    module.register_forward_pre_hook(hook)
    return module


def remove_weight_norm(module: M, name: str = "weight") -> M:
    """Make the current value of the weight an ordinary parameter again."""
    weight = take_hook(module, WeightNorm, name).compute_weight(module)
    for suffix in ("", "_g", "_v"):
        delattr(module, name + suffix)
    module.register_parameter(name, Parameter(weight))
    return module
