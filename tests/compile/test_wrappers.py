"""What `compile` returns, what it says, and `run --compile`."""

import copy
import inspect
import pickle

import pytest
from support.checks import next_line
from support.guarded import needs_compiler
from support.programs import command

import glassgrad as gg
from glassgrad import debug, nn

X = gg.ones(2, 3)


def model():
    return nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))


def doubled(x, by=2):
    """Twice as much."""
    return x * by


@gg.compile(mode="max-autotune", dynamic=True, backend="inductor")
def decorated(x):
    return x + 1


def test_a_compiled_module_is_its_module():
    original = model()
    compiled = gg.compile(original)
    compiled.eval()
    compiled.note = 1

    assert isinstance(compiled, nn.Sequential)
    assert compiled._orig_mod is original
    assert not hasattr(original, "_orig_mod")
    assert [*map(id, compiled.parameters())] == [*map(id, original.parameters())]
    assert list(compiled.state_dict()) == list(original.state_dict())
    assert (original.training, original.note, repr(compiled)) == (False, 1, repr(original))


@pytest.mark.parametrize("nested", [False, True])
def test_keys_with_pytorchs_prefix_load(nested):
    source, compiled = model(), gg.compile(model())
    prefix = "0._orig_mod." if nested else "_orig_mod."

    target = nn.Sequential(compiled) if nested else compiled
    target.load_state_dict({prefix + key: value for key, value in source.state_dict().items()})

    assert gg.equal(compiled(X), source(X))


@pytest.mark.parametrize("again", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
@pytest.mark.parametrize("in_place", [False, True])
def test_a_compiled_module_is_copied_and_pickled(again, in_place):
    compiled = model() if in_place else gg.compile(model())
    if in_place:
        compiled.compile()
    outputs = [compiled(X) for _ in range(4)]

    twin = again(compiled)
    assert gg.equal(twin(X), outputs[-1])
    nn.init.zeros_(twin[2].weight)
    assert gg.equal(compiled(X), outputs[-1])
    assert not gg.equal(twin(X), outputs[-1])
    assert b"glassgrad._" not in pickle.dumps(compiled)


def test_a_compiled_function_is_like_its_function():
    class Holder:
        @gg.compile
        def method(self, x):
            return x * self.by

    compiled, holder = gg.compile(doubled), Holder()
    holder.by = 3

    assert (compiled.__name__, compiled.__doc__) == ("doubled", "Twice as much.")
    assert inspect.signature(compiled) == inspect.signature(doubled)
    assert pickle.loads(pickle.dumps(compiled))(X, by=3).tolist() == (X * 3).tolist()
    assert pickle.loads(pickle.dumps(decorated)) is decorated
    assert [holder.method(X).sum().item() for _ in range(4)] == [18] * 4
    assert gg.compile(doubled, disable=True) is doubled


@needs_compiler
def test_explain_gives_the_kernels_the_hits_and_the_memory():
    compiled = gg.compile(model())
    for _ in range(5):
        compiled(X).sum().backward()

    report = str(debug.explain(compiled))

    assert "5 calls, 3 replayed" in report
    assert all(part in report for part in ("backward included", "x tanh", "kept for backward"))


@needs_compiler
def test_a_refusal_has_its_line_cause_and_repair_and_warns_under_fullgraph(capsys):
    def noisy(x):
        print("step")
        return x + 1

    compiled = gg.compile(noisy, fullgraph=True)
    with pytest.warns(UserWarning, match="runs eagerly, despite fullgraph=True") as caught:
        for _ in range(5):
            compiled(X)

    assert len(caught) == 1
    assert capsys.readouterr().out == "step\n" * 5
    report = str(debug.explain(compiled))
    assert all(part in report for part in ("it uses `print`", 'print("step")', "outside"))


@needs_compiler
def test_a_trace_still_shows_the_users_ops_and_lines():
    line = next_line()
    compiled, w = gg.compile(lambda w: w.exp().sum()), gg.ones(2, requires_grad=True)
    loss = [compiled(w) for _ in range(4)][-1]

    with debug.trace() as trace:
        compiled(w)
        loss.backward()

    assert {"ExpBackward0", "SumBackward0"} <= {
        e.node for e in trace.events if e.phase == "backward"
    }
    assert [e.line.endswith(line) for e in trace.events if e.op == "exp"] == [True]


@needs_compiler
def test_run_compile_replays_an_unchanged_script(tmp_path):
    script = tmp_path / "train.py"
    script.write_text(
        "import torch\n"
        "class Cell(torch.nn.Linear):\n"
        "    def forward(self, h):\n"
        "        for _ in range(400):\n"
        "            h = torch.tanh(super().forward(h))\n"
        "        return h\n"
        "torch.manual_seed(0)\n"
        "model = Cell(3, 3)\n"
        "optimizer = torch.optim.SGD(model.parameters(), 0.1)\n"
        "for _ in range(20):\n"
        "    optimizer.zero_grad()\n"
        "    (out := model(torch.randn(2, 3))).square().sum().backward()\n"
        "    optimizer.step()\n"
        "print(f'{model.weight.sum().item():.4f}', out.grad_fn.name())\n"
    )

    plain, compiled = (command("run", *flags, script, check=True) for flags in ([], ["--compile"]))

    assert plain.stdout.split()[0] == compiled.stdout.split()[0]
    assert compiled.stdout.split()[1] == "CompiledFunctionBackward"
