"""The names with no work to do leave a program's results as they were."""

import os
import sys
from types import SimpleNamespace

import pytest

import glassgrad as gg


def test_compiling_keeps_the_parameters_and_scripting_returns_the_code_itself():
    model = gg.nn.Linear(1, 1)

    assert gg.compile(model).weight is gg.compile(mode="max-autotune")(model).weight is model.weight
    assert gg.jit.script(model) is gg.jit.trace(model, gg.ones(1)) is model
    assert gg.compiler.disable(len) is gg.compiler.disable(recursive=False)(len) is len
    assert not (gg.jit.is_scripting() or gg.jit.is_tracing() or gg.compiler.is_compiling())


def test_autocast_says_when_it_casts_nothing():
    with pytest.warns(UserWarning, match="Disabling autocast") as caught:
        context = gg.autocast("cpu", gg.float64)
    with context:
        product = gg.ones(2, 2) @ gg.ones(2, 2)

    assert product.dtype is gg.float32
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_a_disabled_autocast_and_scaler_train_silently():
    weight = gg.ones(1, requires_grad=True)
    optimizer = gg.optim.SGD([weight], lr=0.25)
    scaler = gg.cuda.amp.GradScaler(enabled=False)

    @gg.autocast("cuda", enabled=False)
    def loss():
        return (weight * 2).sum()

    scaler.scale(loss()).backward()
    scaler.unscale_(optimizer)
    scaler.step(optimizer)
    scaler.update()

    assert weight.item() == 0.5


def test_settings_are_remembered():
    gg.use_deterministic_algorithms(True)
    assert gg.are_deterministic_algorithms_enabled()
    gg.use_deterministic_algorithms(False)
    with pytest.raises(ValueError, match="'fastest'"):
        gg.set_float32_matmul_precision("fastest")


def test_summary_writer_hands_arrays_to_tensorboardx(monkeypatch):
    calls = []
    backend = SimpleNamespace(logdir="logs", add_scalar=lambda *a, **k: calls.append((a, k)))
    monkeypatch.setitem(
        sys.modules, "tensorboardX", SimpleNamespace(SummaryWriter=lambda *_: backend)
    )

    writer = gg.utils.tensorboard.SummaryWriter("logs")
    writer.add_scalar("loss", gg.tensor(2.0, requires_grad=True), global_step=3)

    assert calls == [(("loss", 2.0), {"global_step": 3})]


def test_summary_writer_warns_without_tensorboardx(monkeypatch, tmp_path):
    for name in ("tensorboardX", "tensorboard.summary.writer.event_file_writer"):
        monkeypatch.setitem(sys.modules, name, None)

    with pytest.warns(UserWarning, match="pip install tensorboardX"):
        with gg.utils.tensorboard.SummaryWriter(tmp_path) as writer:
            writer.add_scalar("loss", 1.0, 0)
            writer.file_writer.add_summary(None)

    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_spawn_names_the_process_that_failed():
    with pytest.raises(gg.multiprocessing.ProcessExitedException, match="process 1 .* code 7"):
        gg.multiprocessing.spawn(lambda rank: os._exit(7 * rank), nprocs=2, start_method="fork")
