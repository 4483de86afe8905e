"""Exports the public names of each file here whose ops exist."""

import importlib
import pkgutil

__all__: list[str] = []
for _file in pkgutil.iter_modules(__path__):
    try:
        _module = importlib.import_module(f"{__name__}.{_file.name}")
    except (ImportError, AttributeError):
        continue
    _own = [n for n, v in vars(_module).items() if getattr(v, "__module__", "") == _module.__name__]
    for _name in getattr(_module, "__all__", _own):
        if _name[0] != "_" and _name not in __all__:
            globals()[_name] = getattr(_module, _name)
            __all__.append(_name)
