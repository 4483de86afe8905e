"""The recurrence of an LSTM layer over a whole sequence, and its gradients, on NumPy.

Sequences are `[step, batch, feature]`, and states `[batch, feature]`.
"""

from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array
from glassgrad._kernels import products
from glassgrad._kernels.gates import split
from glassgrad._kernels.kernel import Kernel

FORWARD, BACKWARD = Kernel("recurrent", "lstm_steps"), Kernel("recurrent", "lstm_backward")


def lstm_steps(
    shares: Array, hidden: Array, cell: Array, weight: Array
) -> tuple[Array, Array, Array]:
    """Every hidden state, cell state and gate, from the input's `shares` of the gates' sums."""
    shapes = [(len(shares), *cell.shape)] * 2 + [shares.shape]
    xp = backend_of(shares)
    hiddens, cells, gates = (xp.empty(shape, shares.dtype) for shape in shapes)
    for step, sums in enumerate(gates):
        xp.add(shares[step], products.on_numpy(hidden, weight.T), out=sums)
        admit, keep, candidate, show = split(sums, 4)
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
    xp = backend_of(gates)
    grad_gates = xp.empty_like(gates)
    for step in reversed(range(len(gates))):
        admit, keep, candidate, show = split(gates[step], 4)
        to_admit, to_keep, to_candidate, to_show = split(grad_gates[step], 4)
        before = cells[step - 1] if step else cell
        squashed, to_hidden = xp.tanh(keep * before + admit * candidate), grad[step] + grad_hidden
        to_cell = grad_cell + to_hidden * show * (1 - squashed * squashed)
        to_admit[...] = to_cell * candidate * admit * (1 - admit)
        to_keep[...] = to_cell * before * keep * (1 - keep)
        to_candidate[...] = to_cell * admit * (1 - candidate * candidate)
        to_show[...] = to_hidden * squashed * show * (1 - show)
        grad_hidden, grad_cell = products.on_numpy(grad_gates[step], weight), to_cell * keep
    return grad_gates, grad_hidden, grad_cell
