"""Record CuPy's names and signatures, to which the tests' stand-in for it is held.

Run `python tools/record_cupy.py` where CuPy is installed. It needs no GPU.
"""

import importlib
import inspect
import json
import re
from pathlib import Path
from typing import Any

import cupy
import numpy as np

TARGET = Path(__file__).parent.parent / "tests/support/stand_in/cupy/api.json"
MODULES = ("cupy", "cupy.linalg", "cupy.fft", "cupy.lib.stride_tricks", "cupyx.scipy.special")


def parameters(signature: inspect.Signature) -> list[str]:
    """The parameters, written `name`, `name=`, `*name` or `**name`; `*` starts the keywords."""
    words: list[str] = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any("*" in word for word in words):
            words.append("*")
        stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(parameter.kind.name, "")
        words.append(stars + parameter.name + ("" if parameter.default is parameter.empty else "="))
    return words


def documented_parameters(function: Any) -> list[str]:
    """The same for a Cython function, which has its signature as its docstring's first line."""
    match = re.match(r"[\w.]+\((.+?)\)( ->.*)?\n", f"{function.__doc__}\n")
    if match is None:
        return ["*args", "**kwargs"]
    parts = (part.partition("=") for part in match[1].split(", "))
    return [name.partition(":")[0].split()[-1] + equals for name, equals, _ in parts]


def describe(name: str, value: Any) -> str | None:
    if name[0] == "_" or name == "annotations" or inspect.ismodule(value):
        return None
    if isinstance(value, cupy.ufunc):
        return " ".join(["ufunc", *value.types])
    if not callable(value) or any(getattr(m, name, None) is value for m in (np, np.linalg)):
        return "value"
    if inspect.isclass(value):
        return None
    try:
        words = parameters(inspect.signature(value))
    except (TypeError, ValueError):
        words = documented_parameters(value)
    waits = re.search(r"(may|will)\s+synchronize", value.__doc__ or "")
    return " ".join(["waiting" if waits else "function", *words])


def record(namespace: Any) -> dict[str, str]:
    described = {name: describe(name, getattr(namespace, name)) for name in dir(namespace)}
    return {name: text for name, text in described.items() if text}


if __name__ == "__main__":
    api = {name: record(importlib.import_module(name)) for name in MODULES}
    api["ndarray"] = record(cupy.ndarray)
    TARGET.write_text(json.dumps({"version": cupy.__version__} | api, indent=1) + "\n")
