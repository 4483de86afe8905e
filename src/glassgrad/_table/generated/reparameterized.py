"""Written by `python -m tools.generate` from `_table/reparameterized.py`: edit that."""

from __future__ import annotations

from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Number
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    compute,
    compute_elementwise,
)
from glassgrad._table import reparameterized as table


def gamma_velocity(input: Tensor | Number, drawn: Tensor | Number) -> Tensor:
    """The derivative of each standard gamma sample by its concentration."""
    state = local.state
    args = (input, drawn)
    if state.interceptors:
        diverted: Tensor = divert(table.gamma_velocity, args)
        return diverted
    plan, array = compute_elementwise(table.gamma_velocity, args, state)
    return wrap(array)


table.gamma_velocity.bind(gamma_velocity)


def dirichlet_backward(input: Tensor, concentration: Tensor, drawn: Tensor) -> Tensor:
    """The gradient of the concentrations, from that of a Dirichlet sample."""
    state = local.state
    args = (input, concentration, drawn)
    if state.interceptors:
        diverted: Tensor = divert(table.dirichlet_backward, args)
        return diverted
    plan, array = compute(table.dirichlet_backward, args, state)
    return wrap(array)


table.dirichlet_backward.bind(dirichlet_backward)
