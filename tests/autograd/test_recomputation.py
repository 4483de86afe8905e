"""A checkpoint's second run finds things as its first did, and holds on to nothing more."""

import functools
import gc
import weakref

import numpy as np
import pytest
from support.checks import F64, close, const, leaf, warned
from support.table import DIFFERENTIABLE_OPS, as_tensors, cases, outputs_of

import glassgrad as gg
from glassgrad import nn
from glassgrad.nn import functional as F
from glassgrad.testing import assert_close
from glassgrad.utils.checkpoint import checkpoint, checkpoint_sequential

pytestmark = pytest.mark.filterwarnings("error")
both_forms = pytest.mark.parametrize("use_reentrant", [False, True])


def like_the_plain_program(program, use_reentrant):
    """`program(call)` returns the same whether `call(function, *args)` checkpoints or not."""

    def run(call):
        gg.manual_seed(0)
        return program(call), gg.rand(1)

    assert_close(
        run(lambda *args, **kwargs: checkpoint(*args, use_reentrant=use_reentrant, **kwargs)),
        run(lambda function, *args, **kwargs: function(*args, **kwargs)),
    )


def batch(*shape):
    return gg.randn(shape or (5, 3), requires_grad=True)


def outcome(model, *inputs):
    return [x.grad for x in (*inputs, *model.parameters())], model.state_dict()


# ---- tensors


@both_forms
@pytest.mark.parametrize("route", ["argument", "keyword", "nested", "closure", "view"])
def test_tensor_that_is_overwritten_after_the_forward(route, use_reentrant):
    w, table = leaf([1.0, 1.0]), const([[2.0, 3.0], [0.0, 0.0]])
    mask = table[0]
    function, args, kwargs = {
        "argument": (lambda w, m: (w * (m + 0)) ** 2, (mask,), {}),
        "keyword": (lambda w, m=mask: (w * m) ** 2, (), {} if use_reentrant else {"m": mask}),
        "nested": (lambda w, m: (w * m["a"][0]) ** 2, ({"a": [mask]},), {}),
        "closure": (lambda w: (w * gg.stack([mask]).sum(0)) ** 2, (), {}),
        "view": (lambda w: (w * table[0]) ** 2, (), {}),
    }[route]
    y = checkpoint(function, w, *args, use_reentrant=use_reentrant, **kwargs)
    mask.zero_()
    y.sum().backward()
    close(w.grad, [8.0, 18.0])
    close(mask, [0.0, 0.0])


@both_forms
@pytest.mark.parametrize("update", ["data", "swap", "replace", "cast"])
def test_gradient_is_that_of_the_weights_that_the_forward_used(update, use_reentrant):
    layer = nn.Linear(1, 1, bias=False, dtype=F64)
    weight = nn.init.constant_(layer.weight, 2.0)
    x = leaf([1.0])
    score = checkpoint(lambda x: layer(x) ** 2, x, use_reentrant=use_reentrant)
    if update == "data":
        weight.data.add_(1)
    elif update == "swap":
        weight.data = weight.data + 1
    elif update == "replace":
        layer.weight = nn.Parameter(weight + 1)
    else:
        nn.init.constant_(layer.float().weight, 3.0)
    score.sum().backward()
    close(x.grad, [8.0])
    close(layer.weight, [[3.0]])


@both_forms
def test_a_step_before_backward_raises_as_without_a_checkpoint(use_reentrant):
    layer = nn.Linear(1, 1, dtype=F64)
    score = checkpoint(layer, leaf([1.0]), use_reentrant=use_reentrant)
    layer(leaf([-1.0])).sum().backward()
    gg.optim.SGD(layer.parameters(), lr=1.0).step()
    with pytest.raises(RuntimeError, match="modified by an inplace") as error:
        score.sum().backward()
    assert "lr=1.0).step()" in str(error.value)
    assert "saved by AddmmBackward0" in str(error.value)


@both_forms
def test_a_step_on_a_weight_that_backward_does_not_read_is_no_error(use_reentrant):
    layer, x = nn.Linear(1, 1, dtype=F64), leaf([1.0])
    nn.init.constant_(layer.weight, 2.0)
    nn.init.constant_(layer.bias, 1.0)
    score = checkpoint(lambda x: layer(x) ** 2, x, use_reentrant=use_reentrant)
    nn.init.constant_(layer.bias, 5.0)
    score.sum().backward()
    close(x.grad, [12.0])


