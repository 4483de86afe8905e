"""The benchmark runs its workloads under both libraries, and notices when they disagree."""

import json
import statistics

import numpy as np
import pytest
from support.programs import ROOT, python

from benchmarks.runner import array_difference


def benchmark(*arguments, tmp_path):
    figures = tmp_path / "figures.json"
    python("-m", "benchmarks", "--quick", *arguments, "--json", figures, check=True, cwd=ROOT)
    return json.loads(figures.read_text())


def test_the_benchmark_runs_and_compares(tmp_path):
    figures = benchmark("gpt", "prefix", "ppo", tmp_path=tmp_path)

    for result in figures["results"]:
        assert result["runs"]["glassgrad"]["losses"]
        assert result["disagree"] == []
        assert result["time_ratio"] > 0
    assert figures["groups"]["programs"]["worst_case"] == "ppo"


def test_every_everyday_call_agrees(tmp_path):
    figures = benchmark("calls", tmp_path=tmp_path)

    results = figures["results"]
    assert len(results) >= 150
    assert all(result["compared"] and not result["disagree"] for result in results)
    mean = statistics.geometric_mean(result["time_ratio"] for result in results)
    assert figures["groups"]["calls"]["mean"] == pytest.approx(mean)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([1.0, 2.0], [2.0, 1.0]),
        ([1.0, np.nan], [1.0, 2.0]),
        ([1.0, -np.inf], [2.0, -np.inf]),
        ([100_000], [100_001]),
        ([1.0], [[1.0]]),
        ([1], [1.0]),
    ],
)
def test_a_wrong_result_is_noticed(ours, theirs):
    assert array_difference([np.array(ours)], [np.array(theirs)])


def test_rounding_is_no_disagreement():
    theirs = np.array([0.0, 300.0, -np.inf])

    assert array_difference([theirs + 1e-4], [theirs]) is None
