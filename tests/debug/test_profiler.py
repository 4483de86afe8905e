"""`torch.profiler`."""

import gzip
import json

import pytest

import glassgrad as gg
from glassgrad import profiler
from glassgrad._core.state import local


def counts(profile):
    return {event.key: event.count for event in profile.key_averages()}


def test_a_training_step_has_its_functions_nodes_and_labels():
    model = gg.nn.Sequential(gg.nn.Linear(3, 4), gg.nn.ReLU(), gg.nn.Linear(4, 4), gg.nn.Dropout())
    optimizer = gg.optim.Adam(model.parameters())
    with profiler.profile(profile_memory=True, with_flops=True) as profile:
        with profiler.record_function("forward"):
            loss = model(gg.randn(2, 3)).sum()
        loss.backward()
        optimizer.step()
    expected = {"forward": 1, "aten::linear": 2, "aten::addmm": 2, "aten::dropout": 1}
    expected |= {"aten::relu": 1, "AddmmBackward0": 2, "Optimizer.step#Adam.step": 1}
    assert expected.items() <= counts(profile).items()
    first = next(event for event in profile.events() if event.name == "aten::addmm")
    assert (first.flops, first.self_cpu_memory_usage) == (48, 32) and [2, 3] in first.input_shapes
    assert first.cpu_parent.cpu_parent.name == "forward"
    roots = sum(event.cpu_time_total for event in profile.events() if event.cpu_parent is None)
    assert profile.events().self_cpu_time_total == pytest.approx(roots)
    assert all(event.self_cpu_time_total >= 0 for event in profile.events())
    lines = profile.key_averages().table(sort_by="cpu_memory_usage", row_limit=2).splitlines()
    assert len(lines) == 7 and "Self CPU Mem" in lines[1] and "time total" in lines[-1]
    assert not local.state.interceptors and not local.state.node_observers


@pytest.mark.parametrize(("accumulates", "second"), [(False, 1), (True, 3)])
def test_a_schedule_hands_over_each_cycle(accumulates, second):
    seen = []
    with profiler.profile(
        schedule=profiler.schedule(wait=1, warmup=1, active=2),
        on_trace_ready=lambda p: seen.append((p.step_num, counts(p)["aten::ones"])),
        acc_events=accumulates,
    ) as profile:
        for _ in range(7):
            with gg.autocast("cpu"):
                gg.ones(1)
                profile.step()
    assert seen == [(4, 2), (7, second)] and not local.state.interceptors


def test_schedule_skips_and_repeats():
    plan = profiler.schedule(wait=1, warmup=1, active=2, repeat=2, skip_first=1, skip_first_wait=1)
    assert [plan(step).value for step in range(11)] == [0, 1, 2, 3, 0, 1, 2, 3, 0, 0, 0]
    with pytest.raises(AssertionError, match="active must be positive"):
        profiler.schedule(wait=1, warmup=1, active=0)


def test_traces_and_stacks_are_written_though_the_block_fails(tmp_path):
    handler = profiler.tensorboard_trace_handler(tmp_path / "log", use_gzip=True)
    with (
        pytest.raises(RuntimeError),
        profiler.profile(on_trace_ready=handler, with_stack=True) as p,
    ):
        profiler.record_function("label")(gg.mm)(gg.ones(2, 3), gg.ones(2, 3))
    (path,) = (tmp_path / "log").iterdir()
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    assert "label" in [event["name"] for event in events]
    p.export_stacks(tmp_path / "stacks")
    assert "test_profiler.py" in (tmp_path / "stacks").read_text()


@pytest.mark.parametrize("enabled", [True, False])
def test_the_older_interface(enabled):
    x = gg.ones(2)
    with gg.autograd.profiler.profile(enabled, record_shapes=True) as profile:
        x.exp(), x.exp(), x[:1].exp()
    rows = profile.key_averages(group_by_input_shape=True)
    assert [row.count for row in rows if row.key == "aten::exp"] == [2, 1] * enabled
    assert ("aten::exp" in str(profile)) == enabled


def test_what_is_not_measured_warns():
    with pytest.warns(UserWarning, match="nothing for ProfilerActivity.CUDA"):
        profiler.profile(activities=list(profiler.ProfilerActivity))