@both_forms
def test_layer_that_was_frozen_only_during_the_forward(use_reentrant):
    def program(call):
        critic, x = nn.Sequential(nn.Linear(3, 2), nn.Tanh()), batch()
        score = call(critic.requires_grad_(False), x)
        critic.requires_grad_(True)
        score.sum().backward()
        return outcome(critic, x), critic[0].weight.requires_grad

    like_the_plain_program(program, use_reentrant)


@pytest.mark.parametrize(
    "arguments",
    [
        lambda h: (h, h),
        lambda h: (h, h[:]),
        lambda h: (h[:2], h[1:]),
        lambda h: (h, h.detach()),
        lambda h: (h.view(3, 1), h),
    ],
)
def test_arguments_that_share_memory_still_do(arguments):
    def program(call):
        w, gain = batch(3), batch(1)
        call(lambda a, b: a.mul_(gain).sin() * b.exp(), *arguments(w * 1)).sum().backward()
        return w.grad, gain.grad

    like_the_plain_program(program, False)


def test_argument_that_gains_a_history_through_another():
    def program(call):
        w, h = batch(3), gg.ones(3)
        call(lambda a, b: (a.add_(w), b.sin())[1], h, h[1:]).sum().backward()
        return w.grad, h

    like_the_plain_program(program, False)


@both_forms
def test_argument_given_twice_is_one_object(use_reentrant):
    def program(call):
        x = batch()
        call(lambda q, k: q.exp() if q is k else q * k.sin(), *[x * 2] * 2).sum().backward()
        return x.grad

    like_the_plain_program(program, use_reentrant)


@both_forms
def test_constant_that_the_function_overwrites(use_reentrant):
    def program(call):
        x, given, outside = batch(3), gg.ones(3), gg.ones(3)

        def function(x, given):
            outside[1:].mul_(3)
            return (x * given.mul_(2) * outside).sin()

        loss = call(function, x, given).sum()
        loss.backward(retain_graph=True)
        loss.backward()
        return x.grad, given, outside

    like_the_plain_program(program, use_reentrant)


def test_function_that_writes_history_into_an_outside_tensor():
    def program(call):
        x, total, rows = batch(3), gg.ones(3), gg.ones(4, 3)

        def step(x, i):
            total.mul_(x.exp_())
            rows[i] = (rows[i - 1] * total).tanh()
            return rows[: i + 1].square()

        sum(call(step, x * 0.5, i).sum() for i in range(1, 4)).backward()
        return x.grad, total, rows

    like_the_plain_program(program, False)


# ---- modules and generators


class RunningMean(nn.Module):
    def __init__(self, how):
        super().__init__()
        self.how = how
        self.register_buffer("mean", gg.ones(3))

    def forward(self, x):
        new = 0.5 * self.mean + 0.5 * x.detach().mean(0)
        if self.how == "replace":
            self.mean = new
        elif self.how == "swap":
            self.mean.data = new
        else:
            self.mean.copy_(new)
        return x * self.mean.clone()


class FirstBatchScale(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale, self.is_ready = nn.Parameter(gg.ones(3)), False

    def forward(self, x):
        if not self.is_ready:
            with gg.no_grad():
                self.scale.div_((x * self.scale).std(0))
            self.is_ready = True
        return x * self.scale


class Positions(nn.Module):
    """Keeps a table in a buffer, and makes it again for another length."""

    def __init__(self, only_grows):
        super().__init__()
        self.only_grows, self.length = only_grows, 0
        self.register_buffer("table", None)

    def forward(self, x):
        if len(x) > self.length or (len(x) < self.length and not self.only_grows):
            self.length, self.table = len(x), gg.arange(len(x)).cos()[:, None]
        return x * self.table[: len(x)]


LAYERS = {
    "batch norm": lambda: nn.BatchNorm1d(3),
    "cumulative batch norm": lambda: nn.BatchNorm1d(3, momentum=None),
    "spectral norm": lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(3, 3)),
    "spectral norm hook": lambda: nn.utils.spectral_norm(nn.Linear(3, 3)),
    "weight norm": lambda: nn.utils.parametrizations.weight_norm(nn.Linear(3, 3)),
    "lazy": lambda: nn.LazyLinear(3),
    "lazy batch norm": nn.LazyBatchNorm1d,
    "first batch": FirstBatchScale,
    "dropout": nn.Dropout,
    "rrelu": nn.RReLU,
    "attention": lambda: nn.TransformerEncoderLayer(3, 1, 4),
    **{how: lambda how=how: RunningMean(how) for how in ("replace", "swap", "write")},
    "growing cache": lambda: Positions(True),
    "exact cache": lambda: Positions(False),
}


