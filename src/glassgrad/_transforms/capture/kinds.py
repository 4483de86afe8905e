"""The kinds of objects and functions that are known to have no state or effect out of sight."""

from __future__ import annotations

import collections
import enum
import functools
import re
import types
from typing import Any

import numpy as np

from glassgrad._transforms.capture.guards import (
    PLAIN,
)
from glassgrad._transforms.capture.places import Layout

_PURE_MODULES = frozenset(
    """
    math cmath operator _operator itertools functools _functools _bisect _heapq _abc typing _typing
    types collections _collections
""".split()
)
_PURE_BUILTINS = frozenset(
    """
    abs all any ascii bin bool bytes callable chr classmethod complex dict divmod enumerate filter
    float format frozenset getattr hasattr hex int isinstance issubclass iter len list map max min
    next object oct ord pow property range repr reversed round set slice sorted staticmethod str sum
    super tuple type zip
""".split()
)
_IMPURE_NUMPY = re.compile("load|save|fromfile|fromregex|genfromtxt|memmap|set|get")
INERT = (
    np.dtype,
    np.generic,
    enum.Enum,
    re.Pattern,
    types.CodeType,
    types.GenericAlias,
    types.UnionType,
    type(NotImplemented),
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.ClassMethodDescriptorType,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    type(Layout.shape),  # a field of a named tuple
)
CONTAINERS = (tuple, frozenset, list, dict, set, collections.deque)
KNOWN_BASES = (
    *CONTAINERS,
    *PLAIN,
    object,
    collections.OrderedDict,
    collections.defaultdict,
    types.SimpleNamespace,
)
WRAPPERS = {
    types.MethodType: ("__self__", "__func__"),
    property: ("fget", "fset", "fdel"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    functools.partial: ("func", "args", "keywords"),
    slice: ("start", "stop", "step"),
}


def is_plain_python(kind: type) -> bool:
    """Whether instances keep all their state in attributes, or in a built-in container."""
    native = (types.MethodDescriptorType, types.WrapperDescriptorType, types.BuiltinFunctionType)

    def is_native(base: type) -> bool:
        members = [member for member in vars(base).values() if isinstance(member, native)]
        return any(
            getattr(m, "__objclass__", getattr(m, "__self__", None)) is base for m in members
        )

    return all(
        base in KNOWN_BASES or base.__module__ == "typing" or not is_native(base)
        for base in kind.__mro__
    )


def is_ours(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).partition(".")[0] == "glassgrad"


def is_pure(function: Any) -> bool:
    module, name = str(getattr(function, "__module__", "")), getattr(function, "__name__", "")
    if module == "builtins":
        return name in _PURE_BUILTINS
    if module.partition(".")[0] in ("numpy", "scipy"):
        is_random = module.startswith(("numpy.random", "scipy.stats", "scipy.io"))
        return not is_random and not _IMPURE_NUMPY.match(name)
    return module in _PURE_MODULES
