"""SciPy's special functions, which load when the first is called."""

import importlib
from typing import Any


class _Deferred:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(importlib.import_module("scipy.special"), name)


special = _Deferred()
