"""What the autograd tests expect is what PyTorch does, apart from those marked `beyond`."""

import re

from support.programs import ROOT, python


def test_pytorch_passes_the_tests_that_are_not_marked_beyond(monkeypatch):
    folder = ROOT / "tests" / "autograd"
    files = [p for p in folder.glob("*.py") if "support.library" in p.read_text("utf-8")]
    monkeypatch.setenv("GLASSGRAD_TEST_LIBRARY", "torch")
    done = python("-m", "pytest", "-q", "-m", "not beyond", *files, cwd=ROOT, check=True)
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 100
