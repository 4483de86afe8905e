"""Recurrent layers, and the cells that take one step of them."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from glassgrad import _api as gg
from glassgrad._core.devices import DeviceLike
from glassgrad._core.errors import warn_at_user
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad.nn import functional as F
from glassgrad.nn import init
from glassgrad.nn._packing import PackedSequence
from glassgrad.nn.common_types import DTypeLike
from glassgrad.nn.functional._recurrent import recurrent_cell, recurrent_layer
from glassgrad.nn.modules.module import Module
from glassgrad.nn.modules.utils import _changed_settings, _settings
from glassgrad.nn.parameter import (
    empty_parameter,
)

__all__ = ["GRU", "GRUCell", "LSTM", "LSTMCell", "RNN", "RNNBase", "RNNCell", "RNNCellBase"]

_GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}
_PLAIN_MODES = {"tanh": "RNN_TANH", "relu": "RNN_RELU"}

# The state of a layer: (h,) or, for an LSTM, (h, c).
State: TypeAlias = tuple[Tensor, ...]


def _plain_mode(nonlinearity: str) -> str:
    if nonlinearity not in _PLAIN_MODES:
        raise ValueError(f"Unknown nonlinearity '{nonlinearity}'. Select from 'tanh' or 'relu'.")
    return _PLAIN_MODES[nonlinearity]


def _as_state(mode: str, hx: Any) -> State | None:
    if hx is None:
        return None
    state = (hx,) if isinstance(hx, Tensor) else tuple(hx)
    if len(state) != (2 if mode == "LSTM" else 1):
        expected = "a pair of tensors, (h, c)" if mode == "LSTM" else "one tensor"
        raise RuntimeError(f"The state of this {mode} is {expected}, but got {len(state)}")
    return state


def _reset_uniformly(module: Module) -> None:
    bound = 1 / math.sqrt(module.hidden_size) if module.hidden_size else 0.0
    for parameter in module.parameters():
        init.uniform_(parameter, -bound, bound)


class RNNBase(Module):
    """A stack of recurrent layers, in one direction or both.

    The input is (L, N, input_size), or (N, L, input_size) with `batch_first`, or unbatched, or a
    `PackedSequence`. A state is (layers · directions, N, features), and zero by default.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
    ) -> None:
        super().__init__()
        self.mode = mode
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bias = bias
        self.batch_first = batch_first
        self.dropout = float(dropout)
        self.bidirectional = bidirectional
        self.proj_size = proj_size
        self._check_settings()

        gates, output_size = _GATES[mode] * hidden_size, proj_size or hidden_size
        suffixes = ("", "_reverse") if bidirectional else ("",)
        self._all_weights: list[list[str]] = []
        for layer in range(num_layers):
            width = output_size * len(suffixes) if layer else input_size
            shapes: dict[str, tuple[int, ...]] = {
                "weight_ih": (gates, width),
                "weight_hh": (gates, output_size),
            }
            if bias:
                shapes |= {"bias_ih": (gates,), "bias_hh": (gates,)}
            if proj_size:
                shapes["weight_hr"] = (proj_size, hidden_size)
            for suffix in suffixes:
                self._all_weights.append(names := [f"{kind}_l{layer}{suffix}" for kind in shapes])
                for name, shape in zip(names, shapes.values()):
                    setattr(self, name, empty_parameter(shape, device, dtype))
        self._flat_weights_names = [name for names in self._all_weights for name in names]
        self.reset_parameters()

    def _check_settings(self) -> None:
        if self.mode not in _GATES:
            raise ValueError(f"Unrecognized RNN mode: {self.mode}")
        for name in ("input_size", "hidden_size", "num_layers"):
            if operator.index(getattr(self, name)) <= 0:
                raise ValueError(f"{name} must be greater than zero, got {getattr(self, name)}")
        if not 0 <= self.dropout <= 1:
            raise ValueError(f"dropout should be a number in range [0, 1], got {self.dropout}")
        if self.proj_size and self.mode != "LSTM":
            raise ValueError("proj_size argument is only supported for LSTM, not RNN or GRU")
        if not 0 <= self.proj_size < self.hidden_size:
            settings = _settings(self, "proj_size", "hidden_size")
            raise ValueError(
                f"proj_size has to be smaller than hidden_size and not negative, got {settings}"
            )
        if self.dropout and self.num_layers == 1:
            warn_at_user(
                "dropout is applied between recurrent layers, so non-zero dropout expects "
                f"num_layers greater than 1, but got dropout={self.dropout} and num_layers=1",
                UserWarning,
            )

    def reset_parameters(self) -> None:
        _reset_uniformly(self)

    def flatten_parameters(self) -> None:
        """Do nothing: the weights need no particular place in memory."""

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The weights of each layer and direction."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    def __getstate__(self) -> dict[str, Any]:
        # PyTorch's forward reads this list. Ours looks the weights up afresh, so none goes stale.
        state, names = super().__getstate__(), itertools.chain(*self._all_weights)
        return state | {"_flat_weights": [state.get(name, getattr(self, name)) for name in names]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({k: v for k, v in state.items() if k != "_flat_weights"})

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        """Return the last layer's output at every step, and the final state."""
        state = _as_state(self.mode, hx)
        if isinstance(input, PackedSequence):
            output: Tensor | PackedSequence
            output, state = self._run_packed(input, state)
        else:
            output, state = self._run_padded(input, state)
        return output, state if self.mode == "LSTM" else state[0]

    def _run_padded(self, input: Tensor, state: State | None) -> tuple[Tensor, State]:
        if input.ndim not in (2, 3):
            raise ValueError(
                f"{type(self).__name__}: Expected input to be 2D or 3D, got {input.ndim}D instead"
            )
        batched = input.ndim == 3
        for part in state or ():
            if part.ndim != input.ndim:
                raise RuntimeError(
                    f"For {'batched' if batched else 'unbatched'} {input.ndim}-D input, hx should "
                    f"also be {input.ndim}-D but got {part.ndim}-D tensor"
                )
        if not batched:
            input = input.unsqueeze(1)
            state = state and tuple(part.unsqueeze(1) for part in state)
        elif self.batch_first:
            input = input.transpose(0, 1)
        if not input.shape[0]:
            raise RuntimeError("Expected sequence length to be larger than 0 in RNN")
        state = self._initial_state(input, input.shape[1], state)
        output, state = self._run_stack(input, state, recurrent_layer)
        if not batched:
            return output.squeeze(1), tuple(part.squeeze(1) for part in state)
        return output.transpose(0, 1) if self.batch_first else output, state

    def _run_packed(
        self, input: PackedSequence, state: State | None
    ) -> tuple[PackedSequence, State]:
        sizes = input.batch_sizes.tolist()
        state = _reordered(self._initial_state(input.data, sizes[0], state), input.sorted_indices)
        data, state = self._run_stack(input.data, state, functools.partial(_packed_layer, sizes))
        return input._replace(data=data), _reordered(state, input.unsorted_indices)

    def _initial_state(self, input: Tensor, batch: int, state: State | None) -> State:
        if input.shape[-1] != self.input_size:
            raise RuntimeError(
                f"input.size(-1) must be equal to input_size. Expected {self.input_size}, "
                f"got {input.shape[-1]}"
            )
        if input.dtype != (dtype := self.weight_ih_l0.dtype) and local.state.caster is None:
            raise ValueError(
                f"RNN input dtype ({input.dtype}) does not match weight dtype ({dtype}). "
                "Convert the input or the model."
            )
        widths = [self.proj_size or self.hidden_size] + [self.hidden_size] * (self.mode == "LSTM")
        shapes = [(len(self._all_weights), batch, width) for width in widths]
        if state is None:
            return tuple(input.new_zeros(shape) for shape in shapes)
        for index, (part, shape) in enumerate(zip(state, shapes)):
            if part.shape != shape:
                name = f"hidden[{index}]" if self.mode == "LSTM" else "hidden"
                raise RuntimeError(f"Expected {name} size {shape}, got {list(part.shape)}")
        return state

    def _run_stack(
        self, input: Tensor, state: State, run_layer: Callable[..., tuple[Tensor, State]]
    ) -> tuple[Tensor, State]:
        directions = (False, True) if self.bidirectional else (False,)
        starts = zip(self.all_weights, zip(*(part.unbind() for part in state)))
        finals = []
        for layer in range(self.num_layers):
            if layer and self.dropout:
                input = F.dropout(input, self.dropout, self.training)
            outputs = []
            for reverse, (weights, start) in zip(directions, starts):
                biases = weights[2:4] if self.bias else (None, None)
                projection = weights[-1] if self.proj_size else None
                output, final = run_layer(
                    self.mode, input, start, *weights[:2], *biases, projection, reverse=reverse
                )
                outputs.append(output)
                finals.append(final)
            input = gg.cat(outputs, -1) if self.bidirectional else outputs[0]
        return input, tuple(gg.stack(parts) for parts in zip(*finals))

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}" + _changed_settings(
            self,
            proj_size=0,
            num_layers=1,
            bias=True,
            batch_first=False,
            dropout=0,
            bidirectional=False,
        )


