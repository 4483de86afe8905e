"""Chooses the native code for an op. Promotion is worked out once for each kind of call.

An elementwise op's kernel is its own body, run on symbols. Another op may declare a kernel. What
neither takes goes to the body on NumPy.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.devices import NUMPY
from glassgrad._core.dtypes import DIMENSIONED, NUMBER, ZERO_DIM, dtype_of
from glassgrad._dispatch.promotion import Plan, plan_for
from glassgrad._dispatch.results import explained, tidied
from glassgrad._graph.op import OPS, Op
from glassgrad._kernels.gpu.maps import DeviceMap
from glassgrad._kernels.kernel import BY_NAME, ON_TENSORS, Body, Kernel, Map, declined


def first_launch(op: Op, *args: Any) -> Any:
    """What `op.launch` is until it is first called."""
    load(op)
    return op.launch(*args)


def load(op: Op) -> None:
    """Give `op.launch` its native code, unless it has it."""
    if not isinstance(op.launch, functools.partial):
        return
    launch = None
    if not op.sequences:
        tidy, explain = functools.partial(_tidied, op), functools.partial(_raise_explained, op)
        settings = op.body, tidy, explain, len(op.form) - len(op.aux), not op.gives_rows
        takes = functools.partial(_needs_no_conversion, op)
        launch = Body(op.name, takes, *settings, op.keeps_rows).on_tensors
    if (kernel := kernel_of(op)) is not None:
        launch = kernel.function(ON_TENSORS, launch)
    op.launch = launch or (lambda *args: None)


def build_as_another(built: Iterable[tuple[str, str, int]]) -> None:
    """Build what another process lists in its `BUILT`, so that forks of this one need not."""
    for family, name, key in built:
        if (op := OPS.get(name)) is not None:
            load(op)
        elif name.endswith("_") and (op := OPS.get(name[:-1])) is not None and op.elementwise:
            in_place_kernel(op)
        if (kernel := BY_NAME.get((family, name))) is not None:
            kernel.build(key)


@functools.cache
def kernel_of(op: Op) -> Kernel | None:
    if op.kernel is None and op.elementwise and len(op.form) == 1:
        return Map(op.name, functools.partial(on_symbols, op), in_rows=op.gives_rows)
    return op.kernel


@functools.cache
def device_kernel(op: Op) -> Callable[..., Any]:
    """What takes an op's converted operands on a GPU, and gives its result or None."""
    if op.elementwise and len(op.form) == 1:
        return DeviceMap(functools.partial(op.body, NUMPY))
    return declined


@functools.cache
def in_place_kernel(op: Op) -> Map:
    """The kernel that computes an elementwise op straight into its first operand."""

    def elements(target: Any, *others: Any) -> Any:
        result = on_symbols(op, target, *others)
        if not dtypes.can_cast(dtype_of(result.dtype), dtype_of(target.dtype)):
            raise TypeError
        return result.astype(target.dtype)

    return Map(f"{op.name}_", elements, written=1)


def _ranked(symbol: Any) -> tuple[dtypes.dtype, int]:
    if isinstance(symbol, bool):
        return dtypes.bool_, NUMBER
    if symbol.weak:
        return dtypes.dtype_of_number(symbol.dtype.type()), NUMBER
    return dtype_of(symbol.dtype), ZERO_DIM if symbol.is_scalar else DIMENSIONED


def on_symbols(op: Op, *given: Any) -> Any:
    """`prepare` and the body, on the symbols of `builder.tracing`. To raise is to decline."""
    symbols = list(given)
    present = [at for at in op.tensors if symbols[at] is not None or at not in op.optional]
    ranked = {at: _ranked(symbols[at]) for at in present}
    plan = plan_for(op, [ranked[at] for at in present if at in op.operands], NUMPY)
    arrays = [at for at, symbol in enumerate(symbols) if getattr(symbol, "weak", True) is False]
    if len(symbols) != len(op.parameters) or not set(op.passed) <= set(arrays) <= set(present):
        raise TypeError
    for at in present:
        own, tier = ranked[at]
        dtype = plan.dtype_for(own._numpy, at in op.operands)
        if op.joint is not None and tier != NUMBER and dtype is not own._numpy:
            raise TypeError  # Such a formula needs the plan, to see its operands promoted.
        if isinstance(symbols[at], bool):
            symbols[at] = np.full_like(given[arrays[0]], symbols[at])
        elif tier == NUMBER and plan.narrow is not None and op.node_name is None:
            symbols[at] = symbols[at].astype(plan.narrow)  # compare as the tensor was rounded
        symbols[at] = symbols[at].astype(dtype)
    result = op.body(NUMPY, *symbols)
    is_wide = plan.narrow is not None and result.dtype == dtypes.F32
    return result.astype(plan.narrow) if is_wide else result


def _needs_no_conversion(op: Op, kinds: Sequence[Any]) -> bool:
    arrays = {at: kind for at, kind in enumerate(kinds) if isinstance(kind, tuple)}
    if list(arrays) != [at for at in op.tensors if kinds[at] is not None or at not in op.optional]:
        return False
    ranked = [
        (dtype_of(dtype), ZERO_DIM if is_scalar else DIMENSIONED)
        for at, (dtype, is_scalar) in arrays.items()
        if at in op.operands
    ]
    try:
        plan: Plan = plan_for(op, ranked, NUMPY)
    except RuntimeError:
        return False
    return plan.narrow is None and all(
        plan.dtype_for(dtype, at in op.operands) == dtype for at, (dtype, _) in arrays.items()
    )


def _arrays(op: Op, args: Sequence[Any]) -> list[Any]:
    arrays = list(args)
    for position in op.tensors:
        if args[position] is not None:
            arrays[position] = args[position]._array
    return arrays


def _tidied(op: Op, result: Any, *args: Any) -> Any:
    return tidied(op, result, args, _arrays(op, args), None)


def _raise_explained(op: Op, error: Exception, *args: Any) -> None:
    raise explained(op, error, _arrays(op, args)) from None


def on_arrays(kernel: Kernel, reference: Callable[..., Any], defaults: Sequence[Any] = ()) -> Any:
    """A function of bare arrays that tries `kernel`, and then `reference`.

    `defaults` has one entry for each parameter, of which only those of omitted ones are used.
    """

    def otherwise(*args: Any, **keywords: Any) -> Any:
        # Arithmetic on 0-d arrays gives NumPy's scalars, which kernels do not take.
        full = [np.asarray(each) if isinstance(each, np.generic) else each for each in args]
        result = None if keywords else kernel.on_arrays(*full, *defaults[len(args) :])
        return reference(*full, **keywords) if result is None else result

    return kernel.function(fallback=otherwise)
