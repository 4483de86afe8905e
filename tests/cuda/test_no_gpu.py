import sys
from types import SimpleNamespace

import pytest

import glassgrad as gg
from glassgrad._core.devices import cuda_backend

WITHOUT_A_GPU = SimpleNamespace(cuda=SimpleNamespace(is_available=lambda: False))


@pytest.mark.parametrize(
    ("module", "message"), [(None, "CuPy is not installed"), (WITHOUT_A_GPU, "finds no GPU")]
)
def test_asking_for_cuda_says_what_is_missing(monkeypatch, module, message):
    monkeypatch.setitem(sys.modules, "cupy", module)
    cuda_backend.cache_clear()

    assert not gg.cuda.is_available()
    assert gg.cuda.device_count() == gg.cuda.memory_allocated() == 0
    for request in (gg.ones(1).cuda, lambda: gg.zeros(1, device="cuda"), gg.cuda.synchronize):
        with pytest.raises(RuntimeError, match=message):
            request()
