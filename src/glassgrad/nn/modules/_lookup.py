"""Fast attribute access to parameters, buffers and submodules.

These live in `_parameters`, `_buffers` and `_modules`, which libraries edit directly, so a copy
in the instance's `__dict__` could go stale. `Module.__getattr__` finds them, but only after the
normal lookup has failed, which on Python 3.11 builds an AttributeError each time. So the first
access to a name leaves a `Shortcut` on the class, which reads the registry at once.
"""

from typing import Any

REGISTRIES = ("_parameters", "_buffers", "_modules")


class Shortcut:
    """Reads one name from one registry, and otherwise acts as if it were not there.

    It has no `__set__`, so a plain attribute of the instance comes first. It serves only the exact
    class that holds it, because a subclass may bring a mixin or a `__getattr__` of its own.
    """

    __slots__ = ("name", "owner", "registry")

    def __init__(self, owner: type, registry: str, name: str) -> None:
        self.owner = owner
        self.registry = registry
        self.name = name

    def __get__(self, module: Any, cls: type) -> Any:
        if cls is self.owner:
            try:
                return module.__dict__[self.registry][self.name]
            except (KeyError, AttributeError):
                pass
        inherited = _class_attribute(cls, self.name)
        if inherited is _ABSENT:
            raise AttributeError(f"type object '{cls.__name__}' has no attribute '{self.name}'")
        bind = getattr(type(inherited), "__get__", None)
        return inherited if bind is None else bind(inherited, module, cls)


_ABSENT: Any = object()


def _class_attribute(cls: type, name: str) -> Any:
    """What `cls` defines or inherits under `name`, shortcuts aside."""
    for base in cls.__mro__:
        found = base.__dict__.get(name, _ABSENT)
        if found is not _ABSENT and not isinstance(found, Shortcut):
            return found
    return _ABSENT


def add_shortcut(cls: type, registry: str, name: str) -> None:
    if name not in cls.__dict__ and name.isidentifier() and _class_attribute(cls, name) is _ABSENT:
        setattr(cls, name, Shortcut(cls, registry, name))


def class_names(cls: type) -> list[str]:
    """`dir(cls)` without the shortcuts."""
    return [name for name in dir(cls) if _class_attribute(cls, name) is not _ABSENT]
