"""Modules built from NumPy's functions and CuPy's recorded signatures."""

import sys
from types import ModuleType

from cupy._array import API, checked, on_device, ufunc

__all__ = ["API", "fill_module", "submodule"]


def fill_module(module, source, special_cases):
    for name, text in API.get(module.__name__, {}).items():
        kind, *words = text.split()
        if name in special_cases and kind == "ufunc":
            setattr(module, name, ufunc(name, special_cases[name], words))
        elif name in special_cases:
            setattr(module, name, checked(name, special_cases[name], words))
        elif name in vars(module) or not hasattr(source, name):
            continue
        elif kind == "value":
            setattr(module, name, getattr(source, name))
        elif kind == "ufunc":
            setattr(module, name, ufunc(name, getattr(source, name), words))
        else:
            function = on_device(getattr(source, name), waits=kind == "waiting")
            setattr(module, name, checked(name, function, words))


def submodule(name, source, special_cases=()):
    module = sys.modules[name] = ModuleType(name)
    fill_module(module, source, special_cases)
    return module
