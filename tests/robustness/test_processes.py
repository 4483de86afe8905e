import json
import os
from pathlib import Path

import pytest
from support.guarded import needs_compiler
from support.programs import python

from glassgrad._kernels import compiler

PROGRAMS = Path(__file__).parent / "programs"


def test_training_in_threads_after_fork_and_under_spawn_ends_cleanly(monkeypatch):
    if not compiler.can_build():  # OpenBLAS can hang a fork during a product on its threads.
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    done = python(PROGRAMS / "concurrency.py")
    assert (done.returncode, done.stdout, done.stderr) == (0, "done\n", "")


@needs_compiler
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_and_forked_children_share_one_compiled_function():
    done = python(PROGRAMS / "compiled_concurrency.py")
    assert (done.returncode, done.stdout, done.stderr) == (0, "done\n", "")


@needs_compiler
@pytest.mark.skipif(os.name != "posix", reason="needs guard pages and resource limits")
def test_misused_kernels_stay_in_their_buffers_and_agree_with_numpy(monkeypatch):
    def outcomes():
        printed = python(PROGRAMS / "misuse.py", 0, 156, check=True).stdout
        return [json.loads(line) for line in printed.splitlines()]

    compiled = outcomes()
    monkeypatch.setenv("GLASSGRAD_NO_NUMBA", "1")
    for (*case, got), (*_, wanted) in zip(compiled, outcomes(), strict=True):
        if "refused" in (got, wanted):
            assert got == wanted, case
            continue
        for ours, theirs in zip(got, wanted, strict=True):
            assert ours[:2] == theirs[:2], case
            assert ours[2:] == pytest.approx(theirs[2:], abs=1e-3 * (theirs[2] + 1)), case
    assert sum(found != "refused" for *_, found in compiled) > len(compiled) / 3


@needs_compiler
def test_kernels_run_where_no_cache_can_be_written(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GLASSGRAD_CACHE_DIR", str(tmp_path / "file" / "cache"))
    code = (
        "import glassgrad as gg; from glassgrad._kernels.kernel import take_last_name;"
        "print(gg.ones(1 << 18).neg()[-1].item(), bool(take_last_name()))"
    )
    done = python("-B", "-c", code)
    assert done.stdout == "-1.0 True\n" and done.stderr.count("Warning") == 1
    assert done.stderr.startswith("<string>:1: UserWarning: glassgrad cannot save its kernels")
