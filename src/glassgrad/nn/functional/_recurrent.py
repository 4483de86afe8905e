"""The arithmetic of the recurrent modules. A state is `(hidden,)`, or `(hidden, cell)` in an LSTM.

`mode` is "LSTM", "GRU", "RNN_TANH" or "RNN_RELU". `w_hr` projects an LSTM's hidden state.
"""

from __future__ import annotations

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._table.generated.cells import gru_step, lstm_step
from glassgrad._table.generated.sequences import lstm_steps
from glassgrad.nn.functional._linear import linear

__all__: list[str] = []

State = tuple[Tensor, ...]


def recurrent_layer(
    mode: str,
    input: Tensor,
    hidden: State,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None,
    b_hh: Tensor | None,
    w_hr: Tensor | None = None,
    reverse: bool = False,
) -> tuple[Tensor, State]:
    """One layer's outputs for `input[step, batch, feature]`, and its last state."""
    if not len(input):
        raise RuntimeError("Expected sequence length to be larger than 0 in RNN")
    if mode == "LSTM" and w_hr is None:
        bias = b_hh if b_ih is None else b_ih if b_hh is None else b_ih + b_hh
        shares = linear(input.flip(0) if reverse else input, w_ih, bias)
        output, last_hidden, last_cell, _, _ = lstm_steps(shares, hidden[0], hidden[1], w_hh)
        return output.flip(0) if reverse else output, (last_hidden, last_cell)
    order, outputs = -1 if reverse else 1, []
    for share in linear(input, w_ih, b_ih).unbind(0)[::order]:
        hidden = _step(mode, share, hidden, w_hh, b_hh, w_hr)
        outputs.append(hidden[0])
    return gg.stack(outputs[::order]), hidden


def recurrent_cell(
    mode: str,
    input: Tensor,
    hidden: State,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None,
    b_hh: Tensor | None,
    w_hr: Tensor | None = None,
) -> State:
    """The state after one step on `input[batch, feature]`."""
    return _step(mode, linear(input, w_ih, b_ih), hidden, w_hh, b_hh, w_hr)


def _step(
    mode: str, share: Tensor, state: State, w_hh: Tensor, b_hh: Tensor | None, w_hr: Tensor | None
) -> State:
    """`share` is the input's part of the gates' sums."""
    recurring = linear(state[0], w_hh, b_hh)
    if mode == "GRU":
        return (gru_step(share, recurring, state[0]),)
    if mode == "LSTM":
        hidden, cell = lstm_step(share, recurring, state[1])
        return hidden if w_hr is None else linear(hidden, w_hr), cell
    sums = share + recurring
    return (sums.tanh() if mode == "RNN_TANH" else sums.relu(),)