@both_forms
@pytest.mark.parametrize("layer", LAYERS)
def test_layer_with_state_that_is_called_twice_before_backward(layer, use_reentrant):
    def program(call):
        model = nn.Sequential(LAYERS[layer](), nn.Tanh())
        inputs = [batch(rows, 3) for rows in (4, 6, 5, 7)]
        for first, second in (inputs[:2], inputs[2:]):
            (call(model, first).square().sum() + call(model, second).sum()).backward()
        return outcome(model, *inputs)[0], model.eval()(inputs[0]), getattr(model[0], "mean", 0)

    like_the_plain_program(program, use_reentrant)


@both_forms
def test_running_statistics_move_once(use_reentrant):
    norm, x = nn.BatchNorm1d(2, dtype=F64), leaf([[1.0, 2.0], [3.0, 6.0]])
    checkpoint(nn.Sequential(norm, nn.Tanh()), x, use_reentrant=use_reentrant).sum().backward()
    close(norm.running_mean, [0.2, 0.4])
    assert norm.num_batches_tracked == 1


@both_forms
@pytest.mark.parametrize("training", [False, True])
def test_mode_that_is_switched_before_backward(training, use_reentrant):
    class Block(nn.BatchNorm1d):
        def forward(self, x):
            return F.dropout(super().forward(x), 0.5, self.training) ** 3

    def program(call):
        model, x = Block(3).train(training), batch()
        loss = call(model, x).sum() + call(model.forward, x).sum()
        model.train(not training)
        loss.backward()
        return outcome(model, x), model.training

    like_the_plain_program(program, use_reentrant)


@both_forms
def test_parameters_that_functional_call_has_taken_away_again(use_reentrant):
    def program(call):
        model, x, weight = nn.Module(), batch(), batch(3, 3)
        model.inner = nn.Sequential(nn.Linear(3, 3), nn.Tanh())
        model.forward = lambda x: call(model.inner, x)
        gg.func.functional_call(model, {"inner.0.weight": weight}, (x,)).sum().backward()
        return outcome(model, x, weight)

    like_the_plain_program(program, use_reentrant)


@both_forms
def test_private_generator_gives_the_same_numbers_and_moves_once(use_reentrant):
    def program(call):
        x, generator = batch(), gg.Generator().manual_seed(1)
        y = call(lambda x: x * gg.rand(3, generator=generator), x)
        between = gg.rand(2, generator=generator)
        y.sum().backward()
        return x.grad, between, gg.rand(2, generator=generator)

    like_the_plain_program(program, use_reentrant)


@both_forms
def test_nested_and_sequential_checkpoints_over_batch_norm_and_dropout(use_reentrant):
    def program(call, split):
        kinds = (lambda: nn.Linear(3, 3), lambda: nn.BatchNorm1d(3), nn.Dropout, nn.Tanh)
        model, x = nn.Sequential(*[kind() for kind in kinds * 3]), batch()
        call(lambda x: split(model, x), x).sum().backward()
        return outcome(model, x)

    gg.manual_seed(0)
    expected = program(lambda f, x: f(x), lambda model, x: model(x))
    gg.manual_seed(0)
    found = program(
        lambda f, x: checkpoint(f, x, use_reentrant=use_reentrant),
        lambda model, x: checkpoint_sequential(model, 3, x, use_reentrant),
    )
    assert_close(found, expected)


