"""`torch` resolves to glassgrad. Each test has a process of its own, since the hook stays."""

import pytest
from support.programs import command, python, run


def test_each_name_has_one_module_object():
    run(
        "-c",
        """
import importlib, importlib.util, pkgutil, sys, torch, glassgrad
assert torch is glassgrad
assert torch.nn.Linear and torch.optim.SGD and torch.utils.data.Dataset and torch.cuda.amp.autocast
import torch.autograd.gradcheck, torch.nn.modules.linear, torch.optim.optimizer
assert callable(torch.autograd.gradcheck)
for path in "nn", "nn.functional", "nn.modules.linear", "utils.data.dataloader", "serialization":
    module = importlib.import_module(f"torch.{path}")
    assert module is sys.modules[f"glassgrad.{path}"]
    assert module.__spec__.name == f"glassgrad.{path}"
from glassgrad._namespace import RELOCATED
for path in RELOCATED:
    assert importlib.util.find_spec(f"torch.{path}")
    importlib.import_module(f"torch.{path}")
import torch.backends.cudnn as cudnn
assert cudnn is torch.backends.cudnn
from torch.amp.grad_scaler import GradScaler
assert GradScaler is torch.amp.GradScaler is torch.GradScaler
from torch import *
assert load is torch.load and tensor([1]).item() == 1
""",
    )


def test_bystanders_see_pytorch():
    run(
        "-c",
        """
import importlib.metadata, importlib.util, pickle, torch, scipy.stats
assert importlib.util.find_spec("torch")
assert importlib.metadata.version("torch") == torch.__version__ == torch.version.__version__
assert "2.8" <= torch.__version__ < (3,) and torch.__version__.startswith("2.13.0")
assert torch.Tensor.__module__ == "torch"
assert pickle.loads(pickle.dumps(torch.Tensor)) is torch.Tensor
assert scipy.stats.zscore([1.0, 3.0]).tolist() == [-1, 1]
assert not hasattr(torch, "qint8") and not hasattr(torch.jit, "save")
assert importlib.util.find_spec("torch.package") is None
""",
    )


@pytest.mark.parametrize(
    ("code", "error", "phrase"),
    [
        ("import torch.package", "ModuleNotFoundError", "glassgrad lacks torch.package"),
        ("import torch; torch.onnx.export", "AttributeError", "glassgrad lacks torch.onnx.export"),
        ("import torch; torch.sparse_bsr_tensor", "AttributeError", "lacks torch.sparse_bsr"),
        ("from torchaudio import datasets", "ModuleNotFoundError", "compiled against PyTorch"),
    ],
)
def test_a_missing_name_says_so(code, error, phrase):
    last_line = command("run", "-c", code).stderr.splitlines()[-1]

    assert last_line.startswith(error)
    assert phrase in last_line


def test_a_users_own_torchaudio_is_imported(tmp_path):
    (tmp_path / "torchaudio.py").write_text("print('mine')")

    assert run("-c", "import torchaudio", cwd=tmp_path) == "mine\n"


def test_children_inherit_the_hook(tmp_path):
    (tmp_path / "script.py").write_text("""\
import multiprocessing, subprocess, sys
import torch.nn

def double(x):
    return torch.__package__, x * 2

if __name__ == "__main__":
    for method in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context(method).Pool(1) as pool:
            name, doubled = pool.apply(double, (torch.ones(1),))
        assert (name, doubled.item()) == ("glassgrad", 2)
    subprocess.run([sys.executable, "-c", "import torch.nn; print(torch.nn.__name__)"])
""")

    assert run(tmp_path / "script.py") == "glassgrad.nn\n"


def test_install_works_once_and_not_after_pytorch(tmp_path):
    (tmp_path / "torch.py").touch()
    install = "import glassgrad; glassgrad.compat.install(); "

    twice = python(
        "-c",
        f"{install}{install}import torch; print(torch.__name__)",
        cwd=tmp_path,
    )
    late = python("-c", f"import torch; {install}", cwd=tmp_path)

    assert twice.stdout == "torch\n"
    assert "PyTorch is already imported" in late.stderr


def test_starting_up_loads_nothing_heavy():
    loaded = run("-c", "import sys, torch; print(*sys.modules)").split()

    assert not {"numba", "scipy", "rich", "ml_dtypes", "glassgrad.nn"} & set(loaded)
