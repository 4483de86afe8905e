"""Programs that are captured, and whose replays do what the plain calls do."""

import collections
import dataclasses
import math

import pytest
from support.guarded import needs_compiler
from support.twins import causes, compare

import glassgrad as gg
import glassgrad.nn.functional as F
from glassgrad import nn

pytestmark = needs_compiler
CALLS = 6
PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def grads(module):
    return [parameter.grad for parameter in module.parameters()]


def mlp():
    return nn.Sequential(
        nn.Linear(5, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Dropout(0.3), nn.Linear(8, 3)
    )


def differentiated(compile, function, *shapes):
    function = compile(function)
    for _ in range(CALLS):
        leaves = [gg.randn(shape, requires_grad=True) for shape in shapes]
        result = function(*leaves)
        yield result
        result.backward(gg.randn(result.shape))
        yield [leaf.grad for leaf in leaves]


@program
def chain_of_small_ops(compile):
    def chain(x, y):
        for _ in range(20):
            x = 0.9 * gg.tanh(x * y + 1) + 0.1 * (1 - x) ** 2 / 3
        return x

    for shape in [(), (6,), (3, 70)]:
        yield from differentiated(compile, chain, shape, shape[-1:])


@program
def ode_with_roll_and_a_scalar(compile):
    def advance(x, forcing):
        for i in range(5):
            x = x + 0.01 * i * ((x.roll(-1) - x.roll(2)) * x.roll(1) - x + forcing)
        return (x**2).sum()

    yield from differentiated(compile, advance, (21,), ())


@program
def recurrence_in_place(compile):
    def prefix(w):
        out = gg.zeros(12)
        for i in range(1, 12):
            out[i] = gg.tanh(gg.dot(out[:i], w[:i]) + 0.1)
        return out

    yield from differentiated(compile, prefix, (12,))


@program
def overwritten_saved_values(compile):
    def rewrite(w):
        h = w * 2
        for i in range(3):
            h[i] = (h * h).sum().sin()
            h.mul_(w)
        return h.relu_()

    yield from differentiated(compile, rewrite, (4,))


@program
def views_masks_and_joins(compile):
    def mix(x, y):
        a, b = x.t().chunk(2)
        joined = gg.cat([a.exp(), b * y, gg.where(a > 0, a, b)], 1)
        return gg.stack([joined.double().cumsum(1).float(), joined.flip(0)]).softmax(-1)[:, 1:]

    yield from differentiated(compile, mix, (3, 4), (3,))


@program
def large_broadcasts_on_threads(compile):
    def norm(x, w):
        return F.silu(w * x * gg.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5)).transpose(0, 1) + 1

    yield from differentiated(compile, norm, (4, 150, 130), (130,))


@program
def module_with_statistics_and_dropout(compile):
    model = compile(mlp())
    for _ in range(CALLS):
        model(gg.randn(7, 5)).square().sum().backward()
        yield grads(model), dict(model.state_dict()), model[1].running_mean._version


@program
def layers_of_every_family(compile):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.images = nn.Sequential(nn.Conv2d(1, 2, 3), nn.MaxPool2d(2), nn.Flatten(2))
            self.words, self.lstm = nn.Embedding(9, 4), nn.LSTM(4, 4, batch_first=True)
            self.block = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)

        def forward(self, image, ids):
            return self.block(self.lstm(gg.cat([self.images(image), self.words(ids)], 1))[0])

    model = compile(Model())
    for _ in range(CALLS):
        model(gg.randn(3, 1, 6, 6), gg.randint(9, (3, 2))).sin().sum().backward()
        yield grads(model)


@program
def whole_step_with_a_schedule(compile):
    model = mlp()
    optimizer = gg.optim.AdamW(model.parameters(), 0.1)
    schedule = gg.optim.lr_scheduler.StepLR(optimizer, 2, 0.5)

    @compile
    def step(x, y):
        optimizer.zero_grad()
        logits = model(x + 0.1 * gg.randn_like(x))
        loss = F.cross_entropy(logits, y)
        loss.backward()
        norm = nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        schedule.step()
        return loss.item(), norm, loss, (logits.argmax(1) == y).sum().item()

    for _ in range(CALLS + 2):
        yield step(gg.randn(7, 5), gg.randint(3, (7,))), dict(model.state_dict()), grads(model)


