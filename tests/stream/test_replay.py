"""The stream is complete: its ops alone repeat a whole training step on a new batch."""

import copy
import io
import pickle

import numpy as np
import pytest
from support.stream import Recording
from support.table import DIFFERENTIABLE_OPS, as_tensors, cases, noise_like, outputs_of

import glassgrad as gg
from glassgrad import nn, optim
from glassgrad.nn import functional
from glassgrad.utils.checkpoint import checkpoint


class Gpt(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.width = width
        self.tokens, self.places = nn.Embedding(4 * width, width), nn.Embedding(width, width)
        self.norm, self.qkv = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.mlp = nn.Sequential(
            nn.RMSNorm(width), nn.Linear(width, width), nn.GELU(), nn.Dropout(0.1)
        )

    def batch(self):
        return [gg.randint(4 * self.width, (4, self.width + 1))]

    def forward(self, text):
        x = self.tokens(text[:, :-1]) + self.places(gg.arange(self.width))
        heads = (
            part.unflatten(2, (2, -1)).transpose(1, 2)
            for part in self.qkv(self.norm(x)).chunk(3, 2)
        )
        mixed = functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + mixed.transpose(1, 2).flatten(2)
        logits = (x + self.mlp(x)) @ self.tokens.weight.T
        return functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())


class Cnn(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.width = width
        self.layers = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1),
            nn.BatchNorm2d(8),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.Dropout2d(0.2),
            nn.Conv2d(8, 4, 3),
            nn.GroupNorm(2, 4),
            nn.AdaptiveAvgPool2d(2),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(16, 5),
        )

    def batch(self):
        return [gg.randn(4, 3, self.width, self.width), gg.randint(5, (4,))]

    def forward(self, images, labels):
        return functional.cross_entropy(self.layers(images), labels, label_smoothing=0.1)


