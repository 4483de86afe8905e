"""`glassgrad check` lists missing names without running the program."""

import io

import pytest
from support.programs import ROOT

from glassgrad.cli import main

PROGRAM = """\
import torch, torchaudio
import torch.nn.functional as F
from torch import nn, absent
from torch.backends import cudnn
raise SystemExit("this must not run")

class Net(nn.Module):
    def forward(self, x):
        return F.relu(x) + F.invented(x).sum() + torch.package.wrap(x)

def shadowed(F):
    return F.anything

cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
hasattr(torch, "probed"), torch.float32.itemsize, torch.jit.save
torch.eye(2).to_sparse()
"""


def check(capsys, *paths):
    status = main(["check", *map(str, paths)])
    printed = capsys.readouterr()
    return status, printed.out.splitlines(), printed.err


@pytest.mark.parametrize(
    "source",
    [
        PROGRAM.encode(),
        PROGRAM.replace("\n", "\r\n").encode("utf-8-sig"),
    ],
    ids=["plain", "bom-crlf"],
)
def test_missing_names_are_listed_with_their_lines(source, tmp_path, capsys):
    script = tmp_path / "modèle 1.py"
    script.write_bytes(source)

    status, lines, _ = check(capsys, tmp_path)

    assert status == 1
    assert [line.removeprefix(f"{script}:") for line in lines] == [
        "1: torchaudio",
        "3: torch.absent",
        "9: torch.nn.functional.invented",
        "9: torch.package",
        "15: torch.jit.save",
        "glassgrad lacks 5 names in 1 file.",
    ]


def test_a_coding_line_is_honoured(tmp_path, capsys):
    (tmp_path / "old.py").write_bytes(b"# coding: latin-1\nimport torch\ntorch.caf\xe9\n")

    assert check(capsys, tmp_path)[1][0].endswith(":3: torch.café")


def test_the_examples_use_nothing_that_is_missing(capsys):
    assert check(capsys, ROOT / "examples", ROOT / "benchmarks")[0] == 0


def test_a_broken_file_is_reported_and_the_rest_are_checked(tmp_path, capsys):
    (tmp_path / "a.py").write_text("\ndef f(:\n")
    (tmp_path / "b.py").write_bytes(b"\xff\xfe\0\0")
    (tmp_path / "c.py").write_text("import torch.absent")
    (tmp_path / "env").mkdir()
    (tmp_path / "env" / "pyvenv.cfg").touch()
    (tmp_path / "env" / "library.py").write_text("import torch.skipped")

    status, lines, errors = check(capsys, tmp_path)

    assert status == 2
    assert "a.py:2: cannot be parsed" in errors
    assert lines[1:] == ["glassgrad lacks 1 name in 1 file. 2 files could not be read."]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("absent.py", "no such file"),
        ("empty", "no Python files"),
        ("a.ipynb", "not laid out as a notebook"),
    ],
)
def test_nothing_checked_is_never_a_pass(name, complaint, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.ipynb").write_text("{}")

    status, _, errors = check(capsys, tmp_path / name)

    assert status == 2
    assert complaint in errors


def test_a_name_that_the_terminal_cannot_show_is_spelled_out(tmp_path, monkeypatch):
    (tmp_path / "a.py").write_text("import torch.café", encoding="utf-8")
    terminal = io.BytesIO()
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(terminal, "ascii", write_through=True))

    assert main(["check", str(tmp_path)]) == 1
    assert rb"torch.caf\xe9" in terminal.getvalue()
