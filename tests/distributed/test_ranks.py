import os
import signal
import subprocess
import sys

import pytest
from support.guarded import needs_compiler
from support.ranks import ENVIRONMENT, GLASSGRAD, PROGRAMS, checks_in, finish, run_ranks

pytest.importorskip("mpi4py")


@pytest.mark.parametrize(
    ("count", "program"), [(3, "collectives.py"), (2, "exchanges.py"), (2, "training.py")]
)
def test_checks_pass_on_every_rank(count, program):
    result = run_ranks(count, PROGRAMS / program)

    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    assert result.stdout.split() == checks_in(program)


@pytest.mark.parametrize(
    ("how", "status", "message"),
    [
        ("raises", 1, "[rank1]: KeyError: 'no such file'"),
        ("raises early", 1, "glassgrad: rank 1 failed with exit status 1"),
        ("is killed", 137, "glassgrad: rank 1 was killed by signal 9"),
        ("exits", 3, "glassgrad: rank 1 failed with exit status 3"),
        ("vanishes", 1, "glassgrad: rank 1 exited abruptly"),
        ("never joins", 1, "glassgrad: rank 1 exited without calling init_process_group"),
        ("finishes first", 1, "rank 1 exited while rank 0 waited in all_reduce"),
        ("never sends", 1, "rank 1 exited while rank 0 waited in recv"),
        ("stalls", 1, "rank 0 waited in barrier() for rank 1"),
    ],
)
def test_a_failure_ends_the_job_and_names_the_rank(how, status, message):
    result = run_ranks(2, PROGRAMS / "failing.py", how)

    assert result.returncode == status, result.stderr
    assert message in result.stderr
    assert "rank 0 has started" in result.stdout or how in ("raises early", "never joins")


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("succeeds", None),
        ("raises", "Process 1 terminated with the following error"),
        ("Process", None),
        ("Process is killed", "rank 1 exited while rank 0 waited in barrier()"),
    ],
)
def test_a_program_can_start_its_own_ranks(how, message):
    result = finish([*GLASSGRAD, "run", PROGRAMS / "spawning.py", how])

    assert (result.returncode, result.stdout) == (int(bool(message)), "2.0\n"), result.stderr
    assert message in result.stderr if message else not result.stderr


def test_spawned_ranks_do_not_take_their_parents_launcher():
    result = run_ranks(2, PROGRAMS / "spawning.py", "succeeds")

    assert (result.returncode, result.stdout.count("2.0")) == (0, 2), result.stderr
    assert "run the program without --nproc" in result.stderr


@needs_compiler
def test_ranks_can_compile_their_modules():
    result = run_ranks(2, "--compile", PROGRAMS / "compiling.py")

    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    assert result.stdout.split() == checks_in("compiling.py")


def test_a_rank_that_nobody_meets_times_out(tmp_path):
    code = (
        "import sys, datetime, glassgrad.distributed as d\n"
        "d.init_process_group('gloo', sys.argv[1], datetime.timedelta(seconds=0.05), 2, 0)"
    )
    result = finish([sys.executable, "-c", code, tmp_path.as_uri()])

    assert "Timed out in init_process_group(), waiting for rank 1" in result.stderr


def test_a_lone_process_is_a_job_of_one():
    code = (
        "import glassgrad.distributed as d, pytest\n"
        "with pytest.raises(ValueError, match='--nproc 2'): d.init_process_group(world_size=2)\n"
        "d.init_process_group(); print(d.get_rank(), d.get_world_size())"
    )
    result = finish([sys.executable, "-c", code])

    assert result.stdout == "0 1\n", result.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_ranks_end_with_their_launcher(number):
    if number == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux signals a process whose parent dies")
    code = "import os, time; os.write(1, b'up\\n'); time.sleep(100)"
    command = [*GLASSGRAD, "run", "--nproc", "2", "-c", code]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE) as launcher:
        assert [launcher.stdout.readline() for _ in range(2)] == [b"up\n"] * 2
        os.kill(launcher.pid, number)

        # The pipe closes only when the last rank has gone.
        launcher.communicate(timeout=60)

    assert launcher.returncode != 0
