"""A command whose reader has left, as in `glassgrad source mul | head`."""

import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(os.name != "posix", reason="needs EPIPE")
@pytest.mark.parametrize("arguments", [["source", "mul"], ["check", __file__]])
def test_a_closed_pipe_ends_the_command_without_a_traceback(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        command = [sys.executable, "-m", "glassgrad", *arguments]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (1, "")
