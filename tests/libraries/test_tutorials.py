"""Scripts as the libraries' tutorials have them give PyTorch's results, compiled or not."""

import json

from support.comparisons import Comparison
from support.programs import ROOT, run

FOLDER = ROOT / "tests" / "libraries"
COMPARISON = Comparison(FOLDER / "tutorials_program.py", "families", "recipes", "further")

ONLY_TENSORBOARD = """
import sys, warnings
sys.modules["tensorboardX"] = None
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.tensorboard import SummaryWriter

with SummaryWriter(sys.argv[1]) as writer, warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    writer.add_scalar("loss", torch.tensor([0.5], requires_grad=True), 3)
    writer.add_histogram("weights", torch.ones(3))
(event,) = EventAccumulator(sys.argv[1]).Reload().Scalars("loss")
print(event.step, event.value, any("add_histogram" in str(each.message) for each in caught))
"""


def test_the_jobs_match():
    for job in COMPARISON.sides[1].keys() - {"on glassgrad"}:
        COMPARISON.check(job, rtol=1e-3, atol=1e-4)


def test_the_doctor_finds_nothing_in_them():
    output = run(FOLDER / "sound_jobs.py")
    verdicts = json.loads(output.splitlines()[-1])

    assert len(verdicts) > 40
    assert {name: verdict for name, verdict in verdicts.items() if verdict} == {}


def test_scalars_are_logged_with_only_tensorboard(tmp_path):
    output = run("-c", ONLY_TENSORBOARD, tmp_path)

    assert output == "3 0.5 True\n"
