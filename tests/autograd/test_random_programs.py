"""Random programs of views, writes and ops, checked against an independent oracle.

For a long run, set GLASSGRAD_PROGRAMS to the number of programs.
"""

import gc
import itertools
import os
import warnings
import weakref

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from support import hyperdual
from support.hyperdual import Variable

import glassgrad as gg

# One number drives each step's choices, which keeps Hypothesis's share of the time small.
seeds = st.integers(0, 2**32)


def random_key(rng, shape):
    key = []
    for size in shape[: rng.integers(1, len(shape) + 1)]:
        start = int(rng.integers(size))
        stop = int(rng.integers(start + 1, size + 1))
        key.append([start, slice(start, stop), slice(None), slice(start, None, 2)][rng.integers(4)])
    return tuple(key)


def scribble(grad):
    """A hook that hands on the right gradient, and wrecks the one that it was given."""
    if grad is None:  # an unused piece
        return None
    right = grad.clone()
    if not grad.requires_grad and 0 not in grad.stride():
        grad.mul_(1000)
    return right


class Program(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.pairs, self.leaves, self.directions = [], [], []
        self.rng = np.random.default_rng(0)

    @initialize(seed=seeds)
    def start(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        for shape in ((3, 4), (4,)):
            values, u, v = rng.uniform(-1, 1, (3, *shape))
            leaf = gg.tensor(
                np.asfortranarray(values) if rng.integers(2) else values
            ).requires_grad_()
            self.leaves.append(leaf)
            self.directions.append((u, v))
            self.pairs.append((leaf, Variable.fresh([values, u, v, 0 * u])))
            self.pairs.append((leaf * 1, Variable.fresh([values, u, v, 0 * u])))
        values = rng.uniform(-1, 1, (4, 3))
        self.pairs.append((gg.tensor(values), Variable.constant(values)))

    def pick(self, seed=None, writable=False, least_dims=0):
        if seed is not None:
            self.rng = np.random.default_rng(seed)

        def allowed(tensor, model):
            base = tensor if tensor._base is None else tensor._base
            repeats = np.unique(model.places).size < model.places.size
            return tensor.ndim >= least_dims and not (
                writable and (repeats or (base.is_leaf and base.requires_grad))
            )

        choices = [pair for pair in self.pairs if allowed(*pair)]
        return choices[self.rng.integers(len(choices))]

    def value_for(self, shape):
        """Something that broadcasts to `shape`, preferably a view of an existing tensor."""
        for _ in range(12):
            tensor, model = self.pick()
            if tensor.ndim and self.rng.integers(3):
                key = random_key(self.rng, tensor.shape)
                tensor, model = tensor[key], model.view(lambda places, key=key: places[key])
            if tensor.shape == tuple(shape[len(shape) - tensor.ndim :]) and tensor.ndim <= len(
                shape
            ):
                return tensor, model
        return tensor.sum(), hyperdual.total(model)

    @rule(seed=seeds)
    def take_slice(self, seed):
        tensor, model = self.pick(seed, least_dims=1)
        key = random_key(self.rng, tensor.shape)
        self.pairs.append((tensor[key], model.view(lambda places: places[key])))

    @rule(
        seed=seeds, kind=st.sampled_from("transpose reshape expand diagonal unfold strided".split())
    )
    def rearrange(self, seed, kind):
        tensor, model = self.pick(seed, least_dims=1)
        if kind == "transpose":
            pair = tensor.transpose(0, -1), model.view(lambda places: places.swapaxes(0, -1))
        elif kind == "expand" and tensor.ndim < 3:
            shape = (2, *tensor.shape)
            pair = tensor.expand(shape), model.view(lambda places: np.broadcast_to(places, shape))
        elif kind == "diagonal" and tensor.ndim > 1:
            pair = tensor.diagonal(), model.view(lambda places: places.diagonal())
        elif kind == "unfold" and len(tensor) > 1 and tensor.ndim < 3:
            windows = np.lib.stride_tricks.sliding_window_view
            pair = tensor.unfold(0, 2, 1), model.view(lambda places: windows(places, 2, 0))
        elif kind == "strided" and tensor.is_contiguous() and tensor.numel() > 3:
            view = tensor.as_strided((2,), (2,), tensor.storage_offset() + 1)
            pair = view, model.view(lambda places: places.reshape(-1)[1:4:2])
        else:
            shape = (2, -1) if tensor.numel() % 2 == 0 and self.rng.integers(2) else (-1,)
            result, model = tensor.reshape(shape), model.view(lambda places: places.reshape(shape))
            pair = result, model if result._is_view() else Variable.fresh(model.read())
        self.pairs.append(pair)

    @rule(seed=seeds, unbind=st.booleans())
    def cut_up(self, seed, unbind):
        tensor, model = self.pick(seed, least_dims=1)
        for i, piece in enumerate(tensor.unbind() if unbind else tensor.split(2)):
            key = i if unbind else slice(2 * i, 2 * i + 2)
            self.pairs.append((piece, model.view(lambda places, key=key: places[key])))

    @rule(seed=seeds, kind=st.sampled_from(["tanh", "sin", "mul", "add"]))
    def compute(self, seed, kind):
        operands = [self.pick(seed)]
        if kind in ("mul", "add"):
            operands.append(self.value_for(operands[0][0].shape))
        tensors, models = zip(*operands)
        self.pairs.append((getattr(gg, kind)(*tensors), getattr(hyperdual, kind)(*models)))

    @rule(seed=seeds)
    def gather(self, seed):
        tensor, model = self.pick(seed, least_dims=1)
        index = self.rng.integers(0, len(tensor), 3)
        gathered = Variable.fresh(model.view(lambda places: places[index]).read())
        self.pairs.append((tensor[gg.tensor(index)], gathered))

    @rule(seed=seeds, through_op=st.booleans())
    def write_slice(self, seed, through_op):
        tensor, model = self.pick(seed, writable=True, least_dims=1)
        key = random_key(self.rng, tensor.shape)
        region = model.view(lambda places: places[key])
        value, source = self.value_for(region.places.shape)
        if through_op:
            value, source = value * tensor[key], hyperdual.mul(source, region)
        tensor[key] = value
        region.write(source)

    @rule(seed=seeds, accumulate=st.booleans())
    def write_at_indices(self, seed, accumulate):
        tensor, model = self.pick(seed, writable=True, least_dims=1)
        positions = self.rng.integers(-len(tensor), len(tensor), 3)
        region = model.view(lambda places: places[positions])
        value, source = self.value_for(region.places.shape)
        index = gg.tensor(positions)
        tensor.index_put_((index,), value, accumulate)
        index.zero_()
        region.write(source, accumulate)

    @rule(seed=seeds, kind=st.sampled_from(["tanh", "sin", "mul", "add", "copy", "fill"]))
    def update(self, seed, kind):
        tensor, model = self.pick(seed, writable=True)
        value, source = self.value_for(tensor.shape)
        if kind == "fill":
            tensor.fill_(0.5)
            source = Variable.constant(0.5)
        elif kind == "copy":
            tensor.copy_(value)
        elif kind in ("mul", "add"):
            getattr(tensor, kind + "_")(value)
            source = getattr(hyperdual, kind)(model, source)
        else:
            getattr(tensor, kind + "_")()
            source = getattr(hyperdual, kind)(model)
        model.write(source)

    @rule(seed=seeds)
    def add_hook(self, seed):
        tensor, _ = self.pick(seed)
        if tensor.requires_grad:
            tensor.register_hook(scribble)

    @rule(seed=seeds)
    def share_one_gradient_with_a_hook(self, seed):
        tensor, model = self.pick(seed)
        first, second = tensor.sin(), tensor.tanh()
        if second.requires_grad:
            second.register_hook(scribble)
        self.pairs.append(
            (first + second, hyperdual.add(hyperdual.sin(model), hyperdual.tanh(model)))
        )

    @rule(seed=seeds)
    def slice_an_expansion(self, seed):
        tensor, model = self.pick(seed, least_dims=1)
        shape = (2, *tensor.shape)
        if tensor.ndim < 3:
            self.pairs.append(
                (
                    tensor.expand(shape)[:, 0],
                    model.view(lambda places: np.broadcast_to(places, shape)[:, 0]),
                )
            )

    def along(self, gradients, which):
        pairs = zip(gradients, self.directions)
        return sum(
            (gradient * gg.tensor(directions[which])).sum() for gradient, directions in pairs
        )

    def check(self):
        loss, expected = self.leaves[0].sum() * 0, np.zeros(4)
        for tensor, model in self.pairs:
            np.testing.assert_allclose(tensor.numpy(force=True), model.read()[0], 1e-9, 1e-12)
            if self.rng.integers(3):
                weights = self.rng.uniform(-1, 1, tensor.shape)
                loss = loss + (tensor * gg.tensor(weights)).sum()
                expected += (model.read() * weights).reshape(4, -1).sum(1)
        loss = loss + self.leaves[1].sum() * 0
        for _ in range(2):
            loss.backward(retain_graph=True)
        grads = [leaf.grad for leaf in self.leaves]
        np.testing.assert_allclose(self.along(grads, 0).item(), 2 * expected[1], 1e-7, 1e-9)
        for first, second in itertools.combinations(grads + self.leaves, 2):
            assert not np.shares_memory(first._array, second._array)
        slope = self.along(gg.autograd.grad(loss, self.leaves, create_graph=True), 0)
        np.testing.assert_allclose(slope.item(), expected[1], 1e-7, 1e-9)
        curvature = 0
        if slope.requires_grad:
            curvature = self.along(
                gg.autograd.grad(slope, self.leaves, materialize_grads=True), 1
            ).item()
        np.testing.assert_allclose(curvature, expected[3], 1e-7, 1e-9)

    def teardown(self):
        if not self.leaves:
            return
        gc.disable()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                self.check()
            everything = [part for t, _ in self.pairs for part in (t, t._storage, t.grad_fn)]
            references = [weakref.ref(part) for part in everything if part is not None]
            self.pairs = self.leaves = everything = None
            assert not any(reference() is not None for reference in references)
        finally:
            gc.enable()


TestProgram = Program.TestCase
TestProgram.settings = settings(
    max_examples=int(os.environ.get("GLASSGRAD_PROGRAMS", 150)),
    stateful_step_count=16,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
