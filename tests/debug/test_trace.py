"""Traces."""

import json

import pytest
from support.checks import next_line
from support.guarded import needs_compiler
from support.programs import command

import glassgrad as gg
from glassgrad import debug
from glassgrad._core.state import local
from glassgrad._kernels.kernel import take_last_name


def test_events_describe_forward_and_backward():
    x = gg.ones(2, 3, requires_grad=True)
    with debug.trace() as trace:
        line = next_line()
        (x * gg.arange(3)).sum().backward()
    forward, backward = (e for e in trace.events if e.node == "MulBackward0")
    assert (forward.op, forward.phase, backward.phase) == ("mul", "forward", "backward")
    assert forward.shapes == ((2, 3), (3,)) and forward.input_dtypes == (gg.float32, gg.int64)
    assert (
        forward.promotion.startswith("int64 -> float32") and forward.bytes == backward.bytes == 24
    )
    assert forward.dtype is backward.dtype is gg.float32
    assert forward.line.endswith(line) and backward.line.endswith(line)
    assert not local.state.interceptors and not local.state.node_observers


@needs_compiler
@pytest.mark.parametrize("work", [lambda x: x.tanh(), lambda x: x.mul_(2), lambda x: x @ x])
def test_tracing_does_not_change_the_kernel(work):
    x = gg.ones(400, 400)
    take_last_name()
    work(x)
    untraced = take_last_name()
    with debug.trace() as trace:
        work(x)
    assert [
        event.kernel.startswith("numpy") if untraced is None else event.kernel == untraced
        for event in trace.events
    ] == [True]


def test_totals_stay_exact_when_events_are_dropped():
    x = gg.ones(2)
    with debug.trace(max_events=5) as trace:
        for _ in range(100):
            x.exp()
    assert (len(trace.events), trace.dropped) == (5, 95)
    assert (trace.totals()["exp"].calls, trace.totals()["exp"].bytes) == (100, 800)
    assert "x.exp()" in trace.table("line")


def test_failing_script_still_gets_its_trace(tmp_path):
    script, output = tmp_path / "fails.py", tmp_path / "trace.json"
    script.write_text("import sys, torch\nprint(sys.argv[1:])\ntorch.ones(2).exp()\n1 / 0\n")
    done = command("trace", script, "-o", output, "--lr", "1", "--", "-o", "own")
    assert done.returncode == 1 and "ZeroDivisionError" in done.stderr and ":exp" in done.stdout
    assert "['--lr', '1', '-o', 'own']" in done.stdout
    assert [event["name"] for event in json.loads(output.read_text())["traceEvents"]] == [
        "filled",
        "exp",
    ]


@pytest.mark.parametrize(
    ("tool", "output"),
    [("trace", "no/t.json"), ("trace", "t.txt"), ("graph", "no/g.dot"), ("graph", "g.bmp")],
)
def test_bad_destination_is_refused_before_the_script_runs(tmp_path, tool, output):
    done = command(tool, "-o", output, "-c", "print('ran')", cwd=tmp_path)
    assert done.returncode == 2 and not done.stdout and len(done.stderr.splitlines()) == 1


def train_step():
    model = gg.nn.Sequential(gg.nn.Linear(3, 4), gg.nn.Dropout(), gg.nn.Softmax(1))
    optimizer = gg.optim.Adam(model.parameters())
    x = gg.ones(2, 3)
    with debug.trace() as trace:
        (1 - model(gg.randn_like(x))[:1]).sum().backward()
        optimizer.step()
    return trace


def test_backward_counts_for_the_module_and_function_that_made_its_node():
    trace = train_step()
    linear = trace.totals("module")["Sequential.0 (Linear)"]
    assert 0 < linear.backward_time < linear.time
    functions = trace.totals("function")
    assert {"linear", "dropout", "randn_like", "sub", "getitem", "Adam.step"} <= functions.keys()
    assert functions["dropout"].backward_time > 0
    assert "[2, 4] dim=1" in trace.table(rows=None)
    text = str(trace)
    assert text.index("By line") < text.index("By module") < text.index("By op")


def test_source_knows_every_name_that_a_trace_prints():
    trace = train_step()
    for name in {*trace.totals("op"), *trace.totals("function")}:
        assert "def " in debug.source(name)


def test_rows_option_prints_every_row():
    program = "import torch; torch.ones(2).exp().sin()"
    assert "2 more rows" in command("trace", "--rows", "1", "-c", program).stdout
    assert "more rows" not in command("trace", "--rows", "all", "-c", program).stdout