@program
def descent_by_hand(compile):
    w, b = gg.randn(5, requires_grad=True), gg.zeros((), requires_grad=True)

    @compile
    def step(x):
        ((x @ w + b - 1) ** 2).mean().backward()
        with gg.no_grad():
            for p in (w, b):
                p -= 0.1 * p.grad
                p.grad.zero_()

    for _ in range(CALLS):
        yield step(gg.randn(4, 5)), w, b, w.grad, w._version


@program
def two_optimizers_in_turn(compile):
    maker, critic = nn.Linear(2, 3), nn.Linear(3, 1)
    first, second = (gg.optim.Adam(each.parameters(), 0.1) for each in (critic, maker))

    @compile
    def step(real):
        fake = maker(gg.randn(4, 2))
        first.zero_grad()
        (F.softplus(critic(fake.detach())) + F.softplus(-critic(real))).mean().backward()
        first.step()
        second.zero_grad()
        loss = F.softplus(-critic(fake)).mean()
        loss.backward()
        second.step()
        return loss.detach()

    for _ in range(CALLS):
        yield step(gg.randn(4, 3)), maker.weight, critic.weight


@program
def second_derivatives_inside(compile):
    model = nn.Sequential(nn.Linear(1, 6), nn.Tanh(), nn.Linear(6, 1))

    @compile
    def residual(x):
        x.requires_grad_()
        (slope,) = gg.autograd.grad(model(x).sum(), x, create_graph=True)
        (curvature,) = gg.autograd.grad(slope.sum(), x, create_graph=True)
        return (curvature + slope).square().mean()

    for _ in range(CALLS):
        residual(x := gg.randn(9, 1)).backward()
        yield grads(model), x.grad


@program
def called_many_times_before_backward(compile):
    cell = compile(nn.GRUCell(3, 4))
    for _ in range(2):
        h, xs = gg.zeros(2, 4), gg.randn(CALLS, 2, 3, requires_grad=True)
        for x in xs:
            h = cell(x, h)
        h.sum().backward(retain_graph=True)
        h.square().sum().backward()
        yield h, xs.grad, grads(cell)


@program
def several_outputs_of_which_some_go_unused(compile):
    layer = nn.Linear(3, 4)
    split = compile(lambda x: (*layer(x).tanh().chunk(2, 1), x.argmax(), x.sqrt().sum()))
    for _ in range(CALLS + 6):
        x = gg.rand(2, 3, requires_grad=True)
        mean, spread, place, _ = split(x)
        (mean * spread).sum().backward()
        yield mean, place, x.grad, grads(layer)


@program
def state_in_attributes_and_logs(compile):
    class Smoother(nn.Module):
        def __init__(self):
            super().__init__()
            self.state, self.log, self.stats = (gg.zeros(3), gg.ones(3)), [], {"top": 0.0}

        def forward(self, x):
            self.state = (0.5 * self.state[0] + x, self.state[0])
            self.last = self.state[0].sum()
            self.log.append(self.last.item() / 2)
            self.stats["top"] = x.max().item()
            return self.state[1]

    model = compile(Smoother())
    for _ in range(CALLS + 3):
        yield model(gg.randn(3)), model.state, model.last, model.log, model.stats


@program
def batch_in_a_closure(compile):
    x = None
    total = compile(lambda: (x * math.sqrt(2)).sum())
    for _ in range(CALLS):
        x = gg.randn(4)
        yield total()


Pair = collections.namedtuple("Pair", "low high")


@dataclasses.dataclass
class Output:
    pair: Pair
    extras: dict


@program
def nested_arguments_and_results(compile):
    @compile
    def spread(batch, *, scale=2):
        x = batch["x"][0] * scale
        return Output(Pair(x.min(), x.max()), {"same": batch["x"][1], "again": [x, x], "n": len(x)})

    for _ in range(CALLS):
        batch = {"x": [gg.randn(3), gg.randn(2)]}
        out = spread(batch, scale=3)
        yield out.pair, out.extras, out.extras["same"] is batch["x"][1]
        yield out.extras["again"][0] is out.extras["again"][1]


