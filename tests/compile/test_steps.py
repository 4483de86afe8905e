"""Steps as people write them: which are replayed, and that none differs from the plain call."""

import collections
import contextlib
import copy
import dataclasses
import json
import math
import re
import types

import numpy as np
import pytest
from support.guarded import needs_compiler
from support.twins import causes, compare

import glassgrad as gg
import glassgrad.nn.functional as F
from glassgrad import debug, nn
from glassgrad._transforms.capture.compiled import Compiled
from glassgrad.optim import lr_scheduler

pytestmark = needs_compiler
CALLS = 12
MODULES = collections, copy, json, np, F, lr_scheduler  # which only the cases name


@dataclasses.dataclass
class Batch:
    inputs: gg.Tensor
    weight: float

    def scaled(self):
        return self.inputs * self.weight


class Reversal(gg.autograd.Function):
    @staticmethod
    def forward(ctx, x, strength):
        ctx.strength = strength
        return x.view_as(x)

    @staticmethod
    def backward(ctx, grad):
        return -ctx.strength * grad, None


def with_backward(formula):
    class Custom(gg.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.stack = [2.0]
            ctx.save_for_backward(doubled := x * 2)
            return doubled + 1

        @staticmethod
        def backward(ctx, grad):
            return formula(ctx, grad)

    return Custom.apply


def fit(w, x, weight=1):
    w.optimizer.zero_grad()
    (loss := weight * w.model(x).square().mean()).backward()
    w.optimizer.step()
    return loss


# What is set up | the function's lines, parted by `;;` | what happens after each call.
# It may take `rate` and `turn`, which are new at each call. `w.out` is compared too.
REPLAYED = """
| fit(w, x, rate)
| return (1 - rate) * w.model(x) / rate + rate - (rate - w.model(x))
| return Reversal.apply(w.model(x), rate)
| return x / (turn - 9) if turn != 9 else x
| w.model(x).sum().backward();; if turn % 2: w.optimizer.step(); w.optimizer.zero_grad()
| for group in w.optimizer.param_groups: group['lr'] = rate / 9;; fit(w, x)
| return -fit(w, x).item() / 2 + x.square().sum().item() ** 0.5
| fit(w, x);; return (x > 0).sum().item() / len(x) * 100
| return x.sum().item().__class__ is float
| return x * isinstance(x, np.ndarray)
w.out = gg.zeros(4, 3) | w.out.mul_(rate).add_(x * (1 - rate))
w.out = 0 | w.out += fit(w, x).item() * len(x)
w.out = 0 | w.out += 1;; for i in range(3): x = x * i + w.model(x);; return x
w.out = {'loss': 0.0, 'n': 0} \
    | w.out['loss'] += fit(w, x).item(); w.out['n'] += (x > 0).sum().item()
w.out = {'loss': []} | w.out['loss'].append(fit(w, x).item())
w.out = {0: []} | w.out[0].append(fit(w, x).item())
w.out = {} | w.out[0] = fit(w, x).item()
w.out = collections.defaultdict(list) | w.out['loss'].append(fit(w, x).item())
w.heat = 1.0 | return (w.model(x) / w.heat).softmax(1)[:, 0] | w.heat *= 0.9
w.kind = type('Kind', (), {'n': 0}) | w.kind.n += 1;; return x * w.kind.n | w.out = w.kind.n
w.plan = lr_scheduler.ExponentialLR(w.optimizer, 0.9) \
    | fit(w, x); w.plan.step();; return w.plan.get_last_lr()[0]
w.plan = lr_scheduler.StepLR(w.optimizer, 4) \
    | fit(w, x); w.plan.step();; return w.optimizer.param_groups[0]['lr']
w.n = 0; w.plan = lr_scheduler.LambdaLR(w.optimizer, lambda _: 1 / (1 + w.n)) \
    | fit(w, x); w.n += 1; w.plan.step()
w.out = []; w.optimizer.register_step_pre_hook(lambda *_: w.out.append(w.last)) \
    | w.last = x.sum().item();; fit(w, x)
w.out = [*copy.deepcopy(w.model).parameters()] \
    | fit(w, x);; for a, p in zip(w.out, w.model.parameters()): a.data.lerp_(p.data, 0.1)
w.out = 0 | w.out = 1;; return x + 1 | w.seen, w.out = [w.out][w.out - 1], 1 if t < 6 else t
w.f = with_backward(lambda ctx, g: g * ctx.stack.pop()) | return w.f(w.model(x))
w.own = gg.Generator() | return gg.rand(2, generator=w.own)
| return w.model(x) | t == 5 and patch.setattr(F, 'linear', lambda x, *_: x * 2)
"""
ONLY_RIGHT = """
| return 100.0 * (x > 0).sum().item() / 12
| return 5.5 < (x > 0).sum().item()
| return divmod(5.5, (x > 0).sum().item() + 1)
| return type(x.sum().item()) is float
| return json.dumps(x.sum().item())
| return x.sum().item().real
| return gg.tensor([x.sum().item(), 1.0])
| import math as m;; return m.exp(x.sum().item())
| exp = math.exp;; return exp(x.sum().item())
| return math.exp(rate) * w.model(x)
| return w.model(x).abs() ** rate
| return x[turn % 4]
| return gg.rand(2, generator=gg.Generator())
| x.tag = 1;; return x + 1 | w.out = x.tag
| (h := w.model(x)).retain_grad();; h.sum().backward();; return h.detach(), h \
    | w.out = result[1].grad
| return x * gg.are_deterministic_algorithms_enabled() | gg.use_deterministic_algorithms(4 < t < 9)
w.form = '%.3f' | return w.form % x.sum().item()
w.exp = math.exp | return w.exp(x.sum().item())
w.k = np.float64(2) | return w.k * rate
w.out = 0; w.items = list(range(99)) | w.out += 1;; return x * w.items[w.out]
w.out = 0 | w.out += 1;; fit(w, x, min(1.0, w.out / 6))
w.last = collections.deque(maxlen=3) | w.last.append(x.sum().item()) | w.out = list(w.last)
w.drop = nn.Dropout(0.5) | return w.drop(w.model(x)) | w.drop.p *= 0.9
w.model = nn.Embedding(3, 3, sparse=True) | return w.model(x.argmax(1))
w.model = nn.Embedding(3, 3, sparse=True) | fit(w, x.argmax(1))
w.eye = gg.eye(4).to_sparse() | return w.eye @ w.model(x)
w.f = with_backward(lambda ctx, g: g * gg.rand_like(g)) | return w.f(w.model(x))
w.f = with_backward(lambda ctx, g: ctx.saved_tensors[0].mul_(g + 1)) | return w.f(w.model(x))
w.out = gg.zeros(()); w.f = with_backward(lambda ctx, g: g * w.out.add_(1)) | return w.f(w.model(x))
w.k = 1.0; w.f = with_backward(lambda ctx, g: g * w.k) | return w.f(w.model(x)) * w.k | w.k += 1
w.out = []; w.model[2].register_full_backward_hook(lambda m, i, o: w.out.append(1)) \
    | return w.model(x)
"""


def program_of(case, monkeypatch):
    setup, body, after = [*map(str.strip, case.split("|")), ""][:3]
    extras = [name for name in ("rate", "turn") if re.search(rf"\b{name}\b", body)]

    def program(compile):
        model = nn.Sequential(nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 3))
        optimizer = gg.optim.SGD(model.parameters(), 0.05, momentum=0.5)
        w = types.SimpleNamespace(model=model, optimizer=optimizer, out=None)
        with monkeypatch.context() as patch:
            names = globals() | {"w": w, "patch": patch}
            exec(setup, names)
            exec(f"def step(x, {', '.join(extras)}):\n " + body.replace(";; ", "\n "), names)
            step = compile(names["step"])
            for t in range(CALLS):
                x, given = gg.randn(4, 3), {"rate": 0.1 + t / 20, "turn": t}
                result = step(x, *[given[name] for name in extras])
                if getattr(result, "requires_grad", False):
                    result.sum().backward()
                exec(after, names | {"t": t, "x": x, "result": result})
                grads = [p.grad.to_dense() for p in w.model.parameters() if p.grad is not None]
                yield result, w.out, dict(w.model.state_dict()), grads

    return program


