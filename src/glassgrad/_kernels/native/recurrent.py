"""The recurrence of an LSTM layer. Sequences are independent, so each thread runs its own.

Arrays are dense `[step, sequence, feature]`, and arrive as handles. `zero` gives their dtype.
The gates lie in the order input, forget, candidate, output.
"""

from typing import Any

from glassgrad._kernels.native import gemm
from glassgrad._kernels.native.gemm import entry, routines
from glassgrad._kernels.native.instructions import like
from glassgrad._kernels.native.jit import inline, kernel
from glassgrad._kernels.native.machine import data_of, pointer_to, row_of, size_of, stride_of
from glassgrad._kernels.native.scalars import sigmoid, tanh

__all__ = ["lstm_steps", "lstm_steps_backward", "routines"]


@inline
def _at(handle: int, step: int, sequence: int) -> Any:
    return row_of(handle, step) + sequence * stride_of(handle, 1)


@inline
def _packed(table: int, weights: int) -> Any:
    steps = (stride_of(weights, 2), entry(table, gemm.ITEMSIZE), stride_of(weights, 1))
    return (data_of(weights),) + steps


@kernel
def lstm_steps(part: int, start: int, stop: int, table: int, zero: Any, arrays: Any) -> None:
    shares, first_hidden, first_cell, weights, hiddens, cells, gates, scratches = arrays
    size, itemsize = size_of(cells, 2), entry(table, gemm.ITEMSIZE)
    sizes, right = (stop - start, 4 * size, size), _packed(table, weights)
    for step in range(size_of(gates, 0)):
        hidden = _at(hiddens, step - 1, start) if step else _at(first_hidden, 0, start)
        left, sums = (
            (hidden, size * itemsize, itemsize),
            (_at(gates, step, start), 4 * size * itemsize),
        )
        gemm.copy_block(table, sizes[:2], (_at(shares, step, start), sums[1], itemsize), sums, 0)
        gemm.multiply(table, row_of(scratches, part), sizes, left, right, sums, 0, 1)
        for row in range(start, stop):
            gate = pointer_to(_at(gates, step, row), zero)
            before = pointer_to(
                _at(cells, step - 1, row) if step else _at(first_cell, 0, row), zero
            )
            cell, output = (
                pointer_to(_at(cells, step, row), zero),
                pointer_to(_at(hiddens, step, row), zero),
            )
            for j in range(size):
                admit, keep = sigmoid(gate[j]), sigmoid(gate[size + j])
                candidate, show = tanh(gate[2 * size + j]), sigmoid(gate[3 * size + j])
                state = keep * before[j] + admit * candidate
                gate[j], gate[size + j] = admit, keep
                gate[2 * size + j], gate[3 * size + j] = candidate, show
                cell[j], output[j] = state, show * tanh(state)


@kernel
def lstm_steps_backward(
    part: int, start: int, stop: int, table: int, zero: Any, arrays: Any
) -> None:
    """`grad_hidden` and `grad_cell` arrive as the last state's and leave as the first's."""
    grad, grad_hidden, grad_cell, grad_gates, gates, cells, first_cell, weights, scratches = arrays
    size, itemsize, one = size_of(cells, 2), entry(table, gemm.ITEMSIZE), like(zero, 1)
    sizes, right = (stop - start, size, 4 * size), _packed(table, weights)
    for step in range(size_of(gates, 0) - 1, -1, -1):
        for row in range(start, stop):
            gate, change = (
                pointer_to(_at(gates, step, row), zero),
                pointer_to(_at(grad_gates, step, row), zero),
            )
            before = pointer_to(
                _at(cells, step - 1, row) if step else _at(first_cell, 0, row), zero
            )
            cell, direct = (
                pointer_to(_at(cells, step, row), zero),
                pointer_to(_at(grad, step, row), zero),
            )
            later_hidden = pointer_to(_at(grad_hidden, 0, row), zero)
            later_cell = pointer_to(_at(grad_cell, 0, row), zero)
            # Two loops, because LLVM vectorises none that needs many checks for overlap.
            for j in range(size):
                show, squashed = gate[3 * size + j], tanh(cell[j])
                to_hidden = direct[j] + later_hidden[j]
                change[3 * size + j] = to_hidden * squashed * show * (one - show)
                later_cell[j] += to_hidden * show * (one - squashed * squashed)
            for j in range(size):
                admit, keep, candidate = gate[j], gate[size + j], gate[2 * size + j]
                to_cell, old = later_cell[j], before[j]
                change[j] = to_cell * candidate * admit * (one - admit)
                change[size + j] = to_cell * old * keep * (one - keep)
                change[2 * size + j] = to_cell * admit * (one - candidate * candidate)
                later_cell[j] = to_cell * keep
        left = (_at(grad_gates, step, start), 4 * size * itemsize, itemsize)
        earlier = (_at(grad_hidden, 0, start), size * itemsize)
        gemm.multiply(table, row_of(scratches, part), sizes, left, right, earlier, 0, 0)
