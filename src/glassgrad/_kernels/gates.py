"""The arithmetic of one step of a gated cell, on arrays, tensors or a kernel's vectors.

`f` has their `sigmoid` and `tanh`. A sequence has one entry for each gate, in PyTorch's order.
"""

from collections.abc import Sequence
from typing import Any


def split(gates: Any, count: int) -> list[Any]:
    """Each gate's columns of a matrix."""
    size = gates.shape[1] // count
    return [gates[:, index * size : (index + 1) * size] for index in range(count)]


def lstm_gates(f: Any, sums: Sequence[Any]) -> list[Any]:
    """The input, forget, candidate and output gates."""
    return [f.sigmoid(sums[0]), f.sigmoid(sums[1]), f.tanh(sums[2]), f.sigmoid(sums[3])]


def lstm_state(f: Any, gates: Sequence[Any], cell: Any) -> tuple[Any, Any]:
    """The next hidden and cell states."""
    admit, keep, candidate, show = gates
    cell = keep * cell + admit * candidate
    return show * f.tanh(cell), cell


def lstm_changes(
    f: Any, gates: Sequence[Any], cell: Any, to_hidden: Any, to_cell: Any
) -> tuple[list[Any], Any]:
    """The gradients of the gates' sums and of `cell`, from those of the next state."""
    admit, keep, candidate, show = gates
    squashed = f.tanh(keep * cell + admit * candidate)
    to_cell = to_cell + to_hidden * show * (1 - squashed * squashed)
    to_sums = [
        to_cell * candidate * admit * (1 - admit),
        to_cell * cell * keep * (1 - keep),
        to_cell * admit * (1 - candidate * candidate),
        to_hidden * squashed * show * (1 - show),
    ]
    return to_sums, to_cell * keep


def _gru_gates(f: Any, share: Sequence[Any], recurring: Sequence[Any]) -> tuple[Any, Any, Any]:
    reset, keep = f.sigmoid(share[0] + recurring[0]), f.sigmoid(share[1] + recurring[1])
    return reset, keep, f.tanh(share[2] + reset * recurring[2])


def gru_state(f: Any, share: Sequence[Any], recurring: Sequence[Any], hidden: Any) -> Any:
    """The next hidden state, from the input's and the state's parts of the gates' sums."""
    _, keep, candidate = _gru_gates(f, share, recurring)
    return candidate + keep * (hidden - candidate)


def gru_changes(
    f: Any, share: Sequence[Any], recurring: Sequence[Any], hidden: Any, grad: Any
) -> tuple[list[Any], list[Any], Any]:
    """The gradients of the three operands of `gru_state`."""
    reset, keep, candidate = _gru_gates(f, share, recurring)
    to_candidate = grad * (1 - keep) * (1 - candidate * candidate)
    to_reset = to_candidate * recurring[2] * reset * (1 - reset)
    to_keep = grad * (hidden - candidate) * keep * (1 - keep)
    return [to_reset, to_keep, to_candidate], [to_reset, to_keep, to_candidate * reset], grad * keep
