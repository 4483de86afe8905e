"""What programs ask of `cuda` besides tensors."""

import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import glassgrad as gg
from glassgrad._core.devices import gpu
from glassgrad.cuda import _counting

pytestmark = pytest.mark.usefixtures("cupy")


def test_the_gpu_has_a_random_stream_of_its_own():
    gg.manual_seed(1)
    on_cpu, first = gg.get_rng_state(), gg.rand(3, device="cuda").tolist()
    gg.cuda.manual_seed(2)
    states, second = gg.cuda.get_rng_state_all(), gg.rand(3, device="cuda").tolist()
    gg.cuda.set_rng_state_all(states)
    with gg.random.fork_rng():
        gg.randperm(9, device="cuda")

    assert gg.rand(3, device="cuda").tolist() == second != first
    assert gg.equal(gg.get_rng_state(), on_cpu) and gg.cuda.initial_seed() == 2
    gg.manual_seed(1)
    assert gg.rand(3, device="cuda").tolist() == first


def test_streams_and_events():
    side, (start, end) = gg.cuda.Stream(), [gg.cuda.Event(enable_timing=True) for _ in range(2)]
    with pytest.raises(ValueError, match="must be recorded"):
        start.elapsed_time(end)
    start.record()
    with gg.cuda.stream(side), gg.cuda.device(0):
        assert gg.cuda.current_stream() == side != gg.cuda.default_stream()
        x = gg.ones(2, device="cuda")
    x.record_stream(gg.cuda.current_stream())
    end.record()
    end.synchronize()

    assert gg.cuda.current_stream() == gg.cuda.default_stream() and gg.cuda.is_initialized()
    assert end.query() and start.elapsed_time(end) >= 0 and x.tolist() == [1, 1]


def test_tensor_types():
    x = gg.cuda.FloatTensor([1, 2])

    assert isinstance(x, gg.cuda.FloatTensor) and not isinstance(x, gg.FloatTensor)
    assert gg.ones(1).type(gg.cuda.LongTensor).type() == "torch.cuda.LongTensor"


def test_other_libraries_find_the_memory():
    x = gg.ones(2, 3, device="cuda")
    interface = x.__cuda_array_interface__

    assert (interface["shape"], interface["data"][0]) == ((2, 3), x.data_ptr())
    assert not hasattr(x.cpu(), "__cuda_array_interface__")
    with pytest.raises(RuntimeError, match="requires grad"):
        _ = x.requires_grad_().__cuda_array_interface__


def test_running_out_of_memory_is_a_runtime_error():
    with pytest.raises(RuntimeError, match="CUDA out of memory") as caught:
        gg.empty(2**40, device="cuda")

    assert caught.type is gg.OutOfMemoryError is gg.cuda.OutOfMemoryError


def test_a_new_thread_follows_set_device(cupy, traffic, monkeypatch):
    monkeypatch.setattr(cupy.cuda.runtime, "getDeviceCount", lambda: 2)
    gg.cuda.set_device(1)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(lambda: gg.ones(1).to("cuda:1")).result().is_cuda
    finally:
        gg.cuda.set_device(0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_is_told_to_spawn():
    if not (child := os.fork()):
        try:
            gg.zeros(1, device="cuda")
        except RuntimeError as error:
            os._exit("'spawn' start method" in str(error))
        finally:
            os._exit(0)

    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1


@pytest.mark.parametrize(("visible", "count"), [("2,0", 2), ("", 0), ("1,7,2", 1), ("1,1", 0)])
def test_counting_and_seeding_do_not_start_the_driver(cupy, monkeypatch, visible, count):
    library = SimpleNamespace(
        nvmlInit_v2=int,
        nvmlShutdown=int,
        nvmlDeviceGetCount_v2=lambda found: setattr(found.contents, "value", 4),
    )
    monkeypatch.setattr(_counting, "_management_library", lambda: library)
    monkeypatch.setattr(gpu, "is_used", False)
    monkeypatch.setattr(gg.cuda, "cuda_backend", None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    gg.cuda.manual_seed_all(0)

    assert gg.cuda.device_count() == count and not gg.cuda.is_initialized()
