"""Control flow, benchmarks and the like. `tests/parity` compares the numerical ones."""

import itertools

import pytest

import glassgrad as gg
from glassgrad.nn.utils import prune
from glassgrad.utils import benchmark


def test_branches_and_loops_are_differentiable():
    x = gg.tensor(2.0, requires_grad=True)
    _, y = gg.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * x), (gg.tensor(0), x))
    gg.cond(y > 0, gg.neg, gg.exp, (y,)).backward()
    assert x.grad == -12
    with pytest.raises(RuntimeError, match="one element"):
        gg.cond(gg.ones(2), gg.neg, gg.exp, (x,))


def test_device_module():
    assert gg.get_device_module(gg.device("cpu")) is gg.cpu
    assert gg.get_device_module("cuda:0") is gg.cuda
    assert not gg.get_device_module("mps").is_available()


def test_benchmark_reports_the_time_of_one_run():
    timer = benchmark.Timer("torch.ones(1)", timer=itertools.count().__next__, label="ones")
    assert timer.timeit(4).median == 0.25
    assert "1.0" in str(benchmark.Compare([timer.blocked_autorange()]))


def test_pruning_too_much_leaves_the_module_as_it_was():
    layer = gg.nn.Linear(2, 2)
    with pytest.raises(ValueError, match="amount=5"):
        prune.l1_unstructured(layer, "weight", 5)
    assert list(layer.state_dict()) == ["weight", "bias"]


def test_pruned_layer_trains_without_alarms(recwarn):
    layer = prune.l1_unstructured(gg.nn.Linear(2, 2), "weight", 3)
    optimizer = gg.optim.SGD(layer.parameters(), 0.1)
    for _ in range(4):
        optimizer.zero_grad()
        layer(gg.ones(2)).sum().backward()
        optimizer.step()
    assert layer.weight.count_nonzero() == 1 and not recwarn


def test_low_rank_of_a_sparse_matrix():
    gg.manual_seed(0)
    matrix = gg.randn(8, 4).relu()
    expected = gg.linalg.svdvals(matrix - matrix.mean(0))
    gg.testing.assert_close(gg.pca_lowrank(matrix.to_sparse())[1], expected)
