"""Calling an op whose results are known already."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.promotion import prepare
from glassgrad._dispatch.runtime import SUPPLIED
from glassgrad._graph.op import Op


def with_results(op: Op, args: tuple[Any, ...], results: Sequence[Tensor | None]) -> Any:
    """Make the op's node, which saves what it always does, and run no kernel."""
    state, launch = local.state, op.launch
    arrays = tuple([None if result is None else result._array for result in results])
    SUPPLIED[state] = prepare(op, args)[0], arrays[0] if len(op.form) == 1 else arrays
    # A declined launch is what sends the op to `compute`. Other threads still get the kernel.
    op.launch = lambda *given: None if local.state in SUPPLIED else launch(*given)
    try:
        return op.function(*args)
    finally:
        op.launch = launch
        SUPPLIED.pop(state, None)