def test_second_derivative_through_state_and_dropout():
    def program(call):
        model, x = nn.Sequential(nn.BatchNorm1d(3), nn.Dropout(), nn.Tanh()), batch()
        (slope,) = gg.autograd.grad(call(model, x).square().sum(), x, create_graph=True)
        slope.square().sum().backward()
        return outcome(model, x)

    like_the_plain_program(program, False)


def test_decoder_layers_with_keyword_arguments_and_a_cache_of_fixed_size():
    def layer(h, *, mask, rotation, cache, at):
        cache["keys"][at] = (h * rotation[0]).detach()
        return (h @ cache["keys"].T + mask).softmax(-1) @ cache["keys"], None

    def program(call):
        x = h = batch(2, 3)
        cache, mask = {"keys": gg.zeros(4, 3)}, gg.tensor([0, 0, 0, -gg.inf])
        for at in (slice(0, 2), slice(1, 3)):
            h, _ = call(layer, h, mask=mask, rotation=(gg.rand(3), None), cache=cache, at=at)
        h.square().sum().backward()
        return x.grad, cache

    like_the_plain_program(program, False)


@both_forms
@pytest.mark.parametrize("dtype", [gg.float32, gg.bfloat16, gg.complex64])
def test_logging_and_odd_values_raise_no_alarm(dtype, use_reentrant):
    def program(call):
        x, log = gg.randn(70, 50, dtype=dtype, requires_grad=True), []

        def function(x):
            if not log:
                log.append(x.detach().abs().max().item())
            y = x.T.sin() * gg.from_numpy(np.ones(70, np.float32)).to(dtype)
            return y[::2].exp(), (y + gg.tensor(gg.nan)).exp().detach(), y[:0].exp()

        call(function, x)[0].abs().sum().backward()
        return x.grad

    like_the_plain_program(program, use_reentrant)


def test_every_op_saves_the_same_when_it_runs_again():
    def total(op, args):
        return sum(y.abs().sum() for y in outputs_of(op, args) if y.requires_grad)

    for op in DIFFERENTIABLE_OPS:
        for case in cases(op):
            args, leaves = as_tensors(op, case)
            loss = checkpoint(total, op, args, use_reentrant=False)
            if gg.is_tensor(loss):
                action = functools.partial(gg.autograd.grad, loss, leaves, allow_unused=True)
                assert not warned("RecomputationWarning", action), op


@both_forms
def test_what_the_first_run_keeps_for_other_ends_raises_no_alarm(use_reentrant):
    def program(call):
        x, w, kept = batch(), batch(3), {"total": 0}

        def function(x):
            if "scale" not in kept:
                kept["shift"] = w.detach() * 2
                with gg.no_grad():
                    kept["scale"] = w.exp()
            kept["features"] = x * kept["scale"] + kept["shift"]
            kept["total"] = kept["total"] + kept["features"].sum()
            return kept["features"].sin() * w

        call(function, x).sum().backward()
        return x.grad, w.grad

    like_the_plain_program(program, use_reentrant)


# ---- memory


@both_forms
def test_nothing_is_held_for_the_check(use_reentrant):
    class ThroughNumpy(gg.autograd.Function):
        forward = staticmethod(lambda ctx, x: gg.from_numpy(x.detach().numpy() * 2))
        backward = staticmethod(lambda ctx, grad: grad * 2)

    model, inside = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3)), []

    def function(x):
        hidden = ThroughNumpy.apply(model(x))
        inside.append(weakref.ref(hidden._storage))
        return hidden.sin()

    gc.disable()
    try:
        x = batch() * 1
        given, y = weakref.ref(x._storage), checkpoint(function, x, use_reentrant=use_reentrant)
        del x
        assert inside[0]() is None
        y.sum().backward()
        assert given() is None and inside[1]() is None
        # Nothing watches the weights any more, so an update keeps no copy of them.
        storage = model[0].weight._storage
        nn.init.zeros_(model[0].weight)
        assert not storage.retired_journals
    finally:
        gc.enable()


def test_inner_checkpoint_does_not_keep_its_argument():
    inside = []

    def outer(x):
        hidden = x.exp()
        inside.append(weakref.ref(hidden._storage))
        return checkpoint(gg.sin, hidden, use_reentrant=False)

    y = checkpoint(outer, batch(), use_reentrant=False)
    assert inside[0]() is None and y.requires_grad
