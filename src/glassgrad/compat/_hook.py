"""Making `import torch` give glassgrad, with one module object behind both names."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from glassgrad._core.overriding import protocol
from glassgrad._core.tensor import Tensor
from glassgrad._namespace import find, has_module, lacks
from glassgrad.compat.torch_version import __version__

# Separate packages whose compiled parts link against PyTorch itself.
COMPANIONS = ("torchaudio",)

# Packages whose `__torch_function__` is on classes that are no tensors, and so go unnoticed.
_OVERRIDING = ("linear_operator", "tensordict")

# It holds a `torch` for child processes, and the metadata that pip and libraries look for.
_SHIM_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_shim")


def install() -> None:
    """Make `import torch` give glassgrad, in this process and in those that it starts.

    Call it before anything imports PyTorch, as in a notebook's first cell. A second call does
    nothing.
    """
    package = sys.modules["glassgrad"]
    if sys.modules.get("torch") not in (None, package):
        raise RuntimeError(
            "PyTorch is already imported, so glassgrad cannot take its name. Call "
            "glassgrad.compat.install() before `import torch`; in a notebook, restart the kernel."
        )
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    _publish("torch", package)
    vars(package).update(__name__="torch", __version__=__version__)
    # Libraries such as opt_einsum choose their backend by this.
    Tensor.__module__ = "torch"
    vars(package)["torch"] = package  # kornia writes `torch.torch.Tensor`.
    _pass_to_children()


def _pass_to_children() -> None:
    inherited = os.environ.get("PYTHONPATH", "")
    if _SHIM_FOLDER not in inherited.split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_SHIM_FOLDER, inherited]))
    # `multiprocessing` replaces a spawned child's `sys.path` with ours. The folder must come
    # before site-packages, which in a notebook may be as early as the second entry.
    if _SHIM_FOLDER not in sys.path:
        sys.path.insert(1, _SHIM_FOLDER)


def _publish(alias: str, module: ModuleType) -> None:
    """Register `module` as `alias`, and likewise its public submodules that are already loaded.

    Importing one of those afresh would bind it on its parent, over any function of the same name
    (`autograd.gradcheck`).
    """
    sys.modules[alias] = module
    prefix = "glassgrad." if alias == "torch" else f"{module.__name__}."
    for name, submodule in list(sys.modules.items()):
        if name.startswith(prefix) and "._" not in name and "glassgrad.compat" not in name:
            sys.modules.setdefault(f"{alias}.{name.removeprefix(prefix)}", submodule)


class _TorchFinder:
    """Finds and loads `torch` and everything under it."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in _OVERRIDING:
            protocol()
        if name == "torch" or name.startswith("torch."):
            if name == "torch" or has_module(name.removeprefix("torch.")):
                return ModuleSpec(name, self)  # type: ignore[arg-type]
            message = lacks(name)
        elif name in COMPANIONS and not _has_stand_in(name):
            message = f"glassgrad lacks {name}, a separate package compiled against PyTorch itself."
        else:
            return None
        # `importlib.util.find_spec` only asks, and its callers expect None for "no".
        if sys._getframe(2).f_globals.get("__name__") == "importlib.util":
            return None
        raise ModuleNotFoundError(f"No module named '{name}': {message}", name=name)

    def create_module(self, spec: ModuleSpec) -> None:
        """Let Python make a placeholder: it would overwrite the real module's `__spec__`."""

    def exec_module(self, placeholder: ModuleType) -> None:
        alias = placeholder.__name__
        module = find(alias.partition(".")[2], "")
        # Python looks for a submodule only in a package, and `amp.grad_scaler` is in `amp.py`.
        vars(module).setdefault("__path__", [])
        _publish(alias, module)

    def invalidate_caches(self) -> None:
        """There are none."""


def _has_stand_in(name: str) -> bool:
    """Whether the user has a plain Python package of their own under a companion's name."""
    spec = PathFinder.find_spec(name)
    if spec is None:
        return False
    folders = spec.submodule_search_locations or ()
    return not any(
        file.endswith((".so", ".pyd"))
        for folder in folders
        for _, _, files in os.walk(folder)
        for file in files
    )


_FINDER = _TorchFinder()
