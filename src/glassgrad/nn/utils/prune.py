"""Pruning: `weight` becomes `weight_orig * weight_mask`, computed anew before each call.

An `amount` is a count if it is an int, and a share if it is a float. Pruning a tensor again takes
that amount from what is left.
"""

from __future__ import annotations

import abc
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad.nn.modules.module import Module
from glassgrad.nn.utils._reparametrize import M

__all__ = [
    "BasePruningMethod", "CustomFromMask", "Identity", "L1Unstructured", "LnStructured",
    "PruningContainer", "RandomStructured", "RandomUnstructured", "custom_from_mask",
    "global_unstructured", "identity", "is_pruned", "l1_unstructured", "ln_structured",
    "random_structured", "random_unstructured", "remove",
]  # fmt: skip


class BasePruningMethod(abc.ABC):
    """A way to choose a mask, and the forward pre-hook that applies it.

    `PRUNING_TYPE` says what `compute_mask` is shown of a tensor that is pruned already: the
    remaining elements ("unstructured"), the remaining slices along `dim` ("structured"), or all
    of it ("global").
    """

    PRUNING_TYPE: str
    _tensor_name: str

    @abc.abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """Return `default_mask` with more zeros, chosen by the scores `t`."""

    def apply_mask(self, module: Module) -> Tensor:
        """Return the pruned tensor."""
        original: Tensor = getattr(module, f"{self._tensor_name}_orig")
        mask: Tensor = getattr(module, f"{self._tensor_name}_mask")
        return mask.to(original.dtype) * original

    def __call__(self, module: Module, inputs: object) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    def _derive_again(self, module: Module) -> None:
        self(module, ())

    @classmethod
    def apply(
        cls,
        module: Module,
        name: str,
        *args: Any,
        importance_scores: Tensor | None = None,
        **kwargs: Any,
    ) -> BasePruningMethod:
        """Prune `module`'s tensor `name` with `cls(*args, **kwargs)`, and return the hook."""
        method: BasePruningMethod = cls(*args, **kwargs)
        method._tensor_name = name
        tensor = getattr(module, name)
        key, earlier = _hook_of(module, name)
        if earlier is None:
            module.get_parameter(name)  # It says so if this is none.
            mask = gg.ones_like(tensor)
        else:
            steps = earlier if isinstance(earlier, PruningContainer) else [earlier]
            method = PruningContainer(*steps, method)
            mask = getattr(module, f"{name}_mask").detach().clone()
        # The module is not changed until this has succeeded.
        mask = method.compute_mask(_scores(tensor, importance_scores), mask)
        if earlier is None:
            delattr(module, name)
            module.register_parameter(f"{name}_orig", tensor)
        else:
            del module._forward_pre_hooks[key]
        module.register_buffer(f"{name}_mask", mask)
        method(module, ())
        module.register_forward_pre_hook(method)
        return method

    def prune(
        self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None
    ) -> Tensor:
        """Return a pruned copy of `t`."""
        mask = gg.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores(t, importance_scores), mask)

    def remove(self, module: Module) -> None:
        """Make the pruned values those of an ordinary parameter."""
        name = self._tensor_name
        parameter = getattr(module, f"{name}_orig")
        parameter.data = self.apply_mask(module).detach()
        for suffix in ("", "_orig", "_mask"):
            delattr(module, name + suffix)
        module.register_parameter(name, parameter)


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor, in order."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        """Append a method for the same tensor."""
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"{type(method)} is not a BasePruningMethod subclass")
        if vars(self).setdefault("_tensor_name", method._tensor_name) != method._tensor_name:
            raise ValueError(
                "Can only add pruning methods acting on the parameter named "
                f"'{self._tensor_name}'. Found '{method._tensor_name}'"
            )
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, idx: int) -> BasePruningMethod:
        return self._pruning_methods[idx]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """Apply the last method to what `default_mask` has left."""
        method: Any = self[-1]
        mask = default_mask.to(t.dtype, copy=True)
        left: Any
        if method.PRUNING_TYPE == "unstructured":
            left = mask == 1
        elif method.PRUNING_TYPE == "structured":
            alive = _slices(mask, method.dim).any(1)
            left = (*[slice(None)] * (method.dim % t.ndim), alive)
        elif method.PRUNING_TYPE == "global":
            left = ...
        else:
            raise ValueError(f"Unrecognized PRUNING_TYPE {method.PRUNING_TYPE}")
        mask[left] = method.compute_mask(t[left], mask[left]).to(mask.dtype)
        return mask


class Identity(BasePruningMethod):
    """Prunes nothing."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class _ByAmount(BasePruningMethod):
    def __init__(self, amount: float) -> None:
        if not isinstance(amount, numbers.Real):
            raise TypeError(f"Invalid type for amount: {amount}. Must be int or float.")
        if amount < 0 or (not isinstance(amount, numbers.Integral) and not amount <= 1):
            raise ValueError(
                f"amount={amount} should either be a float in the range [0, 1] or a "
                "non-negative integer"
            )
        self.amount: Any = amount

    def _count(self, total: int) -> int:
        amount = self.amount
        count = int(amount if isinstance(amount, numbers.Integral) else round(amount * total))
        if count > total:
            raise ValueError(
                f"amount={count} should be smaller than the number of parameters to prune={total}"
            )
        return count


