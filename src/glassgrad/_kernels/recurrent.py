"""The recurrence of an LSTM layer over a whole sequence, and its gradients.

Sequences are `[step, batch, feature]`, and states `[batch, feature]`.
"""

from typing import Any

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array
from glassgrad._kernels import copies, products, threads
from glassgrad._kernels.copies import contiguous
from glassgrad._kernels.native import buffers, compiler

# NumPy's calls for one step take as long as this many multiply-adds, or more.
_COST_OF_A_STEP = 1 << 14


def lstm_steps(
    shares: Array, hidden: Array, cell: Array, weight: Array
) -> tuple[Array, Array, Array]:
    """Every hidden state, cell state and gate, from the input's `shares` of the gates' sums."""
    shapes = [(len(shares), *cell.shape)] * 2 + [shares.shape]
    hiddens: Array
    cells: Array
    gates: Array
    if _is_compiled(shares, weight, hidden, cell):
        hiddens, cells, gates = (buffers.empty(shape, shares.dtype) for shape in shapes)
        given = [contiguous(array) for array in (shares, hidden[None], cell[None])]
        arrays = [*given, products.packed(weight.T[None]), hiddens, cells, gates]
        _launch(compiler.load("recurrent").lstm_steps, gates, arrays)
        return hiddens, cells, gates
    xp = backend_of(shares)
    hiddens, cells, gates = (xp.empty(shape, shares.dtype) for shape in shapes)
    for step, sums in enumerate(gates):
        xp.add(shares[step], products.on_numpy(hidden, weight.T), out=sums)
        admit, keep, candidate, show = _split(sums)
        squashed = xp.tanh(candidate)
        sums[...] = 1 / (1 + xp.exp(-sums))
        candidate[...] = squashed
        cells[step] = cell = keep * cell + admit * candidate
        hiddens[step] = hidden = show * xp.tanh(cell)
    return hiddens, cells, gates


def lstm_steps_backward(
    grads: tuple[Array, Array, Array], gates: Array, cells: Array, cell: Array, weight: Array
) -> tuple[Array, Array, Array]:
    """The gradients of the gates' sums, and of the first hidden and cell states.

    `grads` are those of all the hidden states, of the last one, and of the last cell state.
    """
    grad, grad_hidden, grad_cell = grads
    shapes_agree = grad.shape == cells.shape == (len(gates), *cell.shape)
    compiled = shapes_agree and _is_compiled(gates, weight, cell, grad_hidden, grad_cell)
    if compiled and products.compilable(gates, grad, cells):
        grad_gates: Array = buffers.empty(gates.shape, gates.dtype)
        grad_hidden, grad_cell = copies.copy(grad_hidden), copies.copy(grad_cell)
        changing = [contiguous(grad), grad_hidden[None], grad_cell[None], grad_gates]
        saved = [
            contiguous(gates),
            contiguous(cells),
            contiguous(cell)[None],
            products.packed(weight[None]),
        ]
        _launch(compiler.load("recurrent").lstm_steps_backward, gates, changing + saved)
        return grad_gates, grad_hidden, grad_cell
    xp = backend_of(gates)
    grad_gates = xp.empty_like(gates)
    for step in reversed(range(len(gates))):
        admit, keep, candidate, show = _split(gates[step])
        to_admit, to_keep, to_candidate, to_show = _split(grad_gates[step])
        squashed, to_hidden = xp.tanh(cells[step]), grad[step] + grad_hidden
        to_cell = grad_cell + to_hidden * show * (1 - squashed * squashed)
        to_admit[...] = to_cell * candidate * admit * (1 - admit)
        to_keep[...] = to_cell * (cells[step - 1] if step else cell) * keep * (1 - keep)
        to_candidate[...] = to_cell * admit * (1 - candidate * candidate)
        to_show[...] = to_hidden * squashed * show * (1 - show)
        grad_hidden, grad_cell = products.on_numpy(grad_gates[step], weight), to_cell * keep
    return grad_gates, grad_hidden, grad_cell


def warm_up(dtype: Any) -> None:
    inputs, state = np.ones((8, 8, 256), dtype), np.ones((8, 64), dtype)
    weight = np.ones((256, 64), dtype)
    hiddens, cells, gates = lstm_steps(inputs, state, state, weight)
    lstm_steps_backward((hiddens, state, state), gates, cells, state, weight)


def _split(gates: Array) -> list[Array]:
    size = gates.shape[1] // 4
    return [gates[:, index * size : (index + 1) * size] for index in range(4)]


def _is_compiled(gates: Array, weight: Array, *states: Array) -> bool:
    batch, size = gates.shape[1], weight.shape[1]
    if not (gates.shape[2] == len(weight) == 4 * size) or any(
        state.shape != (batch, size) for state in states
    ):
        shapes = ", ".join(str(array.shape) for array in (gates, weight, *states))
        raise ValueError(f"an LSTM's gates, weight and states cannot have the shapes {shapes}")
    large = gates.size * size + _COST_OF_A_STEP * len(gates) > products.LEAST_COST
    return large and gates.size > 0 and products.compilable(gates, weight, *states)


def _launch(kernel: Any, gates: Array, arrays: list[Array]) -> None:
    batch, dtype = gates.shape[1], gates.dtype
    parts = min(threads.parts_for(gates.size * gates.shape[2] // 4, products.GRAIN), batch)
    arrays = [*arrays, products.scratch_for(parts)]
    table = compiler.load("recurrent").routines(dtype)
    threads.parallel_for(kernel, batch, parts, table, dtype.type(0), tuple(map(id, arrays)))
