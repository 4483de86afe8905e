"""Fixtures that run a test on a stand-in for CuPy, and again on a real GPU if there is one."""

import sys
from pathlib import Path

import pytest

import glassgrad as gg
from glassgrad._core.devices import _deferred, cuda_backend

STAND_IN = Path(__file__).with_name("stand_in")


def _take_cupy_modules():
    names = [name for name in sys.modules if name.partition(".")[0] in ("cupy", "cupyx")]
    cuda_backend.cache_clear()
    _deferred.clear()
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
    yield cuda_backend()
    sys.path.remove(str(STAND_IN))
    _take_cupy_modules()
    sys.modules.update(real)


@pytest.fixture
def traffic(cupy):
    """The counts of uploads, downloads and waits, which only the stand-in keeps."""
    if not hasattr(cupy, "traffic"):
        pytest.skip("only the stand-in counts transfers")
    cupy.traffic.clear()
    return cupy.traffic