class RandomUnstructured(_ByAmount):
    """Prunes elements at random."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        mask = default_mask.clone(memory_format=gg.contiguous_format)
        if count := self._count(t.numel()):
            mask.view(-1)[gg.rand_like(t).flatten().topk(count).indices] = 0
        return mask


class L1Unstructured(_ByAmount):
    """Prunes the elements of least magnitude."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        mask = default_mask.clone(memory_format=gg.contiguous_format)
        mask.view(-1)[t.abs().flatten().topk(self._count(t.numel()), largest=False).indices] = 0
        return mask


class RandomStructured(_ByAmount):
    """Prunes slices along `dim` at random."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        super().__init__(amount)
        self.dim = dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        total = len(_slices(t, self.dim))
        if not (count := self._count(total)):
            return default_mask
        chosen = gg.rand(total).topk(count, largest=False).indices
        return default_mask.index_fill(self.dim, chosen.to(t.device), 0)


class LnStructured(_ByAmount):
    """Prunes the slices along `dim` whose `n`-norm is least."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: float | str, dim: int = -1) -> None:
        super().__init__(amount)
        self.n, self.dim = n, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        total = len(_slices(t, self.dim))
        norms = t.norm(self.n, [dim for dim in range(t.ndim) if dim != self.dim % t.ndim])
        chosen = norms.topk(self._count(total), largest=False).indices
        return default_mask.index_fill(self.dim, chosen, 0)


class CustomFromMask(BasePruningMethod):
    """Prunes where `mask` is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != t.shape:
            raise ValueError(f"The mask has the shape {self.mask.shape}, and the tensor {t.shape}")
        return default_mask * self.mask.to(default_mask.dtype)


def _slices(tensor: Tensor, dim: int) -> Tensor:
    if tensor.ndim < 2:
        raise ValueError(
            "Structured pruning can only be applied to multidimensional tensors. "
            f"Found tensor of shape {tensor.shape} with {tensor.ndim} dims"
        )
    return tensor.movedim(dim, 0).flatten(1)


def _scores(tensor: Tensor, given: Tensor | None) -> Tensor:
    if given is not None and given.shape != tensor.shape:
        raise ValueError(
            f"importance_scores should have the same shape as the tensor, {tensor.shape}, "
            f"but has {given.shape}"
        )
    return (tensor if given is None else given).detach()


def _hook_of(module: Module, name: str) -> tuple[int, BasePruningMethod | None]:
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, BasePruningMethod) and hook._tensor_name == name:
            return key, hook
    return -1, None


def identity(module: M, name: str) -> M:
    """Give the tensor a mask of ones, as is needed to load a pruned checkpoint."""
    Identity.apply(module, name)
    return module


def random_unstructured(module: M, name: str, amount: float) -> M:
    """Prune elements at random."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(
    module: M, name: str, amount: float, importance_scores: Tensor | None = None
) -> M:
    """Prune the elements whose values, or scores, have the least magnitude."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: M, name: str, amount: float, dim: int) -> M:
    """Prune slices along `dim` at random."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: M,
    name: str,
    amount: float,
    n: float | str,
    dim: int,
    importance_scores: Tensor | None = None,
) -> M:
    """Prune the slices along `dim` whose values, or scores, have the least `n`-norm."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def custom_from_mask(module: M, name: str, mask: Tensor) -> M:
    """Prune where `mask` is zero."""
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: Mapping[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune several tensors as if they were one."""
    method = pruning_method(**kwargs)
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(
            'Only "unstructured" PRUNING_TYPE supported for the `pruning_method`. '
            f"Found method {pruning_method} of type {method.PRUNING_TYPE}"
        )
    method._tensor_name = "all"
    places = [(module, name) for module, name in parameters]
    scores = [_scores(getattr(*place), (importance_scores or {}).get(place)) for place in places]
    masks = [
        getattr(module, f"{name}_mask", gg.ones_like(score)).flatten()
        for (module, name), score in zip(places, scores)
    ]
    mask = PruningContainer(method).compute_mask(
        gg.cat([score.flatten() for score in scores]), gg.cat(masks)
    )
    for (module, name), score, part in zip(places, scores, mask.split([len(m) for m in masks])):
        custom_from_mask(module, name, part.view(score.shape))


def remove(module: M, name: str) -> M:
    """Make the pruning permanent: the tensor is a parameter again, with its zeros."""
    key, hook = _hook_of(module, name)
    if hook is None:
        raise ValueError(
            f"Parameter '{name}' of module {module} has to be pruned before pruning can be removed"
        )
    hook.remove(module)
    del module._forward_pre_hooks[key]
    return module


def is_pruned(module: Module) -> bool:
    """Whether any tensor of the module, or of one inside it, is pruned."""
    hooks = (hook for part in module.modules() for hook in part._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