class Lstm(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.width = width
        self.lstm, self.head = nn.LSTM(3, width, 2, dropout=0.1), nn.Linear(width, 1)

    def batch(self):
        return [gg.randn(self.width, 4, 3), gg.randn(4, 1)]

    def forward(self, signal, target):
        return functional.mse_loss(self.head(self.lstm(signal)[0][-1]), target)


class Pinn(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.width = width
        self.net = nn.Sequential(
            nn.Linear(1, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1)
        )

    def batch(self):
        return [gg.rand(8 * self.width, 1)]

    def forward(self, points):
        x = (points + 0.01 * gg.randn_like(points)).requires_grad_()
        u = self.net(x)
        (slope,) = gg.autograd.grad(u, x, gg.ones_like(u), create_graph=True)
        (curvature,) = gg.autograd.grad(slope.sum(), x, create_graph=True)
        return ((curvature + (3 * x).sin()) ** 2).mean() + self.net(gg.zeros(1, 1)).pow(2).sum()


class Recurrence(nn.Module):
    """It overwrites values that it has saved, writes at repeated indices, and is checkpointed."""

    def __init__(self, width):
        super().__init__()
        self.weight, self.dropout = nn.Parameter(gg.randn(width)), nn.Dropout(0.3)

    def batch(self):
        return [gg.randn(len(self.weight)), gg.randint(3, (6,))]

    def forward(self, start, places):
        out = start * self.weight
        for i in range(1, 5):
            out[i] = (out[: i + 1] * self.weight[: i + 1]).sum().tanh()
        out[places] = self.weight[:6]
        out = checkpoint(lambda x: self.dropout(x).sin(), out, use_reentrant=False)
        return out.gather(0, places).sum() + out.max()


OPTIMIZERS = {
    "SGD": lambda params: optim.SGD(params, 0.05, momentum=0.9, weight_decay=0.01),
    "AdamW": lambda params: optim.AdamW(params, 0.01),
}


class Training:
    def __init__(self, model, width, optimizer):
        gg.manual_seed(0)
        self.model = model(width)
        self.optimizer = OPTIMIZERS[optimizer](self.model.parameters())
        self.batch = self.model.batch()
        self.step()  # The optimizer makes its state.

    def step(self):
        self.optimizer.zero_grad()
        loss = self.model(*self.batch)
        (loss / 2).backward(retain_graph=True)
        (loss / 2).backward()  # This one adds to `.grad`.
        nn.utils.clip_grad_norm_(self.model.parameters(), 0.5)
        self.optimizer.step()
        return loss.detach()

    def take(self, batch):
        for mine, new in zip(self.batch, batch):
            mine.copy_(new)

    def state(self):
        moments = [value for state in self.optimizer.state.values() for value in state.values()]
        return [*self.model.state_dict().values(), *moments]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("width", [8, 64], ids=["small", "large enough for kernels"])
@pytest.mark.parametrize("model", [Gpt, Cnn, Lstm, Pinn, Recurrence])
def test_the_recorded_ops_alone_repeat_a_training_step(model, width, optimizer):
    recorded, eager = (Training(model, width, optimizer) for _ in range(2))
    gg.manual_seed(1)
    recording = Recording([*recorded.state(), *recorded.batch]).record(recorded.step)
    gg.manual_seed(1)
    eager.step()
    assert recording.ways_out == []

    for seed in (2, 3):
        batch = eager.model.batch()
        eager.take(batch)
        gg.manual_seed(seed)
        expected = [eager.step(), *eager.state(), gg.get_rng_state()]
        recorded.take(batch)
        gg.manual_seed(seed)
        actual = [recording.replay(), *recorded.state(), gg.get_rng_state()]

        gg.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("op", DIFFERENTIABLE_OPS, ids=lambda op: op.name)
def test_the_backward_of_every_op_is_in_the_stream(op):
    for case in cases(op):
        args, leaves = as_tensors(op, case)
        tensors = [t for arg in args for t in (arg if type(arg) is list else [arg])]
        seeds = [noise_like(y, 0) for y in outputs_of(op, args) if y.requires_grad]

        def gradients(args=args, leaves=leaves, seeds=seeds):
            outputs = [y for y in outputs_of(op, args) if y.requires_grad]
            return gg.autograd.grad(outputs, leaves, seeds, materialize_grads=True)

        outside = [t for t in tensors + seeds if isinstance(t, gg.Tensor)]
        recording = Recording(outside).record(gradients)
        for tensor in leaves + seeds:
            tensor.data.mul_(1.01)

        gg.testing.assert_close(recording.replay(), gradients(), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    ("leave", "how"),
    [
        (gg.Tensor.item, "item()"),
        (float, "item()"),
        (bool, "__bool__()"),
        (lambda x: range(x.long()), "__index__()"),
        (gg.Tensor.tolist, "tolist()"),
        (gg.Tensor.numpy, "numpy()"),
        (np.asarray, "numpy()"),
        (gg.Tensor.data_ptr, "data_ptr()"),
        (np.from_dlpack, "DLPack"),
        (repr, "printing"),
        ("{:.2f}".format, "printing"),
        (pickle.dumps, "pickling"),
        (lambda x: gg.save(x, io.BytesIO()), "save()"),
        (lambda x: gg.tensor([x, x]), "torch.tensor()"),
        (lambda x: gg.full((2,), x), "item()"),
    ],
)
def test_each_way_out_announces_itself(leave, how):
    x = gg.ones(())

    assert set(Recording([x]).record(lambda: [leave(x), None][1]).ways_out) == {how}


@pytest.mark.parametrize(
    "program",
    [
        lambda x: x.detach(),
        lambda x: x.data,
        lambda x: copy.deepcopy(x),
        lambda x: gg.tensor(x),
        lambda x: x.view(gg.int32),
        lambda x: x + gg.eye(3) + gg.linspace(0, 1, 3) + gg.hann_window(3) + gg.tensor([1, 2, 3]),
        lambda x: x[gg.randperm(3)] + gg.randint(5, (3,)) + gg.normal(x, x) + gg.poisson(x),
        lambda x: gg.bernoulli(x) + gg.binomial(gg.full_like(x, 9), x) + gg.multinomial(x, 3),
        lambda x: x.clone().exponential_() + x.clone().cauchy_() + x.clone().geometric_(0.5),
        lambda x: functional.rrelu(x - 0.5, training=True) + functional.alpha_dropout(x, 0.5, True),
        lambda x: gg.distributions.Dirichlet(x, validate_args=False).sample(),
        lambda x: functional.embedding_bag((x * 3).long(), x, mode="max"),
        lambda x: functional.one_hot((x * 3).long(), 3),
        lambda x: gg.linalg.inv(x + 2 * gg.eye(3)),
        lambda x: [gg.manual_seed(5), gg.rand_like(x)][1],
    ],
)
def test_factories_copies_and_draws_replay(program):
    x = gg.rand(3, 3)
    recording = Recording([x]).record(lambda: program(x))
    x.uniform_()

    gg.manual_seed(1)
    replayed = recording.replay()
    gg.manual_seed(1)

    assert recording.names and not recording.ways_out
    assert gg.equal(replayed, program(x))
