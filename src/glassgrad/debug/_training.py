"""Explains a whole model or optimizer: each parameter's gradient, and who applies it."""

from __future__ import annotations

import gc
from collections.abc import Container, Iterable, Iterator

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._graph.messages import describe
from glassgrad._graph.node import Node
from glassgrad._graph.regions import raw
from glassgrad._graph.sparse import is_sparse
from glassgrad._graph.views import edge_of
from glassgrad.debug._report import columns
from glassgrad.optim import Optimizer


def parameters_of(optimizer: Optimizer) -> list[Tensor]:
    return [param for group in vars(optimizer).get("param_groups", ()) for param in group["params"]]


def optimizers() -> dict[int, str]:
    """For the id of each tensor that a live optimizer holds, that optimizer's kind."""
    found = [each for each in gc.get_objects() if issubclass(type(each), Optimizer)]
    return {id(param): type(each).__name__ for each in found for param in parameters_of(each)}


def magnitude(grad: Tensor) -> str:
    """The size of a gradient, in a few words."""
    if grad.is_meta or not grad.numel():
        return "no values"
    with gg.no_grad():
        values = (grad.to_dense() if is_sparse(grad) else grad).detach().abs().double()
        if bad := int((~values.isfinite()).sum()):
            return f"{bad} of {values.numel()} elements NaN or infinite"
        zeros = int((values == 0).sum())
        if zeros == values.numel():
            return "all zeros"
        share = f", {zeros} of {values.numel()} elements zero" if zeros else ""
        return f"norm {float(values.norm()):.3g}, largest {float(values.max()):.3g}{share}"


def parameter_table(
    named: Iterable[tuple[str, Tensor]], reached: Container[Node | None] | None = None
) -> Iterator[str]:
    """A row for each parameter. `reached` is the graph of a loss, if one was given."""
    held = optimizers()
    rows = [["parameter", "form", "optimizer", *["path"] * (reached is not None), ".grad"]]
    unheld, unreached = [], []
    for name, param in named:
        row = [name, describe(raw(param)), held.get(id(param), "none")]
        if reached is not None:
            row.append("yes" if edge_of(param) in reached else "no")
            unreached += [name] * (param.requires_grad and row[-1] == "no")
        missing = "None" if param.requires_grad else "None: it is frozen"
        rows.append([*row, missing if param._grad is None else magnitude(param._grad)])
        unheld += [name] * (param._grad is not None and id(param) not in held)
    yield from columns(rows, numeric=0) if len(rows) > 1 else ["It has no parameters."]
    if unheld and held:
        yield f"No optimizer holds {', '.join(unheld)}, so no step applies or clears the gradient."
    if unreached:
        yield f"No path leads from {', '.join(unreached)} to the loss."
