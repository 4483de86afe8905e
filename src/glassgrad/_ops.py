"""Imported only by the pickles of version 0.1.0, to make the modules that they name."""

import sys
from types import ModuleType

from glassgrad import Tensor
from glassgrad._moved import GONE, moved_names

# A module has these attributes itself, so its `__getattr__` would never be asked.
_SPECIAL = {name: f for name, f in vars(Tensor).items() if callable(f) and hasattr(object, name)}

for _path in GONE:
    _module = sys.modules[f"glassgrad.{_path}"] = ModuleType(f"glassgrad.{_path}")
    vars(_module).update(_SPECIAL, __getattr__=moved_names(_path))