@program
def a_policy_that_returns_its_distribution(compile):
    layer = nn.Linear(3, 4)
    policy = compile(lambda x: gg.distributions.Categorical(logits=layer(x)))
    for _ in range(CALLS):
        choices = policy(gg.randn(2, 3))
        choices.log_prob(action := choices.sample()).sum().backward()
        yield action, grads(layer)


@program
def writes_to_an_argument(compile):
    decay = compile(lambda average, x: average.mul_(0.9).add_(x, alpha=0.1))
    for _ in range(CALLS):
        average = gg.ones(2, 5)[1]
        yield decay(average, gg.randn(5)) is average, average._base, average._version


class Steep(gg.autograd.Function):
    slope = 3.0

    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return (x > 0).float()

    @staticmethod
    def backward(ctx, grad):
        return grad / (1 + Steep.slope * ctx.saved_tensors[0].abs()) ** 2


@program
def a_custom_function(compile):
    yield from differentiated(compile, lambda x: Steep.apply(x * 2) * x, (5,))


@program
def mixed_precision(compile):
    model = compile(nn.Sequential(nn.Linear(4, 4), nn.GELU(), nn.Linear(4, 2)))
    for _ in range(CALLS):
        with gg.autocast("cpu", dtype=gg.bfloat16):
            out = model(gg.randn(3, 4))
        out.float().sum().backward()
        yield out, grads(model)


@program
def inference(compile):
    model = compile(mlp().eval())
    for mode in (gg.no_grad, gg.inference_mode):
        for _ in range(CALLS):
            with mode():
                out = model(gg.randn(2, 5))
            yield out, out.is_inference()


@pytest.mark.parametrize("each", PROGRAMS, ids=lambda each: each.__name__)
def test_a_program_is_replayed_and_gives_what_it_would(each):
    compiled = compare(each)

    assert compiled.hits >= 2, causes(compiled)


def test_results_never_share_the_memory_of_a_later_call():
    double = gg.compile(lambda x: (x + 1) * 2)

    results = [double(gg.full((3,), float(i))) for i in range(CALLS)]

    assert [each[0].item() for each in results] == [2 * (i + 1) for i in range(CALLS)]


@pytest.mark.parametrize("change", ["nothing", "input", "scale", "draws"])
def test_a_result_can_be_differentiated_twice_whatever_has_changed_since(change):
    def twice(compile):
        settings, model = {"scale": 2.0}, mlp()
        energy = compile(lambda x, shift: (model(x + shift) * settings["scale"]).sin().sum())
        for turn in range(5):
            x, shift = gg.randn(4, 5, requires_grad=True), gg.randn(5)
            total = energy(x, shift)
            if turn < 4:
                continue
            if change == "input":
                shift.zero_()
            settings["scale"] += change == "scale"
            gg.rand(int(change == "draws"))
            (slope,) = gg.autograd.grad(total, x, create_graph=True)
            slope.square().sum().backward()
            yield slope, x.grad, grads(model), dict(model.state_dict()), settings, shift

    assert compare(twice).hits >= 2


def test_the_prefix_recurrence_keeps_linear_memory():
    def blocks(length):
        def prefix(w):
            out = gg.zeros(length)
            for i in range(1, length):
                out[i] = gg.tanh(gg.dot(out[:i], w[:i]) + 0.1)
            return out.sum()

        compiled, w = gg.compile(prefix), gg.rand(length, requires_grad=True)
        for _ in range(2):
            compiled(w)
        ((found,),) = compiled._compiled.programs.values()
        return found.scratch_size + found.kept_size

    assert blocks(600) < 4.5 * blocks(150)


def test_a_long_chain_of_arithmetic_on_an_item():
    def program(compile):
        @compile
        def decayed(x):
            value = x.sum().item()
            for _ in range(3000):
                value = value * 0.999
            return value

        for _ in range(4):
            yield decayed(gg.rand(3))

    compare(program)
