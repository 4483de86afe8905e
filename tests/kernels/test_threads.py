import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from support.guarded import needs_compiler

import glassgrad as gg
from glassgrad._core.state import local
from glassgrad._kernels import compiler, store, threads
from glassgrad._kernels.kernel import Kernel, take_last_name

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

if compiler.can_build():
    from glassgrad._kernels.builder import calls, linker
    from glassgrad._kernels.builder.flow import give, span
    from glassgrad._kernels.builder.pool import shared_out


class Written(Kernel):
    def __init__(self, write):
        super().__init__("tests", write.__name__)
        self._variant = lambda kinds: calls.variant(write, kinds)


@Written
def stamp(marks, parts):
    """Each element gains the start of its piece, plus one."""
    with shared_out(marks.size, parts) as (start, stop):
        for at in span(start, stop):
            marks.elements[at] += start + 1
    calls.finish(marks)


@Written
def subtract_self(values):
    with shared_out(values.size, 4) as (start, stop):
        for at in span(start, stop):
            values.elements[at] -= values.elements[at]
    calls.finish(values)


@pytest.fixture
def many_threads():
    before = threads.get_num_threads()
    threads.set_num_threads(20)
    yield
    threads.set_num_threads(before)


def stamped(count, parts):
    return stamp.on_arrays(np.zeros(count, np.int64), parts)


def expected_stamps(count, parts):
    bounds = count * np.arange(parts + 1) // parts
    return np.repeat(bounds[:-1] + 1, np.diff(bounds))


