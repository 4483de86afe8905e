"""What the calls work on. The values come from NumPy, so that both libraries get the same."""

import inspect
import itertools
import math

import numpy as np
import torch
from torch import nn


class Operands:
    """Tensors and layers around one matrix of about `size` elements, each made when it is named."""

    def __init__(self, size, chance):
        self.rows = round(size ** chance.uniform(0.1, 0.9))
        self.columns = max(1, size // self.rows)
        self.batch = round(self.rows ** chance.uniform(0.1, 0.9))
        self.length = max(1, self.rows // self.batch)
        # A product's third size, which keeps its other operand and its result within `size`.
        self.width = math.ceil(min(self.rows, self.columns) * chance.uniform(0.5, 1))
        self.channels = math.ceil(size**0.25 * chance.uniform(0.3, 1))
        self.side = max(2, round(size**0.27 * chance.uniform(0.7, 1.3)))
        self.images = max(1, size // (self.channels * self.side**2))
        # Long enough for a call to meet a new length thousands of times.
        self.capacity = max(2000, self.rows)
        self.features = max(1, size // self.capacity)
        self.shape = self.rows, self.columns
        self.size = self.rows * self.columns
        self.random = np.random.default_rng(chance.getrandbits(64))
        self.made = {}

    def __getitem__(self, name):
        if name not in self.made:
            self.made[name] = RECIPES[name](self)
        return self.made[name]

    def pick(self, function):
        return [self[name] for name in inspect.signature(function).parameters]

    def leaves(self, function):
        """The operands and parameters that `function` can be differentiated by."""
        found = []
        for name in inspect.signature(function).parameters:
            operand = self[name]
            if isinstance(operand, nn.Module):
                found += operand.parameters()
            elif torch.is_tensor(operand) and operand.is_floating_point() and name not in CONSTANTS:
                found.append(operand)
        return found

    def normal(self, *shape):
        dtype = "float64" if torch.get_default_dtype() == torch.float64 else "float32"
        return np.asarray(self.random.standard_normal(shape), dtype)

    def floats(self, *shape):
        return torch.tensor(self.normal(*shape))

    def integers(self, limit, *shape):
        return torch.tensor(self.random.integers(limit, size=shape))

    def lengths(self):
        """Every length up to the capacity, so ordered that any few have about the same mean."""
        steps = itertools.count(round(0.618 * self.capacity))
        step = next(step for step in steps if math.gcd(step, self.capacity) == 1)
        return itertools.cycle([i * step % self.capacity + 1 for i in range(1, self.capacity + 1)])

    def parameters(self):
        """Two layers' weights and biases, with gradients."""
        shapes = [self.shape, (self.rows,), (self.width, self.rows), (self.width,)]
        parameters = [nn.Parameter(self.floats(*shape)) for shape in shapes]
        for parameter in parameters:
            parameter.grad = self.floats(*parameter.shape)
        return parameters


CONSTANTS = {"soft_targets", "signs"}
RECIPES = {
    # Python's own.
    "shape": lambda o: o.shape,
    "rows": lambda o: o.rows,
    "columns": lambda o: o.columns,
    "size": lambda o: o.size,
    "k": lambda o: min(5, o.columns),
    "i": lambda o: int(o.random.integers(o.rows)),
    "j": lambda o: int(o.random.integers(o.columns)),
    "lengths": Operands.lengths,
    "array": lambda o: o.normal(*o.shape),
    "double_array": lambda o: o.normal(*o.shape).astype("float64"),
    "float_list": lambda o: o.normal(o.size).tolist(),
    "nested_list": lambda o: o.normal(*o.shape).tolist(),
    "row_list": lambda o: o.random.integers(o.rows, size=o.rows).tolist(),
    # Floats.
    "x": lambda o: o.floats(*o.shape),
    "y": lambda o: o.floats(*o.shape),
    "z": lambda o: o.floats(*o.shape),
    "u": lambda o: o.floats(o.size),
    "v": lambda o: o.floats(o.size),
    "row": lambda o: o.floats(o.columns),
    "column": lambda o: o.floats(o.rows, 1),
    "per_row": lambda o: o.floats(o.rows),
    "scalar": lambda o: o.floats(),
    "other_scalar": lambda o: o.floats(),
    "transposed": lambda o: o.floats(o.columns, o.rows).t(),
    "double": lambda o: o.floats(*o.shape).double(),
    "positive": lambda o: o.floats(*o.shape).abs() + 0.1,
    "signs": lambda o: o.floats(*o.shape).sign(),
    "probabilities": lambda o: o.floats(*o.shape).softmax(-1),
    "soft_targets": lambda o: o.floats(*o.shape).sigmoid(),
    # With no ties, which the libraries may break differently.
    "distinct": lambda o: torch.tensor(o.random.permutation(o.size).reshape(o.shape)) / o.size,
    "sorted_row": lambda o: o.floats(o.columns).sort().values,
    "cube": lambda o: o.floats(o.batch, o.length, o.columns),
    "other_cube": lambda o: o.floats(o.batch, o.columns, min(o.length, o.columns)),
    "heads": lambda o: o.floats(o.images, o.channels, o.side, o.side),
    "image": lambda o: o.floats(o.images, o.channels, o.side, o.side),
    "signal": lambda o: o.floats(o.images, o.channels, o.side**2),
    "samples": lambda o: o.floats(max(4, o.rows), o.columns),
    "matrix": lambda o: o.floats(o.columns, o.width),
    "weight": lambda o: o.floats(o.width, o.columns),
    "offset": lambda o: o.floats(o.width),
    "hidden": lambda o: o.floats(o.rows, o.width),
    "memory": lambda o: o.floats(o.rows, o.width),
    "sequence": lambda o: o.floats(min(o.rows, 16), max(1, o.rows // 16), o.columns),
    "pieces": lambda o: [o.floats(max(1, o.size // 16)) for _ in range(min(o.size, 16))],
    "scalars": lambda o: [o.floats() for _ in range(min(o.size, 200))],
    "history": lambda o: o.floats(o.capacity),
    "other_history": lambda o: o.floats(o.capacity),
    "cache": lambda o: o.floats(o.capacity, o.features),
    "query": lambda o: o.floats(o.features),
    # Integers and booleans.
    "ints": lambda o: o.integers(100, *o.shape),
    "other_ints": lambda o: o.integers(100, *o.shape),
    "count": lambda o: o.integers(100),
    "labels": lambda o: o.integers(o.columns, o.rows),
    "row_ids": lambda o: o.integers(o.rows, o.rows),
    "column_ids": lambda o: o.integers(o.columns, o.columns),
    "picks": lambda o: o.integers(o.columns, *o.shape),
    "row_id": lambda o: o.integers(o.rows),
    "order": lambda o: torch.tensor(o.random.permutation(o.rows)),
    "mask": lambda o: o.floats(*o.shape) > 0,
    "other_mask": lambda o: o.floats(*o.shape) > 0,
    "row_mask": lambda o: o.floats(o.rows) > 0,
    # Layers.
    "linear": lambda o: nn.Linear(o.columns, o.width),
    "mlp": lambda o: nn.Sequential(nn.Linear(o.columns, o.width), nn.Tanh(), nn.Linear(o.width, 1)),
    "embedding": lambda o: nn.Embedding(o.rows, o.columns),
    "layer_norm": lambda o: nn.LayerNorm(o.columns),
    "batch_norm": lambda o: nn.BatchNorm1d(o.columns),
    "frozen_norm": lambda o: nn.BatchNorm2d(o.channels).eval(),
    "conv1d": lambda o: nn.Conv1d(o.channels, o.channels, 3, padding=1),
    "conv2d": lambda o: nn.Conv2d(o.channels, o.channels, 3, padding=1),
    "rnn_cell": lambda o: nn.RNNCell(o.columns, o.width),
    "gru_cell": lambda o: nn.GRUCell(o.columns, o.width),
    "lstm_cell": lambda o: nn.LSTMCell(o.columns, o.width),
    "gru": lambda o: nn.GRU(o.columns, o.width),
    "lstm": lambda o: nn.LSTM(o.columns, o.width),
    # Optimizers.
    "parameters": Operands.parameters,
    "sgd": lambda o: torch.optim.SGD(o["parameters"], lr=1e-2),
    "momentum": lambda o: torch.optim.SGD(o["parameters"], lr=1e-2, momentum=0.9),
    "adam": lambda o: torch.optim.Adam(o["parameters"], lr=1e-2),
    "adamw": lambda o: torch.optim.AdamW(o["parameters"], lr=1e-2),
    "rmsprop": lambda o: torch.optim.RMSprop(o["parameters"]),
}
