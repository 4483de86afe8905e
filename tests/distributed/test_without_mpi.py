import os
import sys

import pytest
from support.ranks import finish, run_ranks

import glassgrad as gg
from glassgrad import distributed as dist
from glassgrad.compat import multiprocessing as mp


def test_only_joining_needs_mpi4py():
    code = (
        "import sys; sys.modules['mpi4py'] = None\n"
        "import glassgrad.nn.parallel, glassgrad.distributed as dist\n"
        "print(dist.is_initialized()); dist.init_process_group()"
    )
    result = finish([sys.executable, "-c", code])

    assert result.stdout == "False\n"
    assert "Install glassgrad's `mpi` extra" in result.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_first_process_to_fail_is_blamed_however_late_the_parent_looks():
    turn = mp.get_context("fork").Event()

    def fail(index):
        if index == 0:
            turn.wait()
        raise KeyError(index)

    started = mp.spawn(fail, nprocs=2, join=False, start_method="fork")
    started.processes[1].join()
    turn.set()
    started.processes[0].join()

    with pytest.raises(mp.ProcessRaisedException, match="Process 1 terminated"):
        started.join()


def test_collectives_need_a_process_group():
    with pytest.raises(ValueError, match="Default process group has not been initialized"):
        dist.all_reduce(gg.ones(1))


def test_bad_options_are_refused_before_joining():
    with pytest.raises(ValueError, match="Invalid backend: 'glue'"):
        dist.init_process_group("glue")
    with pytest.raises(TypeError, match="timedelta, got 30"):
        dist.init_process_group(timeout=30)


def test_the_launcher_passes_arguments_on():
    code = "import os, sys; os.write(1, f\"{os.environ['RANK']}{sys.argv[1:]}\\n\".encode())"
    result = run_ranks(2, "-c", code, "--nproc", "-m")

    assert sorted(result.stdout.splitlines()) == [f"{r}['--nproc', '-m']" for r in range(2)]


def test_the_launcher_gives_torchruns_variables_and_unbuffered_output():
    code = (
        "import os, torch; print(torch.distributed.is_torchelastic_launched(), end=' ');"
        "print(*map(os.environ.get, ['MASTER_ADDR', 'GROUP_RANK', 'ROLE_NAME'])); os._exit(0)"
    )

    assert run_ranks(1, "-c", code).stdout == "True localhost 0 default\n"


def test_sync_batch_norm_is_batch_norm_in_one_process():
    inputs = gg.arange(24.0).view(2, 3, 4).sin()

    assert gg.nn.SyncBatchNorm(3)(inputs).equal(gg.nn.BatchNorm1d(3)(inputs))


@pytest.mark.parametrize(
    ("words", "message"), [((0, "-c", "pass"), "positive"), ((2, "-"), "standard input")]
)
def test_the_launcher_refuses_what_it_cannot_run(words, message):
    result = run_ranks(*words)

    assert result.returncode == 2
    assert message in result.stderr
