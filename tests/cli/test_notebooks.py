"""`glassgrad check` reads notebooks, and says what it does not read."""

import json
import os

import pytest

from glassgrad.cli import main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notebook(*sources, name="a.ipynb", encoding="utf-8", **fields):
    cells = [{"cell_type": "markdown", "source": "torch.prose é"}]
    cells += [{"cell_type": "code", "source": s.splitlines(keepends=True)} for s in sources]
    with open(name, "w", encoding=encoding) as file:
        json.dump({"cells": cells, "nbformat": 4, **fields}, file, ensure_ascii=False)


def check(capsys, path="."):
    status = main(["check", path])
    printed = capsys.readouterr()
    return status, printed.out.splitlines(), printed.err.splitlines()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_cells_share_their_imports_and_keep_their_lines(encoding, capsys):
    notebook(
        "%matplotlib inline\nimport torch as t\n", "", "\nt.zeroes(2)", "t.onez", encoding=encoding
    )

    assert check(capsys) == (
        1,
        [
            "a.ipynb:cell 4:2: torch.zeroes",
            "a.ipynb:cell 5:1: torch.onez",
            "glassgrad lacks 2 names in 1 file.",
        ],
        ["a.ipynb: not read: 1 shell or magic command"],
    )


@pytest.mark.parametrize(
    "cell",
    [
        "!pip install a \\\n  b\ntorch.absent",
        "!echo it's (\nfiles = !ls\ntorch.absent",
        "pip install torch\ntorch.ones?\n??torch.ones\ntorch.absent",
        "if True:\n    %cd ..\n    torch.absent",
        "for _ in ():\n    !ls\n!ls\n!echo $HOME\ntorch.absent",
        "%time torch.absent()",
        "x = %timeit -o -n 10 -r3 torch.absent()",
        "# comment\n%%time\ntorch.absent",
        "%%writefile model.py\ntorch.absent",
        "  x = 1\r\n  torch.absent",
        "x = (7\n% torch.absent)",
        "x = '''\n!'''; torch.absent",
        "await torch.absent()",
    ],
)
def test_python_is_found_among_ipythons_commands(cell, capsys):
    notebook("import torch", cell)

    status, lines, _ = check(capsys)

    assert (status, lines[0]) == (1, f"a.ipynb:cell 3:{len(cell.splitlines())}: torch.absent")


def test_a_cell_that_is_not_read_is_named_and_the_rest_are_checked(capsys):
    notebook("%%bash\nls (", "\ndef f(:", "import torch.absent")

    status, lines, errors = check(capsys)

    assert status == 2
    assert lines[1] == "glassgrad lacks 1 name in 1 file. 1 cell could not be read."
    assert errors[0] == "a.ipynb:cell 2: not read: it is a %%bash cell"
    assert errors[1].startswith("a.ipynb:cell 3:2: cannot be parsed")


def test_a_notebook_is_known_under_another_name_and_in_format_3(capsys):
    cell = {"cell_type": "code", "input": "import torch.absent"}
    notebook(name="a.json", worksheets=[{"cells": [cell]}])

    assert check(capsys, "a.json")[1][0] == "a.json:cell 1:1: torch.absent"


@pytest.mark.parametrize(("text", "cause"), [("", "is empty"), ('{"cells": [', "not valid JSON")])
def test_a_notebook_that_is_cut_short_is_no_pass(text, cause, tmp_path, capsys):
    (tmp_path / "a.ipynb").write_text(text)

    status, _, errors = check(capsys)

    assert status == 2 and cause in errors[0]


def test_a_notebook_in_another_language_is_no_pass(capsys):
    notebook("x <- 1", metadata={"kernelspec": {"language": "R"}})

    assert check(capsys)[::2] == (2, ["a.ipynb: not read: its language is R"])


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_what_a_folder_hides_is_named(tmp_path, capsys):
    for name in (".old/a.py", ".git/HEAD", "env/pyvenv.cfg", "env/a.py", ".a.py", "b.pyx", "c.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("")
    (tmp_path / "train").write_text("#!/usr/bin/env python\nimport torch.absent")
    os.symlink(".old", "linked")
    os.mkfifo("pipe.py")

    status, lines, errors = check(capsys)

    assert (status, lines) == (1, ["train:2: torch.absent", "glassgrad lacks 1 name in 2 files."])
    named = [line.partition(": not read: ")[0] for line in errors]
    assert named == [".old", "env", "linked", ".a.py", "b.pyx", "pipe.py"]


def test_run_refuses_a_notebook(capsys):
    notebook("print(1)")

    assert main(["run", "a.ipynb"]) == 2
    assert "is a notebook" in capsys.readouterr().err
