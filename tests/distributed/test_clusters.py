"""Jobs under each MPI library's own launcher, on one host and on two. `make mpi` runs them.

Those launchers listen on every interface, so they run in network namespaces with no way out.
"""

import functools
import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from support.ranks import GLASSGRAD, PROGRAMS, checks_in, finish

pytest.importorskip("mpi4py")
pytestmark = pytest.mark.skipif(
    not os.environ.get("GLASSGRAD_CLUSTERS"), reason="needs network namespaces: run `make mpi`"
)
libraries = pytest.mark.parametrize("library", ["mpich", "openmpi"])
HOSTS = Path(__file__).with_name("hosts.sh")


@functools.cache
def why_no_namespaces():
    if sys.platform != "linux":
        return "they are Linux's"
    result = finish([HOSTS, "true"])
    return result.stderr if result.returncode else None


def mpich(hosts):
    program = shutil.which("mpiexec.hydra", path=sysconfig.get_path("scripts"))
    if program is None:
        pytest.skip("needs the mpiexec of PyPI's mpich")
    network = "UCX_TLS=self,sm,tcp", "UCX_NET_DEVICES=wire", "FI_TCP_IFACE=wire"
    return [*network, program, "-launcher", "ssh", "-launcher-exec", HOSTS, "-hosts", hosts]


def openmpi(hosts):
    prefix = os.environ.get("OPENMPI")
    program = f"{prefix}/bin/mpiexec" if prefix else shutil.which("mpiexec.openmpi")
    if program is None:
        pytest.skip("needs Debian's openmpi-bin, or OPENMPI set to the folder of an installation")
    library = f"MPI4PY_LIBMPI={f'{prefix}/lib/' if prefix else ''}libmpi.so.40"
    options = "--allow-run-as-root --bind-to none --mca pml ob1 --mca btl self,vader,tcp"
    options += " --mca mpi_yield_when_idle 1 --oversubscribe"
    return [library, program, *options.split(), "--mca", "plm_rsh_agent", HOSTS, "--host", hosts]


def mpiexec(library, machines, *words):
    if reason := why_no_namespaces():
        pytest.skip(f"needs network namespaces: {reason}")
    launcher = globals()[library]("alpha:2" if machines == 1 else "alpha:1,beta:1")
    return finish([HOSTS, "env", f"MACHINES={machines}", *launcher, "-n", 2, *words], seconds=400)


@libraries
@pytest.mark.parametrize(
    ("machines", "program"),
    [(1, "exchanges.py"), (2, "exchanges.py"), (2, "training.py"), (1, "large.py")],
)
def test_checks_pass_on_every_rank(library, machines, program):
    result = mpiexec(library, machines, *GLASSGRAD, "run", PROGRAMS / program)

    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.split() == checks_in(program), result.stdout


@libraries
def test_the_rank_is_known_before_joining(library):
    code = "import os; print(os.environ['RANK'] + os.environ['MASTER_ADDR'], end='')"
    result = mpiexec(library, 1, *GLASSGRAD, "run", "-c", f"{code}; import mpi4py.MPI")

    assert result.stdout in ("0localhost1localhost", "1localhost0localhost"), result.stderr


@libraries
def test_an_exception_on_another_host_ends_the_job(library):
    result = mpiexec(library, 2, sys.executable, PROGRAMS / "failing.py", "raises")

    assert result.returncode != 0
    assert "[rank1]: KeyError" in result.stderr
    assert "rank 0 has started" in result.stdout