@pytest.mark.parametrize("case", REPLAYED.strip().splitlines())
def test_an_ordinary_step_is_replayed(case, monkeypatch):
    compiled = compare(program_of(case, monkeypatch))

    assert compiled.hits >= CALLS // 3, causes(compiled)
    assert not [note for note in compiled.notes if note.what == "refused"]


@pytest.mark.parametrize("case", ONLY_RIGHT.strip().splitlines())
def test_a_step_that_cannot_be_skipped_gives_what_it_would(case, monkeypatch):
    compare(program_of(case, monkeypatch))


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("w.s = gg.amp.GradScaler('cpu') | w.s.scale(w.model(x).sum()).backward()", "GradScaler"),
        ("| w.optimizer.step(lambda: w.model(x).sum().backward())", "a closure"),
        ("w.eye = gg.eye(4).to_sparse() | return w.eye @ x", "sparse"),
        ("w.out = 0 | w.out += 1;; return x[w.out % 4]", "changes `out`, and also depends on"),
    ],
)
def test_a_refusal_names_its_cause(case, cause, monkeypatch):
    assert cause in causes(compare(program_of(case, monkeypatch)))


def test_a_batch_may_be_a_new_dataclass_at_each_call():
    def program(compile):
        layer = nn.Linear(3, 1)
        loss_of = compile(lambda batch: layer(batch.scaled()).sum())
        for turn in range(CALLS):
            loss_of(Batch(gg.randn(2, 3), 1.0 + turn // 6)).backward()
            yield layer.weight.grad

    assert compare(program).hits >= CALLS // 2


def test_a_flag_that_is_set_in_a_given_dict_is_set_at_each_call():
    mark = gg.compile(lambda batch: batch.update(is_seen=True) or batch["x"] + 1)
    batches = [{"x": gg.ones(1), "is_seen": False} for _ in range(5)]

    assert all(mark(batch) and batch["is_seen"] for batch in batches)


def test_a_given_list_is_returned_itself():
    same = gg.compile(lambda items: items)

    assert all(same(items) is items for items in [[gg.ones(1)] for _ in range(5)])


def test_a_result_with_a_changing_number_is_differentiated_twice():
    def program(compile):
        w = types.SimpleNamespace(heat=1.0)
        energy = compile(lambda x, rate: (x * rate / w.heat).sin().sum())
        for turn in range(8):
            total = energy(x := gg.randn(3, requires_grad=True), turn / 3)
            w.heat += 1
            (slope,) = gg.autograd.grad(total, x, create_graph=turn == 7)
            yield slope

    assert compare(program).hits


def test_arithmetic_on_a_changing_number_raises_when_it_would():
    scaled = gg.compile(lambda x, count: x * (1 / count))
    for count in range(9, 0, -1):
        scaled(gg.ones(1), count)

    assert scaled._compiled.hits
    with pytest.raises(ZeroDivisionError):
        scaled(gg.ones(1), 0)


def test_a_call_that_raises_leaves_plain_numbers():
    w = types.SimpleNamespace(total=0.0)

    @gg.compile
    def add(x, index):
        w.total += x.sum().item()
        return x[index]

    for _ in range(2):
        add(gg.ones(2), gg.tensor([0]))
    with contextlib.suppress(IndexError):
        add(gg.ones(2), gg.tensor([5]))

    assert (type(w.total), w.total) == (float, 6)


def test_explain_names_the_line_that_looks_at_a_changing_number():
    def decayed(x, rate):
        x = x + 1
        return x * math.exp(rate)

    compiled = gg.compile(decayed)
    for turn in range(8):
        compiled(gg.ones(2), rate=turn / 2)

    report = str(debug.explain(compiled))
    assert all(part in report for part in ("`rate` changes", "math.exp(rate)", "pass a tensor"))


def test_a_hook_that_has_been_removed_is_not_blamed():
    layer = gg.compile(nn.Linear(2, 2), fullgraph=True)
    hook = layer.register_forward_hook(lambda module, given, out: -out)
    for turn in range(9):
        layer(gg.ones(2))
        if turn == 3:
            hook.remove()

    assert "cannot be followed" not in causes(layer._compiled)


def long_chain(x):
    for _ in range(20):
        x = x.sin()
    return x


@pytest.mark.parametrize(("calls", "sizes", "most"), [(150, 1, 0), (1000, 40, 8)])
def test_run_compile_makes_few_attempts_in_a_short_script_or_with_many_shapes(calls, sizes, most):
    compiled = Compiled("chain", patience=8)
    for turn in range(calls):
        compiled.call(long_chain, (gg.ones(1 + turn % sizes, requires_grad=True),), {})

    assert min(most, 1) <= compiled._tries <= most


def test_run_compile_gives_up_at_once_on_a_small_module():
    compiled = Compiled("sine", patience=8)
    for _ in range(210):
        compiled.call(gg.sin, (gg.ones(1),), {})

    assert (compiled.is_stopped, compiled._tries) == (True, 2)


def test_a_capture_whose_guards_keep_failing_is_dropped():
    w = types.SimpleNamespace(name="")
    compiled = gg.compile(lambda x: x * len(w.name))
    for turn in range(60):
        w.name += "a" * (turn > 4)
        compiled(gg.ones(1))

    assert compiled._compiled.hits
    assert not compiled._compiled.programs
