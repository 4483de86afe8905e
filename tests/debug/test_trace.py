"""Traces."""

import json

import pytest
from support.checks import next_line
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


@pytest.mark.parametrize("work", [lambda x: x.tanh(), lambda x: x.mul_(2), lambda x: x @ x])
def test_tracing_does_not_change_the_kernel(work):
    pytest.importorskip("llvmlite")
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
