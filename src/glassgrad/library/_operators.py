"""The operators in `ops`, and how a call finds its kernel."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from glassgrad._core.batched import innermost_level
from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.grad_mode import is_grad_enabled
from glassgrad._core.locks import cached_property
from glassgrad._core.tensor import Tensor
from glassgrad._core.trees import map_leaves
from glassgrad._graph.tangents import has_tangent
from glassgrad.autograd.graph import increment_version
from glassgrad.compat.amp import is_autocast_enabled
from glassgrad.library._keys import key_of
from glassgrad.library._recording import Formula, Kernel, Recorder, tensors_in
from glassgrad.library._schema import Schema, split_name
from glassgrad.overrides import handle_torch_function, has_torch_function

ANY_DEVICE = "CompositeExplicitAutograd"
# A kernel that is made of differentiable functions.
COMPOSITE = "CompositeImplicitAutograd"


class OpOverload:
    """One signature of an operator, with its kernels by dispatch key."""

    def __init__(self, packet: OpOverloadPacket, overload: str, schema: Schema | None) -> None:
        self.overloadpacket, self._overloadname, self._schema = packet, overload, schema
        self.namespace, self.__name__ = packet._namespace, f"{packet.__name__}.{overload}"
        self._kernels: dict[str, Kernel] = {}
        self._formula: Formula | None = None
        self._vmap_rule: Kernel | None = None
        # Whether autograd must not look inside its kernels, as for `custom_op`.
        self._opaque = False

    def name(self) -> str:
        return f"{self.namespace}::{self.__name__.removesuffix('.default')}"

    def __str__(self) -> str:
        return f"{self.namespace}.{self.__name__}"

    def __repr__(self) -> str:
        return f"<OpOverload(op='{self.overloadpacket}', overload='{self._overloadname}')>"

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.overloadpacket, self._overloadname)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        tensors = tensors_in((args, kwargs))
        if has_torch_function(tensors):
            return handle_torch_function(self, tensors, *args, **kwargs)
        if self._schema is None:
            return self._kernels[COMPOSITE](*args, **kwargs)
        try:
            bound = self._schema.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise RuntimeError(f"{self.name()}{self._schema.signature}: {error}") from None
        bound.apply_defaults()
        args, kwargs = bound.args, bound.kwargs
        device = _device_type(tensors, bound.arguments.get("device"))
        key, kernels = key_of(device), self._kernels
        if f"Autocast{key}" in kernels and is_autocast_enabled(device):
            return kernels[f"Autocast{key}"](*args, **kwargs)
        tracked = is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
        tracked = tracked or any(map(has_tangent, tensors))
        if tracked and (own := kernels.get(f"Autograd{key}") or kernels.get("Autograd")):
            return own(*args, **kwargs)
        kernel = self._kernel_for(key)
        written = tensors_in([bound.arguments[name] for name in self._schema.written])
        # With no formula, a derivative inside `vmap` has to see the ops of the kernel.
        if self._vmap_rule and (self._formula or self._opaque or not tracked):
            if innermost_level(tensors) is not None:
                if written:
                    raise NotImplementedError(
                        f"{self.name()} writes to its arguments, so it cannot have a vmap rule."
                    )
                formula = self._formula or Formula(self._refuse)
                return self._recorder.mapped(formula, self._vmap_rule, args, kwargs)
        if written:
            kernel = functools.partial(_counting_writes, kernel, written)
        if tracked and (self._formula or self._opaque):
            formula = self._formula or Formula(self._refuse)
            return self._recorder(formula, kernel, args, kwargs, written)
        result = kernel(*args, **kwargs)
        if tracked and not kernels.keys().isdisjoint((key, ANY_DEVICE)):
            return map_leaves(functools.partial(self._watched, tensors), result)
        return result

    @cached_property
    def _recorder(self) -> Recorder:
        return Recorder(str(self))

    def _kernel_for(self, key: str) -> Kernel:
        if key == "Meta" and self._opaque and key not in self._kernels:
            raise RuntimeError(
                f"There was no fake impl registered for {self.name()}, which meta tensors need. "
                "Add one with register_fake."
            )
        for candidate in (key, ANY_DEVICE, COMPOSITE):
            if candidate in self._kernels:
                return self._kernels[candidate]
        raise NotImplementedError(
            f"Could not run '{self.name()}' with arguments from the '{key}' backend. It has "
            f"kernels for {sorted(self._kernels)}."
        )

    def _refuse(self, ctx: Any, *grads: Any) -> None:
        raise RuntimeError(
            f"Trying to backward through {self} but no autograd formula was registered. "
            "Please use register_autograd to add one."
        )

    def _watched(self, inputs: list[Tensor], output: Any) -> Any:
        """`output`, with a node that warns if its kernel has left it with no history."""
        if not isinstance(output, Tensor) or output.requires_grad:
            return output
        if not (output.is_floating_point() or output.is_complex()):
            return output
        return self._recorder(Formula(self._warn), lambda _: output.detach(), (inputs,), {}, [])

    def _warn(self, ctx: Any, grad: Any) -> None:
        warn_at_user(
            f"{self.name()}: an autograd kernel was not registered, and its result has no history, "
            "so no gradient passes through it. Add a formula with register_autograd.",
            GradientWarning,
        )


def _counting_writes(kernel: Kernel, written: list[Tensor], /, *args: Any, **kwargs: Any) -> Any:
    versions = [tensor._storage.version for tensor in written]
    result = kernel(*args, **kwargs)
    for tensor, version in zip(written, versions):
        if tensor._storage.version == version:
            increment_version(tensor)  # The write may have gone through NumPy.
    return result


def _device_type(tensors: list[Tensor], device: Any) -> str:
    if not tensors:
        return str(device or "cpu").partition(":")[0]
    return next((tensor.device.type for tensor in tensors if not tensor.is_cpu), "cpu")


class OpOverloadPacket:
    """The overloads that share a name. A call goes to the first that fits its arguments."""

    def __init__(self, namespace: str, name: str) -> None:
        self._namespace, self.__name__ = namespace, name
        self._overloads: dict[str, OpOverload] = {}

    def overloads(self) -> list[str]:
        return list(self._overloads)

    def __getattr__(self, name: str) -> OpOverload:
        if name.startswith("__") or name not in self._overloads:
            raise AttributeError(f"The underlying op of '{self}' has no overload name '{name}'")
        return self._overloads[name]

    def __str__(self) -> str:
        return f"{self._namespace}.{self.__name__}"

    def __repr__(self) -> str:
        return f"<OpOverloadPacket(op='{self}')>"

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (namespace(self._namespace), self.__name__)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        tensors = tensors_in((args, kwargs))
        if has_torch_function(tensors):
            return handle_torch_function(self, tensors, *args, **kwargs)
        overloads = list(self._overloads.values()) or [self.default]
        fitting = (op for op in overloads if op._schema is None or op._schema.fits(args, kwargs))
        chosen = overloads[0] if len(overloads) == 1 else next(fitting, overloads[0])
        return chosen(*args, **kwargs)


class _OpNamespace:
    """`ops.NAME`. Its attributes are the operators that have been defined in it."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> OpOverloadPacket:
        raise AttributeError(f"'_OpNamespace' '{self.__name__}' object has no attribute '{name}'")

    def __iter__(self) -> Iterator[str]:
        return (name for name, value in vars(self).items() if isinstance(value, OpOverloadPacket))

    def __reduce__(self) -> tuple[Any, ...]:
        return namespace, (self.__name__,)


NAMESPACES: dict[str, _OpNamespace] = {}


def namespace(name: str) -> _OpNamespace:
    if name not in NAMESPACES:
        NAMESPACES[name] = _OpNamespace(name)
    return NAMESPACES[name]


def create(qualified: str, schema: Schema, replace: bool = False) -> OpOverload:
    home, name, overload = split_name(qualified)
    packet = vars(namespace(home)).setdefault(name, OpOverloadPacket(home, name))
    if overload in packet._overloads and not replace:
        raise RuntimeError(
            f"Tried to register an operator ({qualified}) with the same name and overload name "
            "multiple times."
        )
    op = packet._overloads[overload] = OpOverload(packet, overload, schema)
    return op


def remove(op: OpOverload) -> None:
    packet = op.overloadpacket
    packet._overloads.pop(op._overloadname, None)
    if not packet._overloads:
        vars(namespace(op.namespace)).pop(packet.__name__, None)


def find(qualified: str) -> OpOverload:
    home, name, overload = split_name(qualified)
    try:
        op: OpOverload = getattr(getattr(namespace(home), name), overload)
    except AttributeError:
        raise RuntimeError(f"operator {qualified} does not exist") from None
    return op
