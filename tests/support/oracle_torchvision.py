"""Import this before torchvision, or a library that imports it, in a program that PyTorch may run.

torchvision's compiled part needs CUDA's libraries. Beside a CPU PyTorch, the rest can be imported
once two of its operators are declared.
"""

import importlib.util
from pathlib import Path

import torch

if "glassgrad" not in torch.__version__:
    try:
        folder = Path(importlib.util.find_spec("torchvision").origin).parent
        torch.ops.load_library(next(folder.glob("_C.*")))
    except OSError:
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor a, Tensor b, float c) -> Tensor")
