"""The examples reach their goals, and the text example reads files as people save them."""

import runpy
import sys
import unicodedata

import pytest
from support.programs import EXAMPLES, run_quietly

import glassgrad

pytestmark = pytest.mark.filterwarnings("error::glassgrad.GradientWarning")

TINY_GPT = "--layers 1 --width 16 --context 8 --report 2 --sample 20".split()
TEXT = "Déjà vu, naïve café.\nZwölf Boxkämpfer.\n" * 4


def last_number(output):
    return float(output.split()[-1])


def test_a_gradient_warning_would_fail_these_tests(tmp_path):
    (tmp_path / "lost.py").write_text("import torch\ntorch.ones(2)[[0]].zero_()\n")

    with pytest.raises(AssertionError, match="GradientWarning: This write is lost"):
        run_quietly(tmp_path / "lost.py")


def test_digits_are_read():
    assert last_number(run_quietly(EXAMPLES / "digits.py", "--epochs", 8)) >= 0.95


def test_the_memory_kernel_is_recovered():
    lines = run_quietly(EXAMPLES / "recurrence.py", "--length", 60).splitlines()

    assert [float(line.split()[1]) for line in lines[-3:]] == pytest.approx(
        [0.3, 0.2, 0.6], abs=0.02
    )


@pytest.fixture
def char_gpt(monkeypatch, capsys):
    """Runs the example in this process, and returns what it prints."""
    monkeypatch.setitem(sys.modules, "torch", glassgrad)
    monkeypatch.setitem(sys.modules, "torch.nn", glassgrad.nn)
    monkeypatch.setitem(sys.modules, "torch.nn.functional", glassgrad.nn.functional)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["char_gpt.py", *TINY_GPT, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / "char_gpt.py"), run_name="__main__")
        return capsys.readouterr().out

    return call


def test_a_resumed_run_continues_the_unbroken_one(char_gpt, tmp_path):
    unbroken = char_gpt("--steps", 6)

    char_gpt("--steps", 2, "--checkpoint", tmp_path / "gpt.pt")
    resumed = char_gpt("--steps", 6, "--checkpoint", tmp_path / "gpt.pt", "--resume")

    assert "step    2" not in resumed
    assert resumed[resumed.index("step    4") :] == unbroken[unbroken.index("step    4") :]


@pytest.mark.parametrize(
    ("data", "flags"),
    [
        (TEXT.replace("\n", "\r\n").encode("utf-8-sig"), []),
        (TEXT.replace("\n", "\r").encode("utf-16"), []),
        (TEXT.encode("utf-16-le"), []),
        (TEXT.encode("utf-32"), []),
        (unicodedata.normalize("NFD", TEXT).encode(), []),
        (TEXT.encode("cp1252"), ["--encoding", "cp1252"]),
    ],
    ids=["bom-crlf", "utf-16-cr", "unmarked-utf-16", "utf-32", "decomposed", "cp1252"],
)
def test_a_text_trains_alike_however_it_was_saved(data, flags, char_gpt, tmp_path):
    (tmp_path / "plain.txt").write_bytes(TEXT.encode())
    (tmp_path / "été 1.txt").write_bytes(data)

    expected = char_gpt(tmp_path / "plain.txt", "--steps", 2)

    assert char_gpt(tmp_path / "été 1.txt", "--steps", 2, *flags) == expected


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (TEXT.encode("cp1252"), r"text.txt:1: byte 0xe9 .* --encoding"),
        (b"plain text" + bytes(9), "zero bytes"),
        (b"", "0 characters"),
    ],
    ids=["cp1252", "binary", "empty"],
)
def test_an_unusable_text_is_refused_with_the_cause(data, complaint, char_gpt, tmp_path):
    (tmp_path / "text.txt").write_bytes(data)

    with pytest.raises(SystemExit, match=complaint):
        char_gpt(tmp_path / "text.txt")


def test_the_simulations_constants_are_recovered():
    lines = run_quietly(EXAMPLES / "simulation.py", "--length", 150, "--steps", 600).splitlines()

    found = [float(line.split()[1]) for line in lines[-4:]]
    assert found == pytest.approx([1.1, 0.4, 0.4, 0.1], rel=0.1)