def _reordered(state: State, order: Tensor | None) -> State:
    return state if order is None else tuple(part.index_select(1, order) for part in state)


def _packed_layer(
    batch_sizes: list[int], mode: str, data: Tensor, state: State, *weights: Any, reverse: bool
) -> tuple[Tensor, State]:
    """Run one layer over packed steps, as one dense call for each stretch of equal batch size."""
    stretches = [(len(list(steps)), batch) for batch, steps in itertools.groupby(batch_sizes)]
    pieces = list(zip(stretches, data.split([steps * batch for steps, batch in stretches])))
    w_ih, w_hh, b_ih, b_hh, w_hr = weights
    outputs = []
    for (steps, batch), piece in reversed(pieces) if reverse else pieces:
        active = tuple(part[:batch] for part in state)
        output, active = recurrent_layer(
            mode, piece.reshape(steps, batch, -1), active, w_ih, w_hh, b_ih, b_hh, w_hr, reverse
        )
        # The other sequences have ended, or in reverse have yet to begin.
        state = tuple(gg.cat([new, old[batch:]]) for new, old in zip(active, state))
        outputs.append(output.flatten(0, 1))
    return gg.cat(outputs[::-1] if reverse else outputs), state


class RNN(RNNBase):
    """Elman layers: h = tanh(W x + U h + b), or the same with "relu"."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
    ) -> None:
        self.nonlinearity = nonlinearity
        options = (num_layers, bias, batch_first, dropout, bidirectional)
        super().__init__(
            _plain_mode(nonlinearity), input_size, hidden_size, *options, 0, device, dtype
        )


class GRU(RNNBase):
    """Gated recurrent units. The weights stack the reset, update and new gates."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
    ) -> None:
        options = (num_layers, bias, batch_first, dropout, bidirectional)
        super().__init__("GRU", input_size, hidden_size, *options, 0, device, dtype)


