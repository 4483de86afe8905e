"""A random program: its tensors, the oracle's model of each, and the check of its gradients."""

import gc
import random
import warnings
import weakref

import numpy as np
from support import hyperdual
from support.hyperdual import Variable

import glassgrad as gg

DTYPES = (
    [gg.float64] * 3 + [gg.complex128] * 2 + [gg.float32, gg.complex64, gg.float16, gg.bfloat16]
)
SMALL = (3, 4)
# Just above the size at which results are pooled, in float64 and in float32. Slices fall below it.
LARGE = [(130, 128), (258, 128)]
_MOST_OUTPUTS = 4
# Larger values would drown the comparison in rounding errors.
_LARGEST_PART = 8
# The errors allowed, relative to the numbers involved: in half precision, two roundings.
_TOLERANCES = {gg.float16: 2e-3, gg.bfloat16: 1.6e-2, gg.float32: 1e-5, gg.complex64: 1e-5}


class RandomProgram:
    def __init__(self, seed, shape=SMALL, dtype=None):
        self.random, self.arrays = random.Random(seed), np.random.default_rng(seed)
        self.choice = self.random.choice
        self.dtype = dtype or self.choice(DTYPES)
        # A reentrant checkpoint allows no second derivative.
        self.order = self.choice([1, 2])
        self.pairs, self.leaves, self.directions, self.largest = [], [], [], 1.0
        for sizes in (shape, shape[1:]):
            values, u, v = self.uniform((3, *sizes), self.dtype.is_complex)
            leaf = self.laid_out(values).requires_grad_()
            self.leaves.append(leaf)
            self.directions.append((u, v))
            self.keep(leaf, Variable.fresh([values, u, v, 0 * u]))
            self.keep(leaf * 1, Variable.fresh([values, u, v, 0 * u]))
        values = self.uniform(shape[::-1], self.dtype.is_complex)
        self.keep(self.laid_out(values), Variable.constant(values))

    def toss(self):
        return self.random.random() < 0.5

    def uniform(self, shape, is_complex):
        """Multiples of 1/64, which every dtype holds exactly."""
        if is_complex:
            return (self.uniform(shape, False) + 1j * self.uniform(shape, False)) / 2
        return self.arrays.integers(-64, 65, shape) / 64

    def laid_out(self, values):
        """A tensor that is no view: in rows, in columns, or with gaps and an offset."""
        tensor, kind = gg.tensor(values, dtype=self.dtype), self.random.randrange(4)
        if kind == 0:
            return tensor.t().contiguous().t().detach()
        if kind == 1:
            wider = tensor.new_zeros((*values.shape[:-1], 2 * values.shape[-1] + 1))
            return wider[..., 1::2].copy_(tensor).detach()
        return tensor

    def keep(self, tensor, model):
        self.pairs.append((tensor, model))

    def is_tame(self, model):
        """Whether a step may make this value."""
        largest = np.abs(model.buffer).max()
        if largest <= _LARGEST_PART:
            self.largest = max(self.largest, largest)
        return largest <= _LARGEST_PART

    def can_average(self, model):
        """In half precision, each share of the gradient of a long mean is rightly rounded away."""
        return self.dtype.itemsize > 2 or model.places.size < 200

    def pick(self, writable=False, least_dims=0):
        while True:
            tensor, model = self.choice(self.pairs)
            if len(model.shape) < least_dims:
                continue
            if not writable:
                return tensor, model
            of_leaf = any(tensor._storage is leaf._storage for leaf in self.leaves)
            if not of_leaf and (tensor.is_contiguous() or not model.repeats()):
                return tensor, model

    def key(self, shape):
        key = []
        for size in shape[: self.random.randint(1, len(shape))]:
            start = self.random.randrange(min(size, 4))
            stop = self.random.randint(start + 1, size)
            key.append(self.choice([start, slice(start, stop), slice(None), slice(start, None, 2)]))
        return tuple(key)

    def sliced(self, tensor, model):
        key = self.key(model.shape)
        return tensor[key], model.view(lambda places: places[key])

    def along(self, tensor):
        """A dimension, positions along it that may repeat, and the two as a subscript."""
        dim = self.random.randrange(tensor.ndim)
        size = tensor.size(dim)
        positions = self.arrays.integers(0, size, self.choice([2, 3, size]))
        return dim, positions, (*[slice(None)] * dim, positions)

    def grid(self, tensor, dim):
        """An index for `gather`, and the same as a subscript."""
        shape = [self.choice([size, max(size - 1, 1)]) for size in tensor.shape]
        key = list(np.indices(shape, sparse=True))
        key[dim] = self.arrays.integers(0, tensor.size(dim), shape)
        return key[dim], tuple(key)

    def value_for(self, target, scalar=False, exact=False):
        """Something to write to the model `target`: if possible, a view of an existing tensor."""
        for _ in range(1 if scalar else 6):
            tensor, model = self.pick()
            key = self.key(model.shape) if model.shape and self.toss() else ()
            shape = model.places[key].shape
            if shape == target.shape[len(target.shape) - len(shape) :] and not scalar:
                tensor, model = tensor[key] if key else tensor, model.view(lambda p, k=key: p[k])
                break
        else:
            if self.can_average(model) and self.toss():
                tensor, model = tensor.mean(), hyperdual.mean(model)
            else:
                picks = self.arrays.integers(0, model.places.size, () if scalar else target.shape)
                tensor, model = (
                    tensor.take(gg.tensor(picks)),
                    model.view(lambda p, k=picks: p.take(k)),
                )
        if model.is_complex and not target.is_complex:
            return tensor.imag, model.part(imaginary=True)
        if exact and target.is_complex and not model.is_complex:
            return tensor.to(self.dtype), model
        return tensor, model

    def formula(self, first):
        """The name of an elementwise op, its operands, and the model of its result."""
        name = self.choice(["tanh", "sin", "mul", "add"])
        pairs = [first, self.value_for(first[1])] if name in ("mul", "add") else [first]
        tensors, models = zip(*pairs)
        if self.is_tame(result := getattr(hyperdual, name)(*models)):
            return name, tensors, result
        return "mul", (first[0], 0.25), hyperdual.linear(first[1], lambda parts: parts / 4)

    def run(self, steps):
        for _ in range(self.random.randint(4, 14)):
            self.choice(steps)(self)
        self.check()

    def assert_near(self, actual, expected, scale, what):
        allowed = _TOLERANCES.get(self.dtype, 1e-12) * self.largest * scale
        error = np.abs(actual - expected).max()
        assert error <= allowed, f"{what} in {self.dtype}: {actual}, but expected {expected}"

    def along_direction(self, gradients, which):
        pairs = zip(gradients, self.directions)
        return sum(np.vdot(exact(grad), directions[which]).real for grad, directions in pairs)

    def check_gradients(self):
        loss, expected, squares = 0, np.zeros(4), 0
        latest = self.pairs[-1:]
        for tensor, model in latest + self.random.sample(self.pairs[1:], _MOST_OUTPUTS - 1):
            parts, weights = model.read(), self.uniform(model.shape, model.is_complex)
            self.largest = max(self.largest, np.abs(parts).max())
            self.assert_near(exact(tensor), parts[0], self.largest, "value")
            loss = loss + (tensor * gg.tensor(weights, dtype=tensor.dtype)).sum()
            expected += (parts * weights).reshape(4, -1).sum(1).real
            squares += weights.size
        loss = (loss + 0 * (self.leaves[0][0] * self.leaves[1]).sum()).real
        scale = squares**0.5
        passes = 3 - self.order  # the second of two adds to `.grad`
        for _ in range(passes):
            loss.backward(retain_graph=True)
        grads = [leaf.grad for leaf in self.leaves]
        self.assert_near(self.along_direction(grads, 0) / passes, expected[1], scale, "slope")
        assert not np.shares_memory(grads[0]._array, grads[1]._array)
        if self.order == 1:
            return
        grads = gg.autograd.grad(loss, self.leaves, create_graph=True)
        self.assert_near(self.along_direction(grads, 0), expected[1], scale, "recorded slope")
        us = [gg.tensor(u, dtype=self.dtype) for u, _ in self.directions]
        grads = gg.autograd.grad(grads, self.leaves, us, materialize_grads=True)
        scale *= self.largest
        self.assert_near(self.along_direction(grads, 1), expected[3], scale, "curvature")

    def check(self):
        """Compare with the oracle, and see that the graph is freed with no garbage collection."""
        gc.disable()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                self.check_gradients()
            everything = [part for t, _ in self.pairs for part in (t, t._storage, t.grad_fn)]
            references = [weakref.ref(part) for part in everything if part is not None]
            self.pairs = self.leaves = everything = None
            assert not any(reference() is not None for reference in references), "a cycle"
        finally:
            gc.enable()


def exact(tensor):
    if tensor.dtype is gg.bfloat16:
        tensor = tensor.detach().float()
    return tensor.numpy(force=True)
