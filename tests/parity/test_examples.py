"""The examples print the same numbers under both libraries."""

import re

import pytest
import torch
from support.programs import EXAMPLES, python, run_quietly

NUMBER = re.compile(r"\d+\.\d+")
SMALL_GPT = "--layers 2 --width 32 --context 16 --report 2 --sample 30".split()


def under_pytorch(*arguments):
    return python(*arguments, check=True).stdout


def assert_same_report(ours, theirs):
    assert NUMBER.sub("#", ours) == NUMBER.sub("#", theirs)
    assert NUMBER.search(theirs)
    for mine, other in zip(NUMBER.findall(ours), NUMBER.findall(theirs)):
        last_place = 10.0 ** -len(other.partition(".")[2])
        assert float(mine) == pytest.approx(float(other), rel=1e-3, abs=1.5 * last_place)


@pytest.mark.parametrize(
    ("script", "flags", "flags_for_pytorch"),
    [
        ("digits.py", "--epochs 2", ""),
        ("cnn.py", "--epochs 1 --workers 2", ""),
        ("pinn.py", "--steps 50 --polish 3 --points 200", ""),
        ("recurrence.py", "--steps 20 --length 60", "--clone"),
    ],
)
def test_training_matches(script, flags, flags_for_pytorch):
    arguments = [EXAMPLES / script, *flags.split()]

    assert_same_report(
        run_quietly(*arguments), under_pytorch(*arguments, *flags_for_pytorch.split())
    )


def test_each_library_resumes_the_others_gpt(tmp_path):
    def train(start, finish):
        script = [EXAMPLES / "char_gpt.py", *SMALL_GPT, "--checkpoint", tmp_path / "gpt.pt"]
        return start(*script, "--steps", 4) + finish(*script, "--steps", 8, "--resume")

    assert_same_report(train(run_quietly, under_pytorch), train(under_pytorch, run_quietly))


def test_pretrained_gpt2_gives_the_same_logits_and_text(tmp_path):
    script = [EXAMPLES / "gpt2.py", "The capital of France is", "--tokens", 8, "--logits"]

    theirs = under_pytorch(*script, tmp_path / "theirs.pt")
    ours = run_quietly(*script, tmp_path / "ours.pt")

    assert ours == theirs
    assert len(ours.split()) > 8
    logits = [torch.load(tmp_path / name) for name in ("ours.pt", "theirs.pt")]
    torch.testing.assert_close(*logits, rtol=1e-5, atol=1e-4)
