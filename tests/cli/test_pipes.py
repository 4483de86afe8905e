"""A command whose reader has left, as in `glassgrad source mul | head`."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs EPIPE")


def into_closed_pipe(*arguments, buffered):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run(
            [sys.executable, "-m", "glassgrad", *arguments],
            env=os.environ | {"PYTHONUNBUFFERED": "" if buffered else "1"},
            stdout=pipe,
            stderr=subprocess.PIPE,
            text=True,
            timeout=120,
        )
    return done.returncode, done.stderr


@pytest.mark.parametrize("buffered", [True, False])
@pytest.mark.parametrize("arguments", [["source", "mul"], ["check", __file__]])
def test_a_closed_pipe_ends_the_command_without_a_traceback(arguments, buffered):
    assert into_closed_pipe(*arguments, buffered=buffered) == (1, "")


def test_an_unread_graph_does_not_fail_the_backward(tmp_path):
    script = tmp_path / "train.py"
    script.write_text("import torch\ntorch.ones(2, requires_grad=True).sum().backward()\n")
    assert into_closed_pipe("graph", script, buffered=False) == (0, "")
