"""Operators that a program or a library defines. They appear as `ops.NAMESPACE.NAME`."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from glassgrad._core.dtypes import float64
from glassgrad._core.tensor import Tensor
from glassgrad._core.trees import map_leaves
from glassgrad._namespace import lazy_attributes
from glassgrad.library import _operators, _schema
from glassgrad.library._aten import Aten
from glassgrad.library._keys import key_of, without_autocast
from glassgrad.library._operators import COMPOSITE, OpOverload, OpOverloadPacket
from glassgrad.library._recording import Formula, Kernel

__all__ = [
    "CustomOpDef",
    "Library",
    "custom_op",
    "define",
    "impl",
    "register_autocast",
    "register_autograd",
    "register_fake",
    "register_kernel",
    "register_vmap",
]

_operators.NAMESPACES["aten"] = Aten("aten")


class CustomOpDef:
    """What `custom_op` returns. Call it to run the operator."""

    def __init__(self, op: OpOverload, function: Kernel) -> None:
        functools.update_wrapper(self, function, updated=())
        self._opoverload = op

    def __repr__(self) -> str:
        return f"<CustomOpDef({self._opoverload.name()})>"

    def __deepcopy__(self, memo: object) -> CustomOpDef:
        return self

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._opoverload(*args, **kwargs)

    def register_kernel(self, device_types: Any, fn: Kernel | None = None, /) -> Any:
        return register_kernel(self, device_types, fn)

    def register_fake(self, fn: Kernel, /) -> Any:
        return register_fake(self, fn)

    def register_autograd(self, backward: Kernel, /, *, setup_context: Any = None) -> None:
        register_autograd(self, backward, setup_context=setup_context)

    def register_autocast(self, device_type: str, cast_inputs: Any) -> None:
        register_autocast(self, device_type, cast_inputs)

    def register_vmap(self, func: Kernel | None = None) -> Any:
        return register_vmap(self, func)


def _overload(op: Any) -> OpOverload:
    """The operator to register something for."""
    found = _operators.find(op) if isinstance(op, str) else op
    if isinstance(found, OpOverloadPacket):
        found = found.default
    elif isinstance(found, CustomOpDef):
        found = found._opoverload
    if not isinstance(found, OpOverload):
        raise ValueError(f"Expected an operator or its name, but got {type(op).__name__}.")
    if found._schema is None:
        raise NotImplementedError(f"The built-in operator {found.name()} cannot be overridden.")
    return found


def custom_op(
    name: str,
    fn: Kernel | None = None,
    /,
    *,
    mutates_args: str | Iterable[str],
    device_types: str | Sequence[str] | None = None,
    schema: str | None = None,
    tags: Any = None,
) -> Any:
    """Make `fn` the operator "namespace::name", which autograd does not look inside.

    `mutates_args` names the parameters that it writes to. `tags` are hints for PyTorch's compiler.
    """

    def decorate(function: Kernel) -> CustomOpDef:
        parsed = _schema.parse(schema)[1] if schema else _schema.of_function(function, mutates_args)
        op = _operators.create(name, parsed, replace=True)
        op._opaque = True
        register_kernel(op, device_types, function)
        return CustomOpDef(op, function)

    return decorate if fn is None else decorate(fn)


def define(qualname: str, schema: str, *, lib: Library | None = None, tags: Any = ()) -> None:
    """Declare the operator "namespace::name", with a schema such as "(Tensor x) -> Tensor"."""
    op = _operators.create(qualname, _schema.parse(schema)[1])
    if lib is not None:
        lib._defined.append(op)


def impl(qualname: Any, types: Any, func: Any = None, *, lib: Library | None = None) -> Any:
    """Give an operator a kernel for these device types. `impl(library, name, key)` works too."""
    if isinstance(qualname, Library):
        key = func or qualname.dispatch_key or COMPOSITE
        return register_kernel(qualname._qualified(types), key)
    return register_kernel(qualname, types, func)


def register_kernel(
    op: Any, device_types: Any, func: Kernel | None = None, /, *, lib: Library | None = None
) -> Any:
    """Give an operator a kernel for these device types, or with None for all."""
    if func is None:
        return functools.partial(register_kernel, op, device_types)
    for kind in [device_types] if isinstance(device_types, str | None) else device_types:
        _overload(op)._kernels[key_of(kind)] = func
    return func


def register_fake(op: Any, func: Kernel | None = None, /, **options: Any) -> Any:
    """Give an operator the kernel for meta tensors, which makes empty results."""
    return register_kernel(op, "meta", func)


def register_autograd(
    op: Any, backward: Kernel, /, *, setup_context: Kernel | None = None, lib: Library | None = None
) -> None:
    """Give an operator `backward(ctx, *grads)`, and `setup_context(ctx, inputs, output)`."""
    found = _overload(op)
    if found._schema and found._schema.written:
        raise RuntimeError(
            f"Cannot register autograd formula for non-functional operator {found.name()}, which "
            f"writes to {sorted(found._schema.written)}. Return new tensors instead."
        )
    found._formula = Formula(backward, setup_context)


def register_autocast(
    op: Any, device_type: str, cast_inputs: Any, /, *, lib: Library | None = None
) -> None:
    """Under autocast, run the operator on inputs of the dtype `cast_inputs`, with autocast off."""
    found = _overload(op)

    def cast(value: Any) -> Any:
        if isinstance(value, Tensor) and value.is_floating_point() and value.dtype != float64:
            return value.to(cast_inputs) if value.device.type == device_type else value
        return value

    def kernel(*args: Any, **kwargs: Any) -> Any:
        with without_autocast():
            return found(*map_leaves(cast, args), **map_leaves(cast, kwargs))

    found._kernels[f"Autocast{key_of(device_type)}"] = kernel


def register_vmap(op: Any, func: Kernel | None = None, /, *, lib: Library | None = None) -> Any:
    """Give an operator `func(info, in_dims, *args)`, which returns `(output, out_dims)`."""
    found = _overload(op)
    if func is None:
        return functools.partial(register_vmap, op)
    found._vmap_rule = func
    return func


class Library:
    """The older way to define the operators of the namespace `ns`, and their kernels."""

    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        if kind not in ("DEF", "IMPL", "FRAGMENT"):
            raise ValueError(f"Unsupported kind: {kind}")
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key
        self._defined: list[OpOverload] = []

    def define(self, schema: str, alias_analysis: str = "", *, tags: Any = ()) -> str:
        """Declare an operator, as in "scale(Tensor x, float k) -> Tensor". Return its name."""
        name = _schema.parse(schema)[0]
        define(self._qualified(name), schema, lib=self)
        return name

    def impl(
        self, op_name: Any, fn: Kernel, dispatch_key: str = "", *, allow_override: bool = False
    ) -> None:
        """Give an operator a kernel for a dispatch key, such as "CPU" or "Autograd"."""
        register_kernel(
            self._qualified(op_name), dispatch_key or self.dispatch_key or COMPOSITE, fn
        )

    def _qualified(self, op: Any) -> Any:
        return f"{self.ns}::{op}" if isinstance(op, str) and "::" not in op else op

    def _destroy(self) -> None:
        while self._defined:
            _operators.remove(self._defined.pop())


__getattr__ = lazy_attributes(__name__)