class LSTM(RNNBase):
    """Long short-term memory. The weights stack the input, forget, cell and output gates.

    The state is a pair (h, c). With `proj_size`, h is projected down to that size.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
    ) -> None:
        options = (num_layers, bias, batch_first, dropout, bidirectional, proj_size)
        super().__init__("LSTM", input_size, hidden_size, *options, device, dtype)


class RNNCellBase(Module):
    """The weights of one recurrent step, on (N, input_size) or an unbatched (input_size,)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
    ) -> None:
        super().__init__()
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias
        gates = num_chunks * hidden_size
        self.weight_ih = empty_parameter((gates, input_size), device, dtype)
        self.weight_hh = empty_parameter((gates, hidden_size), device, dtype)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(
                name, empty_parameter((gates,), device, dtype) if bias else None
            )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset_uniformly(self)

    def _step(self, mode: str, input: Tensor, hx: Any) -> State:
        state = _as_state(mode, hx)
        if input.ndim == 1:
            state = state and tuple(part.unsqueeze(0) for part in state)
            return tuple(part.squeeze(0) for part in self._step(mode, input.unsqueeze(0), state))
        if input.ndim != 2:
            raise ValueError(
                f"{type(self).__name__}: Expected input to be 1D or 2D, got {input.ndim}D instead"
            )
        batch, features = input._sizes
        if features != self.input_size:
            raise RuntimeError(
                f"input has inconsistent input_size: got {features} expected {self.input_size}"
            )
        shape = (batch, self.hidden_size)
        if state is None:
            state = (input.new_zeros(shape),) * (2 if mode == "LSTM" else 1)
        for index, part in enumerate(state):
            if part._sizes != shape:
                raise RuntimeError(
                    f"hidden{index} has inconsistent hidden_size or batch size: "
                    f"got {tuple(part.shape)}, expected {shape}"
                )
        return recurrent_cell(
            mode, input, state, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        )

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}" + _changed_settings(self, bias=True)


class RNNCell(RNNCellBase):
    """One step of an `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: DeviceLike = None,
        dtype: DTypeLike = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step(_plain_mode(self.nonlinearity), input, hx)[0]

    def extra_repr(self) -> str:
        return super().extra_repr() + _changed_settings(self, nonlinearity="tanh")


class GRUCell(RNNCellBase):
    """One step of a `GRU`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step("GRU", input, hx)[0]


class LSTMCell(RNNCellBase):
    """One step of an `LSTM`, from (h, c) to the next (h, c)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(
        self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        h, c = self._step("LSTM", input, hx)
        return h, c
