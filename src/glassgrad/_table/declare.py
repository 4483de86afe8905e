"""The vocabulary of the op table. `tools/generate.py` reads the same declarations as text."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from glassgrad._core.forms import Result, as_operands, broadcast
from glassgrad._dispatch.gradient_kernels import first_gradient
from glassgrad._dispatch.launches import first_launch
from glassgrad._graph.op import (
    BROADCASTS,
    COMMON,
    DETACHES,
    ELEMENTWISE,
    LINEAR,
    MATCHING,
    MULTILINEAR,
    OPS,
    REARRANGES,
    REINTERPRETS,
    RESHAPES,
    SELECTS,
    TO_FLOAT,
    UNCHANGED,
    Op,
    Ops,
    OpsOnTensors,
    Tips,
    parameters_of,
)
from glassgrad._kernels.kernel import Kernel

__all__ = [
    "BROADCASTS",
    "COMMON",
    "DETACHES",
    "ELEMENTWISE",
    "LINEAR",
    "MATCHING",
    "MULTILINEAR",
    "REARRANGES",
    "REINTERPRETS",
    "RESHAPES",
    "SELECTS",
    "TO_FLOAT",
    "UNCHANGED",
    "Kernel",
    "Ops",
    "OpsOnTensors",
    "Sample",
    "Tips",
    "op",
    "sample",
]


_READ_BY_THE_GENERATOR = (
    "operators",
    "public",
    "method",
    "inplace",
    "aliases",
    "numbers",
    "with_number",
    "on_tensors",
    "read_for",
)


class Sample(NamedTuple):
    """Arguments for the table's checks. A positional tuple is the shape of a random operand."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def sample(*args: Any, **kwargs: Any) -> Sample:
    return Sample(args, kwargs)


def op(node_name: str | None, /, **options: Any) -> Callable[[Callable[..., Any]], Op]:
    """Declare the decorated body as an op. A keyword that names an operand is its formula."""

    def declare(body: Callable[..., Any]) -> Op:
        formulas = {
            name: options.pop(name) for name in parameters_of(body) if callable(options.get(name))
        }
        has_kernels = not options.get("on_tensors")
        for name in _READ_BY_THE_GENERATOR:
            options.pop(name, None)
        options.setdefault("differentiable", tuple(formulas))
        options.setdefault("elementwise", options.get("jvp") == ELEMENTWISE)
        if options["elementwise"]:
            options.setdefault("form", Result(broadcast, layout=as_operands))
        # A bare rule is that of the shape. An op that returns nothing, or a view, has none.
        form = options.get("form", ())
        results = form if type(form) is tuple else (form,)
        options["form"] = tuple(r if isinstance(r, Result) else Result(r) for r in results)
        declared = OPS[body.__name__] = Op(body.__name__, body, node_name, formulas, **options)
        declared.__doc__ = body.__doc__
        declared.launch = functools.partial(first_launch, declared)
        if declared.elementwise and has_kernels:
            declared.gradients = [
                functools.partial(first_gradient, declared, at) for at in range(len(formulas))
            ]
        return declared

    return declare
