"""Fixtures that run a test on a stand-in for CuPy, and again on a real GPU if there is one."""

import shutil
import sys
from pathlib import Path

import pytest

import glassgrad as gg
from glassgrad._core.devices import _deferred, cuda_backend, gpu
from glassgrad._kernels.gpu import launch

STAND_IN = Path(__file__).with_name("stand_in")


def _take_cupy_modules():
    names = [name for name in sys.modules if name.partition(".")[0] in ("cupy", "cupyx")]
    cuda_backend.cache_clear()
    _deferred.clear()
    gpu.__init__()
    return {name: sys.modules.pop(name) for name in names}


@pytest.fixture(scope="module", params=["stand_in", pytest.param("gpu", marks=pytest.mark.gpu)])
def cupy(request):
    if request.param == "gpu":
        if not gg.cuda.is_available():
            pytest.skip("needs CuPy and a GPU")
        yield cuda_backend()
        return
    real = _take_cupy_modules()
    sys.path.insert(0, str(STAND_IN))
    # Compiling every kernel for the CPU takes minutes, so tests ask for `kernels`.
    launch.enabled = False
    yield cuda_backend()
    launch.enabled = True
    sys.path.remove(str(STAND_IN))
    _take_cupy_modules()
    sys.modules.update(real)


@pytest.fixture
def kernels(cupy, monkeypatch):
    """Turns on glassgrad's own kernels, which the stand-in runs on the CPU."""
    if hasattr(cupy, "traffic") and (sys.platform != "linux" or not shutil.which("c++")):
        pytest.skip("the stand-in needs Linux and a C++ compiler to run kernels")
    monkeypatch.setattr(launch, "enabled", True)


@pytest.fixture
def traffic(cupy):
    """The counts of uploads, downloads and waits, which only the stand-in keeps."""
    if not hasattr(cupy, "traffic"):
        pytest.skip("only the stand-in counts transfers")
    cupy.traffic.clear()
    return cupy.traffic