def python(source, *options, **environment):
    """Run `source` in a fresh interpreter, and return what it prints."""
    done = subprocess.run(
        [sys.executable, *options, "-c", textwrap.dedent(source)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@needs_compiler
@pytest.mark.parametrize("parts", [1, 2, 3, 8, 20])
@pytest.mark.parametrize("count", [0, 1, 7, 1000])
def test_each_item_is_done_once_and_by_the_same_part(count, parts, many_threads):
    np.testing.assert_array_equal(stamped(count, parts), expected_stamps(count, parts))


@needs_compiler
def test_eight_python_threads_launch_at_once(many_threads):
    def launch_many(seed):
        rng = np.random.default_rng(seed)
        for turn in range(300):
            count, parts = int(rng.integers(20_000)), int(rng.integers(1, 9))
            assert np.array_equal(stamped(count, parts), expected_stamps(count, parts))
            if turn % 100 == 0:
                time.sleep(0.01)

    with ThreadPoolExecutor(8) as executor:
        list(executor.map(launch_many, range(8)))


@needs_compiler
@pytest.mark.parametrize(("last", "born"), [(np.inf, True), (1.0, False), (np.nan, False)])
def test_a_launch_reports_the_birth_of_a_nan(last, born, many_threads):
    local.state.invalid = False
    subtract_self.on_arrays(np.append(np.ones(1000), last))
    assert (local.state.invalid, take_last_name()) == (born, "native:subtract_self")


@needs_compiler
@posix_only
def test_ctrl_c_between_launches_leaves_the_pool_whole(many_threads):
    stamped(10, 4)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(20):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.002)
                while True:
                    stamped(100_000, 4)
            np.testing.assert_array_equal(stamped(1000, 4), expected_stamps(1000, 4))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@needs_compiler
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_sleep_wake_survive_fork_and_spawn_and_let_the_process_exit():
    source = """
        import multiprocessing, os, pathlib, time
        import numpy as np
        from glassgrad._kernels import products, threads

        def states():
            others = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
            stats = [pathlib.Path(f"/proc/self/task/{task}/stat").read_text() for task in others]
            return [stat.rpartition(")")[2].split()[0] for stat in stats]

        square = np.ones((200, 200), np.float32)
        for _ in range(2):
            assert (products.matmul(square, square) == 200).all()
            while states() != ["S"] * 3:
                time.sleep(0.01)
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                print(pool.apply(products.matmul, (square, square)).min())
        print(products.matmul(square, square).min())
    """
    settings = {"OMP_NUM_THREADS": "4", "OPENBLAS_NUM_THREADS": "1"}
    assert python(source, "-Wignore::DeprecationWarning", **settings).split() == ["200.0"] * 3


@needs_compiler
@posix_only
@pytest.mark.parametrize("busy", ["importing", "in llvmlite"])
def test_a_child_forked_while_a_thread_prepares_kernels_can_run_them(busy):
    source = f"""
        import os, signal, sys, threading, time
        import numpy as np
        from glassgrad._kernels import products
        from glassgrad._kernels import compiler

        def prepare():
            compiler.can_build()
            if {busy!r} == "in llvmlite":
                with sys.modules["llvmlite.binding.ffi"].lib._lock:
                    holding.set()
                    time.sleep(0.3)

        holding = threading.Event()
        threading.Thread(target=prepare).start()
        while not (holding.is_set() if {busy!r} == "in llvmlite" else "llvmlite" in sys.modules):
            time.sleep(0.001)
        if not (child := os.fork()):
            signal.alarm(120)
            square = np.ones((200, 200), np.float32)
            os._exit(int(products.matmul(square, square).min()))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert python(source, "-Wignore::DeprecationWarning") == "200"


@pytest.mark.parametrize(("setting", "count"), [("3", 3), ("5,2", 5), ("0", 7), ("x", 7), ("", 7)])
def test_omp_num_threads_sets_the_default(monkeypatch, setting, count):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    monkeypatch.setattr(threads, "_count", 0)
    monkeypatch.setattr(threads, "_usable_processors", lambda: 7)
    assert threads.get_num_threads() == count


def test_the_default_respects_affinity(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0}, raising=False)
    assert threads._usable_processors() == 1


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({}, float("inf")),
        ({"cpu.max": "max 100000"}, float("inf")),
        ({"a/cpu.max": "250000 100000", "a/b/cpu.max": "400000 100000"}, 2.5),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/c/cpu.cfs_quota_us": "200000", "cpu/c/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, float("inf")),
    ],
)
def test_the_tightest_control_group_sets_the_quota(tmp_path, files, quota):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert threads._cgroup_quota(tmp_path, "4:cpu,cpuacct:/c/d\n0::/a/b") == quota


@pytest.mark.parametrize("count", [0, -1, 1.5, True, "2"])
def test_a_bad_thread_count_is_refused(count):
    with pytest.raises(RuntimeError, match="set_num_threads expects"):
        threads.set_num_threads(count)


def test_products_run_without_llvmlite():
    source = """
        import sys
        sys.modules["llvmlite"] = None
        import numpy as np
        from glassgrad._kernels import products
        from glassgrad._kernels import compiler
        print(products.matmul(np.ones((200, 200)), np.ones((200, 200))).min(), compiler.can_build())
    """
    assert python(source) == "200.0 False"


@needs_compiler
@pytest.mark.parametrize(
    "fault",
    [
        "del llvm.create_new_module_pass_manager, llvm.ObjectFileRef",
        "llvm.check_jit_execution = mock.Mock(side_effect=OSError('no executable memory'))",
        "import numpy, sys; sys.byteorder = 'big'",
    ],
    ids=["an internal has moved", "executable memory is forbidden", "another kind of Python"],
)
def test_an_unusable_llvmlite_or_python_is_reported_once_and_numpy_runs(fault):
    source = f"""
        import warnings
        from unittest import mock
        import llvmlite.binding as llvm
        {fault}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            import glassgrad as gg
            x = gg.ones(50, 50, requires_grad=True)
            for _ in range(2):
                (x @ x).relu().sum().backward()
        print(x.grad.min().item(), ["runs on NumPy" in str(each.message) for each in caught])
    """
    assert python(source) == "200.0 [True]"


@needs_compiler
def test_after_warmup_a_common_model_compiles_nothing():
    source = """
        from glassgrad._kernels import store
        from glassgrad.cli import _warmup
        status = _warmup.execute(None)
        import glassgrad as gg
        store.read = None  # The first use of any kernel would call this.
        model = gg.nn.Sequential(gg.nn.Linear(20, 30), gg.nn.ReLU(), gg.nn.Linear(30, 5))
        gg.nn.functional.cross_entropy(model(gg.randn(64, 20)), gg.randint(5, (64,))).backward()
        gg.optim.Adam(model.parameters()).step()
        print(status)
    """
    assert python(source) == "0"


def test_the_environment_can_turn_the_compiler_off(monkeypatch):
    monkeypatch.setenv("GLASSGRAD_NO_NUMBA", "1")
    assert not compiler.can_build.__wrapped__()


def test_without_native_code_a_compiled_function_says_why_it_runs_eagerly(monkeypatch):
    monkeypatch.setattr(compiler, "can_build", lambda: False)
    double = gg.compile(lambda x: 2 * x, fullgraph=True)
    with pytest.warns(UserWarning, match="no native code") as caught:
        assert [double(gg.ones(())).item() for _ in range(4)] == [2] * 4
    assert len(caught) == 1
    assert "no native code" in str(gg.debug.explain(double))


@needs_compiler
class TestCache:
    @pytest.fixture(autouse=True)
    def folder(self, tmp_path, monkeypatch):
        stamped(1, 1)
        monkeypatch.setenv("GLASSGRAD_CACHE_DIR", str(tmp_path / "cache"))
        return tmp_path / "cache"

    @staticmethod
    def compiles():
        """Whether code that no process has loaded had to be compiled to give the right answer."""
        with (
            mock.patch.object(linker, "_addresses", {}),
            mock.patch.object(store, "write", wraps=store.write) as write,
        ):
            address = linker.Routine(lambda number: give(number * 7 + 5)).address
        assert ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(address)(3) == 26
        return write.called

    def test_damage_costs_one_recompile(self, folder):
        assert [self.compiles(), self.compiles()] == [True, False]
        (path,) = folder.glob("*/*")
        content = path.read_bytes()
        path.write_bytes(content[:100] + bytes(100) + content[200:])
        assert [self.compiles(), self.compiles()] == [True, False]

    @posix_only
    @pytest.mark.filterwarnings("ignore::DeprecationWarning")
    def test_a_thread_and_a_child_forked_meanwhile_both_compile(self, folder):
        child = multiprocessing.get_context("fork").Process(target=self.compiles, daemon=True)
        with ThreadPoolExecutor(1) as executor:
            compiling = executor.submit(self.compiles)
            time.sleep(0.01)
            child.start()
            compiling.result()
        child.join(120)
        assert child.exitcode == 0
        assert not self.compiles()
        assert len(list(folder.glob("*/*"))) == 1

    def test_a_folder_that_cannot_be_written_is_reported(self, folder, monkeypatch):
        monkeypatch.setattr(store, "_has_warned", False)
        folder.write_text("a file in the way")
        with pytest.warns(UserWarning, match="cannot save its kernels"):
            assert self.compiles()
